"""Counts the VGPRs that hold a needed value at each instruction of an AMDGPU function.

A write is taken to replace a register in every lane. Where a branch diverges, the lanes that sit it out keep
their values, so the count there can be a little low.
"""

import re
from collections import defaultdict, deque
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
    return [
        registers.bit_count() for registers in _in_use(list(map(_written_and_read, instructions)), blocks)
    ]


def definitions_at(
    instructions: Sequence[Instruction], blocks: Sequence[Block], index: int
) -> list[Instruction]:
    """Return, for each VGPR that is in use at an instruction, an instruction that may have written its value.

    Of several, it is one with a source line in the deepest loop: a sum belongs to the line that adds to it,
    and not to the line that set it to zero. A register that the kernel starts with has none.
    """
    effects = list(map(_written_and_read, instructions))
    home = next(number for number, block in enumerate(blocks) if block.start <= index < block.end)
    waiting = deque([(home, index + 1, _in_use(effects, blocks)[index])])
    sought = [0] * len(blocks)  # the registers that have been followed back from the end of each block
    writers: defaultdict[int, list[Instruction]] = defaultdict(list)
    while waiting:
        number, end, registers = waiting.popleft()
        for at in reversed(range(blocks[number].start, end)):
            written = effects[at][0] & registers
            registers &= ~written
            for register in range(written.bit_length()):
                writers[register] += [instructions[at]] if written >> register & 1 else []
        for before in blocks[number].predecessors:
            if fresh := registers & ~sought[before]:
                sought[before] |= fresh
                waiting.append((before, blocks[before].end, fresh))
    return [
        max(found, key=lambda each: (bool(each.location), each.depth)) for found in writers.values() if found
    ]


def _in_use(effects: Sequence[tuple[int, int]], blocks: Sequence[Block]) -> list[int]:
    """Return the registers in use at each instruction. A set of registers is the bits of a number."""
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
    in_use = [0] * len(effects)
    for block in blocks:
        after = live_out(block)
        for index in reversed(range(block.start, block.end)):
            writes, reads = effects[index]
            before = after & ~writes | reads
            in_use[index] = max(before, after | writes, key=int.bit_count)
            after = before
    return in_use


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
