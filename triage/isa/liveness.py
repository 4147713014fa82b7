"""Counts the VGPRs that hold a needed value at each instruction of an AMDGPU function.

A write is taken to replace a register in every lane. Where a branch diverges, the lanes that sit it out keep
their values, so the count there can be a little low.
"""

import re
from collections.abc import Sequence
from functools import cache

from triage.isa.control_flow import Block
from triage.isa.instruction import Instruction

# v7, v[4:7], and the half in v3.h
VGPR = re.compile(r"(?<![\w.])v(?:(\d+)|\[(\d+):(\d+)\])(\.[lh])?(?!\w)")
# These keep a part of their destination, or add to it.
READS_DESTINATION = re.compile(
    r"v_(?:pk_|dual_)?(?:f?mac_|dot\d(?:c|acc)_)|v_(?:writelane|swap|smfmac|swmmac|permlane|fma_mix[lh]|mad_mix[lh])"
    r"|v_cvt_(?:pk|sr)_[fb][pf]8|\w+_d16|\w+_dpp$|(?:buffer|image)_atomic"
)
# An atomic returns the former value only if it is asked to.
RETURNS_A_VALUE = re.compile(r"_rtn_|\s(?:glc|sc0)\b|TH_ATOMIC_(?:NT_)?RETURN")
# global_load_lds_dword v1, s[0:1]; buffer_load_dword v1, s[0:3], 0 offen lds
LOADS_INTO_LDS = re.compile(r"_lds_|\slds\b")
LARGEST_REGISTER = 1023


def live_vgprs(instructions: Sequence[Instruction], blocks: Sequence[Block]) -> list[int]:
    """Return, for each instruction, the number of VGPRs that are in use while it runs."""
    effects = list(map(_written_and_read, instructions))  # sets of registers are the bits of a number
    summaries = []
    for block in blocks:
        written = needed = 0
        for writes, reads in reversed(effects[block.start : block.end]):
            written, needed = written | writes, needed & ~writes | reads
        summaries.append((written, needed))
    live_in = [0] * len(blocks)

    def live_out(block: Block) -> int:
        live = 0
        for successor in block.successors:
            live |= live_in[successor]
        return live

    settled = False
    while not settled:
        settled = True
        for number in reversed(range(len(blocks))):
            written, needed = summaries[number]
            if (live := live_out(blocks[number]) & ~written | needed) != live_in[number]:
                live_in[number], settled = live, False
    counts = [0] * len(instructions)
    for block in blocks:
        after = live_out(block)
        for index in reversed(range(block.start, block.end)):
            writes, reads = effects[index]
            before = after & ~writes | reads
            counts[index] = max(before.bit_count(), (after | writes).bit_count())
            after = before
    return counts


def _written_and_read(instruction: Instruction) -> tuple[int, int]:
    written = read = 0
    for text in instruction.text.split(" :: "):  # a dual instruction has two halves
        opcode, _, operands = text.partition(" ")
        first, _, rest = operands.partition(",")
        read |= _registers(rest)
        if not _has_destination(instruction):
            read |= _registers(first)
            continue
        written |= _registers(first)
        keeps_a_part = "UNUSED_PRESERVE" in rest or first.endswith((".l", ".h"))
        if keeps_a_part or (_reads_destination(opcode) and "bound_ctrl" not in rest):
            read |= _registers(first)
    return written, read


def _has_destination(instruction: Instruction) -> bool:
    kind = instruction.operation.kind
    if kind in ("atomic", "compare-and-swap"):
        return bool(RETURNS_A_VALUE.search(instruction.text))
    if kind == "load":
        return not LOADS_INTO_LDS.search(instruction.text)
    return kind in ("vector", "matrix") and not instruction.opcode.startswith("v_cmpx")


@cache
def _reads_destination(opcode: str) -> bool:
    return bool(READS_DESTINATION.match(opcode))


def _registers(operands: str) -> int:
    registers = 0
    for single, first, last, _ in VGPR.findall(operands):
        low, high = int(single or first), int(single or last)
        if low <= high <= LARGEST_REGISTER:
            registers |= (2 << high) - (1 << low)
    return registers
