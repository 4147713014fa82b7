"""Decodes the text of AMDGPU instructions, from gfx9 to gfx12, as LLVM prints them."""

import math
import re
from functools import cache

from triage.isa.instruction import Instruction, Kind, Operation, Space

# v7, s[4:5], a[0:15], vcc
REGISTER = re.compile(r"(?<![\w.])(?:[vsa](?:\d+|\[\d+:\d+\])|(?:vcc|exec)(?:_lo|_hi)?|m0)(?!\w)")
# The first pattern that matches the start of an opcode gives its kind.
KINDS: dict[Kind, re.Pattern[str]] = {
    "matrix": re.compile(r"v_(?:s?mfma|s?wmma)"),
    "padding": re.compile(r"s_(?:nop|delay_alu|sleep|wait_alu|waitcnt_depctr|code_end)|v_nop"),
    "wait": re.compile(r"s_wait"),
    # From gfx12 on a barrier is a signal and a wait, and only the wait is counted.
    "barrier": re.compile(r"s_barrier(?:_wait)?$"),
    "jump": re.compile(r"s_branch"),
    "branch": re.compile(r"s_cbranch"),
    "call": re.compile(r"s_(?:swap_?pc|call)"),
    "end": re.compile(r"s_(?:endpgm|set_?pc)"),
    "vector": re.compile(r"v_"),
}
SPACES: dict[Space, re.Pattern[str]] = {
    "scratch": re.compile(r"scratch_"),
    "global": re.compile(r"(?:global|t?buffer|image|tensor)_"),
    "flat": re.compile(r"flat_"),
    "lds": re.compile(r"ds_"),
    "constant": re.compile(r"s_(?:buffer_)?(?:load|store|atomic)"),
}
# global_atomic_cmpswap_x2, ds_cmpst_rtn_b32, ds_cmpstore_b64
COMPARE_AND_SWAP = re.compile(r"_f?cmp(?:swap|st)")
# global_atomic_add_f32, ds_add_rtn_u32, ds_pk_add_f16
ATOMIC = re.compile(r"_atomic_|ds_(?:pk_)?(?:add|r?sub|inc|dec|min|max|and|x?or|wrxchg|storexchg)")
# "dword" and "4" in global_load_dwordx4; "128" in ds_load_b128
DWORDS, BITS = re.compile(r"_dword(?:x(\d+))?"), re.compile(r"_[biu](8|16|32|64|96|128|256|512)(?:_|$)")
# ds_read2st64_b32, ds_store_2addr_b64
TWO_ADDRESSES = re.compile(r"ds_(?:read|write)2|_2addr")
# "32x32x8" in v_mfma_f32_32x32x8f16, and the two blocks of v_mfma_f32_32x32x4_2b_f16
MATRIX_SHAPE = re.compile(r"_(\d+)x(\d+)x(\d+)(?:_(\d+)b_)?")
# v_fma_f32, v_pk_mul_f16, v_dot2_f32_f16, v_dual_fmac_f32
MULTIPLIES = re.compile(r"v_(?:pk_|dual_)?(?:fma|(?:ma[cd]|mul)\w*_f\d|dot)")
FLOAT = re.compile(r"_b?f(?:16|32|64)")
# The label in "s_add_u32 s4, s4, (.L3-.L2)&4294967295", which starts a long jump
LONG_JUMP = re.compile(r"s_add\w* .*?(\.L\d+)")
LONG_JUMP_LENGTH = 6
# The descriptor in "buffer_store_dword v1, off, s[0:3], 0 offset:4"
DESCRIPTOR = re.compile(r"buffer_\w+ \S+, (off|v\d+), s\[(\d+):\d+\], (\w+)")
# A kernel gets the descriptor of its scratch memory in s[0:3], and may begin by moving it:
# s_mov_b64 s[8:9], s[0:1]
DESCRIPTOR_MOVE = re.compile(r"s_mov_b64 s\[(\d+):\d+\], s\[0:1\]$")
PROLOGUE_LENGTH = 16
STACK_REGISTERS = ("s32", "s33")
# The counters that each kind of load adds to. gfx12 names them in the opcode, and others as operands:
# s_waitcnt vmcnt(0) lgkmcnt(1); s_wait_loadcnt_dscnt 0x0
DRAINS: dict[re.Pattern[str], tuple[Space, ...]] = {
    re.compile(r"vmcnt\(0\)|s_wait_loadcnt\w* (?:0x)?0$|s_waitcnt 0$"): ("global", "flat", "scratch"),
    re.compile(r"lgkmcnt\(0\)|_dscnt (?:0x)?0$|s_waitcnt 0$"): ("lds", "flat"),
    re.compile(r"lgkmcnt\(0\)|_kmcnt (?:0x)?0$|s_waitcnt 0$"): ("constant",),
}
# These targets have scratch instructions of their own.
FLAT_SCRATCH_TARGETS = re.compile(r"gfx(?:9[45]\d|9-4|1[1-9])")


@cache
def operation_of(opcode: str) -> Operation:
    """Return what an opcode does. An unknown one counts as plain work."""
    if space := next((space for space, pattern in SPACES.items() if pattern.match(opcode)), None):
        return _memory_operation(opcode, space)
    kind: Kind = next((kind for kind, pattern in KINDS.items() if pattern.match(opcode)), "scalar")
    is_f64 = kind in ("vector", "matrix") and "f64" in opcode
    if kind == "matrix":
        shape = MATRIX_SHAPE.search(opcode)
        return Operation(kind, size=math.prod(map(int, shape.groups("1"))) if shape else 1, is_f64=is_f64)
    is_float = kind in ("vector", "scalar") and bool(FLOAT.search(opcode))
    return Operation(kind, is_float=is_float, is_f64=is_f64, multiplies=bool(MULTIPLIES.match(opcode)))


def _memory_operation(opcode: str, space: Space) -> Operation:
    if COMPARE_AND_SWAP.search(opcode):
        return Operation("compare-and-swap", space)
    if ATOMIC.search(opcode):
        return Operation("atomic", space)
    if "_load" in opcode or "_read" in opcode:
        return Operation("load", space, _bytes_accessed(opcode))
    if "_store" in opcode or "_write" in opcode:
        return Operation("store", space, _bytes_accessed(opcode))
    return Operation("vector", space)  # such as a permute, or a cache invalidation


def _bytes_accessed(opcode: str) -> int:
    if dwords := DWORDS.search(opcode):
        return 4 * int(dwords[1] or 1)
    if bits := BITS.search(opcode):
        return int(bits[1]) // 8 * (2 if TWO_ADDRESSES.search(opcode) else 1)
    return 1 if "byte" in opcode else 2 if "short" in opcode else 4


def decode(text: str) -> Instruction | None:
    """Decode one line, or return None if it is a directive."""
    if text[0] in ".;":
        return None
    opcode, _, operands = text.partition(" ")
    operation = operation_of(opcode)
    target = operands.rpartition(" ")[2] if operation.kind in ("jump", "branch") else None
    return Instruction(text, opcode, operation, target)


def spaces_drained_by(wait: Instruction) -> set[Space]:
    """Return the address spaces from which no load is in flight after a wait."""
    return {space for pattern, spaces in DRAINS.items() if pattern.search(wait.text) for space in spaces}


def resolve_long_jumps(instructions: list[Instruction]) -> None:
    """Turn each s_setpc that goes to a label of the same function into the jump that it is."""
    for index, instruction in enumerate(instructions):
        if instruction.operation.kind == "end" and "pc" in instruction.opcode:
            before = instructions[max(index - LONG_JUMP_LENGTH, 0) : index]
            if label := next(filter(None, (LONG_JUMP.match(each.text) for each in reversed(before))), None):
                instruction.operation, instruction.target = Operation("jump"), label[1]


def mark_buffer_scratch(instructions: list[Instruction], target: str | None, has_scratch: bool) -> None:
    """Tell scratch accesses from global ones on the targets that use buffer instructions for both."""
    if FLAT_SCRATCH_TARGETS.match(target or ""):
        return
    moves = (DESCRIPTOR_MOVE.match(each.text) for each in instructions[:PROLOGUE_LENGTH])
    descriptor = next((move[1] for move in moves if move), "0")
    for instruction in instructions:
        if instruction.operation.space == "global" and (access := DESCRIPTOR.match(instruction.text)):
            address, first_register, offset = access.groups()
            is_on_stack = first_register == "0" and offset in STACK_REGISTERS
            if is_on_stack or (has_scratch and (address == "off" or first_register == descriptor)):
                instruction.operation = instruction.operation._replace(space="scratch")
