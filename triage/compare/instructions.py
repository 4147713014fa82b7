"""What a change did to AMDGPU instructions: their mix, and whether only registers or order changed."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Literal

STAGES = ("isa", "asm")
# The first pattern that matches the start of an opcode gives its class.
CLASSES = {
    "mfma": r"v_(?:s?mfma|s?wmma)",
    "scratch": r"scratch_",
    "memory": r"(?:global|flat|t?buffer|image|tensor)_|s_(?:buffer_)?(?:load|store|atomic)",
    "lds": r"ds_",
    "waits": r"s_(?:wait|nop|delay_alu|sleep)",
    "barriers": r"s_barrier",
    "branches": r"s_(?:c?branch|(?:set|swap)_?pc|call)",
    "vector": r"v_",
    "scalar": r"s_",
}
# Before gfx940 a spill is a buffer access through the scratch descriptor:
# buffer_store_dword v1, off, s[0:3], 0 offset:4
BUFFER_SPILL = re.compile(
    r"buffer_(?:load|store)\w* \S+, (?:off, s\[\d+:\d+\], |v\d+, s\[0:3\], (?:0|s3[23]) offen)"
)
# v7, s[4:5], a[0:15], vcc
REGISTER = re.compile(r"(?<![\w.])(?:([vsa])(?:(\d+)|\[(\d+):(\d+)\])|(vcc)(_lo|_hi)?)(?!\w)")
# These follow from the order of the others, and compute nothing.
TIMING = re.compile(r"s_(?:wait|nop|delay_alu|clause|inst_prefetch|set_inst_prefetch)|v_nop")
# These write no register operand.
NO_RESULT = re.compile(r"\w*_(?:store|write)(?!lane)|s_(?:cmp|bitcmp|cbranch|set_?pc|setreg)|v_cmpx")
# These write their second operand too.
TWO_RESULTS = re.compile(r"v_(?:\w+_co_|div_scale|mad_[iu]64_[iu]32)")
# These also read the register that they write.
ACCUMULATES = re.compile(
    r"v_(?:pk_|dual_)?(?:f?mac|dot\d+a?c|writelane|s?mfmac|swap)|s_(?:addk|mulk|cmov|bitset)|\w*(?:d16|atomic|_sdwa|_dpp)|ds_(?!read|load|b?permute|swizzle)"
)
# The order of these among themselves is part of what the code means.
ORDERED = re.compile(r"\.|\w*(?:store|write(?!lane)|atomic|barrier|branch|pc_|_wb|_inv|endpgm|exec|cmpx)")


@cache
def _class(opcode: str) -> str | None:
    return next((name for name, pattern in CLASSES.items() if re.match(pattern, opcode)), None)


def mix(lines: Sequence[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in map(str.strip, lines):
        if name := "scratch" if BUFFER_SPILL.match(line) else _class(line.partition(" ")[0]):
            counts[name] += 1
    return counts


def _registers(match: re.Match[str]) -> list[str]:
    bank, single, first, last, vcc, half = match.groups()
    if vcc:
        return [vcc + half] if half else ["vcc_lo", "vcc_hi"]
    return [f"{bank}{n}" for n in range(int(single or first), min(int(single or last), 1024) + 1)]


def _values(lines: Sequence[str]) -> list[tuple[bool, int]]:
    """For each instruction: whether its place matters, and a number for what it computes from what.

    Masking the registers would not do: a - b and b - a would look like another allocation.
    """
    held: dict[str, int] = {}
    values = []
    epoch = 0
    for line in (half.strip() for whole in lines for half in whole.split(" :: ")):
        if TIMING.match(line):
            continue
        operands = [_registers(match) for match in REGISTER.finditer(line)]
        first = line.partition(" ")[2].partition(",")[0]
        results = (
            0 if NO_RESULT.match(line) or not REGISTER.match(first) else 1 + bool(TWO_RESULTS.match(line))
        )
        sources = operands if ACCUMULATES.match(line) else operands[results:]
        inputs = tuple(tuple(held.get(name, hash(name)) for name in names) for names in sources)
        ordered = bool(ORDERED.match(line)) or first.startswith("exec")
        # A load cannot be said to have only moved if it crossed a store or a barrier.
        reads_memory = _class(line.partition(" ")[0]) in ("memory", "lds", "scratch") and not line.startswith(
            "s_"
        )
        value = hash((REGISTER.sub("%", line), inputs, epoch if reads_memory else None))
        epoch += ordered
        for place, names in enumerate(operands[:results]):
            held.update({name: hash((value, place, index)) for index, name in enumerate(names)})
        values.append((ordered, value))
    return values


def only(old: Sequence[str], new: Sequence[str]) -> Literal["register allocation", "scheduling"] | None:
    before, after = _values(old), _values(new)
    if Counter(before) != Counter(after) or [v for v in before if v[0]] != [v for v in after if v[0]]:
        return None
    timings = [[line for line in map(str.strip, side) if TIMING.match(line)] for side in (old, new)]
    if before == after:
        if timings[0] == timings[1] and any(
            REGISTER.findall(a) != REGISTER.findall(b) for a, b in zip(old, new, strict=False)
        ):
            return "register allocation"
        return None  # only a wait changed, and that can be a bug
    return "scheduling"
