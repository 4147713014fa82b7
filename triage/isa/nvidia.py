"""Decodes the text of NVIDIA's instructions: SASS as nvdisasm prints it, and PTX."""

import math
import re
from collections.abc import Callable
from functools import cache

from triage.isa.instruction import Instruction, Kind, Operation, Space

# The predicate, the opcode and the operands of "@!P0 BRA `(.L1)" or "@%p1 bra $L0;"
STATEMENT = re.compile(r"(@\S+ )?([A-Za-z][\w.:]*)(.*)")
LABEL = re.compile(r"[.$]L\d+")

SASS_SPACES: dict[str, Space] = {"G": "global", "GSTS": "global", "S": "lds", "SM": "lds", "L": "scratch"}
# LDG.E.128, STS.U16, LD.E
SASS_ACCESS = re.compile(r"(LD|ST)(G|GSTS|S|SM|L|)(?:\.|$)")
# ATOMG.E.CAS.STRONG.GPU, REDG.E.ADD.F32, ATOMS.CAST.SPIN
SASS_ATOMIC = re.compile(r"(?:ATOM|RED)([GS]?)(?:\.|$)")
SASS_BITS = re.compile(r"\.[US]?(8|16|64|128|256)(?:\.|$)")
SASS_KINDS: dict[str, Kind] = {
    "BRA": "jump",
    "EXIT": "end",
    "RET": "end",
    "CALL": "call",
    "BAR": "barrier",
    "NOP": "padding",
}
# DFMA, F2F.F64.F32, MUFU.RCP64H
SASS_F64 = re.compile(r"D(?:ADD|MUL|FMA|SETP|MNMX|MMA)|.*(?:\.F64|64H)")
# "16816" in HMMA.16816.F32, "64x128x16" in HGMMA.64x128x16.F32
SASS_SHAPE = re.compile(r"\.(16|8)(8)(\d+)\b|\.(\d+)x(\d+)x(\d+)")

PTX_SPACES: dict[str, Space] = {
    "global": "global",
    "shared": "lds",
    "local": "scratch",
    "const": "constant",
    "param": "constant",
}
PTX_KINDS: dict[str, Kind] = {
    "bra": "jump",
    "ret": "end",
    "exit": "end",
    "call": "call",
    "bar": "barrier",
    "barrier": "barrier",
}
# ".v4" and "32" in ld.global.v4.f32
PTX_TYPE = re.compile(r"(?:\.v(\d))?\.[bfsu](\d+)$")
# mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
PTX_SHAPE = re.compile(r"\.m(\d+)n(\d+)k(\d+)")


def _multiply_adds(shape: re.Match[str] | None) -> int:
    return math.prod(int(length) for length in shape.groups() if length) if shape else 1


@cache
def _sass_operation(opcode: str) -> Operation:
    name = opcode.partition(".")[0]
    if access := SASS_ACCESS.match(opcode):
        bits = SASS_BITS.search(opcode)
        kind: Kind = "load" if access[1] == "LD" else "store"
        return Operation(kind, SASS_SPACES.get(access[2], "flat"), int(bits[1]) // 8 if bits else 4)
    if atomic := SASS_ATOMIC.match(opcode):
        # Before sm_90 a reduction on global memory has no G in its name.
        space = SASS_SPACES.get(atomic[1], "global" if name == "RED" else "flat")
        return Operation("compare-and-swap" if ".CAS" in opcode else "atomic", space)
    is_f64 = bool(SASS_F64.match(opcode))
    if name.endswith("MMA"):
        return Operation("matrix", size=_multiply_adds(SASS_SHAPE.search(opcode)), is_f64=is_f64)
    if name in SASS_KINDS:
        return Operation(SASS_KINDS[name])
    multiplies = name[1:].startswith(("FMA", "MUL")) and name[0] in "FDH"
    is_float = is_f64 or name.startswith(("F", "H", "MUFU"))
    return Operation("scalar" if name[0] == "U" else "vector", None, 0, is_float, is_f64, multiplies)


@cache
def _ptx_operation(opcode: str) -> Operation:
    name, *qualifiers = re.split(r"[.:]+", opcode)
    space: Space = next((PTX_SPACES[word] for word in qualifiers if word in PTX_SPACES), "flat")
    if name in ("ld", "ldu", "st") and (type := PTX_TYPE.search(opcode)):
        return Operation("store" if name == "st" else "load", space, int(type[1] or 1) * int(type[2]) // 8)
    if name in ("atom", "red"):
        return Operation("compare-and-swap" if "cas" in qualifiers else "atomic", space)
    is_f64 = "f64" in qualifiers and name not in ("mov", "selp")
    if name == "mma" or not {"mma", "mma_async"}.isdisjoint(qualifiers):
        return Operation("matrix", size=_multiply_adds(PTX_SHAPE.search(opcode)), is_f64=is_f64)
    if name in PTX_KINDS and "warp" not in qualifiers:
        return Operation(PTX_KINDS[name])
    is_float = name != "mov" and any(word.startswith(("f16", "bf16", "f32", "f64")) for word in qualifiers)
    return Operation("vector", None, 0, is_float, is_f64, is_float and name in ("fma", "mul"))


def _decode(text: str, operation_of: Callable[[str], Operation]) -> Instruction | None:
    if not (statement := STATEMENT.match(text)):
        return None
    predicate, opcode, operands = statement.groups()
    operation = operation_of(opcode)
    if operation.kind not in ("jump", "end"):
        return Instruction(text, opcode, operation)
    label = LABEL.search(operands)
    # SASS can also give a branch its condition as an operand: BRA.U !UP0, `(.L1)
    is_conditional = predicate or (label and "," in operands) or ".DIV" in opcode
    return Instruction(text, opcode, Operation("branch") if is_conditional else operation, label and label[0])


def decode_sass(text: str) -> Instruction | None:
    """Decode one line of SASS, or return None if it is a directive."""
    return _decode(text, _sass_operation)


def decode_ptx(text: str) -> Instruction | None:
    """Decode one line of PTX, or return None if it is a declaration or a brace."""
    return _decode(text, _ptx_operation) if text.endswith(";") else None
