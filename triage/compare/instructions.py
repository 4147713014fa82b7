"""Counts AMDGPU instructions by class, to show how a change moved their mix."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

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
REGISTER = re.compile(r"(?<![\w.])(?:[vsa](?:\d+|\[\d+:\d+\])|(?:vcc|exec)(?:_lo|_hi)?|m0)(?!\w)")


@cache
def _class(opcode: str) -> str | None:
    return next((name for name, pattern in CLASSES.items() if re.match(pattern, opcode)), None)


def mix(lines: Sequence[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for line in map(str.strip, lines):
        if name := "scratch" if BUFFER_SPILL.match(line) else _class(line.partition(" ")[0]):
            counts[name] += 1
    return counts
