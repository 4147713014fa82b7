"""What a change did to AMDGPU instructions: their mix, and whether only registers or order changed."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Literal

from triage.compare import dataflow
from triage.compare.operations import parse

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
# These follow from the order of the others, and compute nothing.
TIMING = re.compile(r"s_(?:wait|nop|delay_alu|clause|inst_prefetch|set_inst_prefetch)|v_nop")


@cache
def _class(opcode: str) -> str | None:
    return next((name for name, pattern in CLASSES.items() if re.match(pattern, opcode)), None)


def mix(lines: Sequence[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in map(str.strip, lines):
        if name := "scratch" if BUFFER_SPILL.match(line) else _class(line.partition(" ")[0]):
            counts[name] += 1
    return counts


def _shapes(lines: Sequence[str]) -> Counter[str]:
    operations = (parse(half) for line in lines if line[:1] != ";" for half in line.split(" :: "))
    return Counter(operation.shape for operation in operations if not operation.is_move)


def only(old: Sequence[str], new: Sequence[str]) -> Literal["register allocation", "scheduling"] | None:
    old, new = ([line for line in map(str.strip, side) if not TIMING.match(line)] for side in (old, new))
    if old == new:
        return None  # only a wait changed, and that can be a bug
    removed, added = Counter(old) - Counter(new), Counter(new) - Counter(old)
    if _shapes([*removed.elements()]) != _shapes([*added.elements()]):
        return None
    before, after = dataflow.values(old), dataflow.values(new)
    if Counter(before) != Counter(after):
        return None
    return "register allocation" if before == after and (removed or added) else "scheduling"
