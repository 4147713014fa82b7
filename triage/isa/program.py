"""A kernel's machine code with all the functions that it calls, ready to be measured."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from triage.isa import amdgpu, nvidia
from triage.isa.control_flow import Block, Loop, basic_blocks, find_loops
from triage.isa.instruction import Instruction
from triage.isa.liveness import live_vgprs
from triage.model.kernel import Kernel, Part

AMDGPU_STAGES = ("isa", "asm")
DECODERS: dict[str, Callable[[str], Instruction | None]] = {
    **dict.fromkeys(AMDGPU_STAGES, amdgpu.decode),
    "sass": nvidia.decode_sass,
    "ptx": nvidia.decode_ptx,
}
# gfx90a, gfx1201, gfx10-3-generic, sm_120a
GENERATION = re.compile(r"(gfx(?:1\d|\d)|sm_1?\d)")
# How often a loop runs is not known. Each is taken to run this many times, down to a greatest depth.
ASSUMED_TRIPS, DEEPEST_WEIGHED = 8, 3


class Function(Struct):
    """The instructions, blocks and loops of a kernel's body or of one callee."""

    name: str  # empty for the body
    instructions: list[Instruction]
    labels: dict[str, int]  # the index of the instruction that each stands before
    blocks: list[Block]
    loops: list[Loop]

    def live_vgprs(self) -> list[int]:
        """Return the number of VGPRs in use at each instruction. It has a meaning only for AMDGPU code."""
        return live_vgprs(self.instructions, self.blocks)


class Program:
    """The machine code of one kernel, read from the text of its lowest stage."""

    def __init__(self, kernel: Kernel, stage: str, parts: Sequence[Part]) -> None:
        self.is_amdgpu = stage in AMDGPU_STAGES
        # The generation of the target: "gfx9" for gfx90a and gfx942, "sm_9" for sm_90a.
        self.instruction_set = stage, (match := GENERATION.match(kernel.target or "")) and match[1]
        self.functions: list[Function] = []
        depth = 0
        for part in parts:
            if part.kind in ("body", "callee"):
                self.functions.append(_read_function(part, stage, kernel, depth))
            if part.kind == "body":
                # Which call goes to which callee is not followed, so each counts as deep as the deepest call.
                calls = (each for each in self.functions[-1].instructions if each.operation.kind == "call")
                depth = max((call.depth for call in calls), default=0)
        self.instructions = [each for function in self.functions for each in function.instructions]
        self.loops = [loop for function in self.functions for loop in function.loops]

    def select(self, wanted: Callable[[Instruction], object]) -> list[Instruction]:
        """Return the instructions that pass a test."""
        return list(filter(wanted, self.instructions))

    def of_kind(self, kind: str) -> list[Instruction]:
        """Return the instructions of one kind, such as "call"."""
        return [each for each in self.instructions if each.operation.kind == kind]


def weight_of(instructions: Iterable[Instruction]) -> int:
    """Return a guess of how often these instructions run in all, so that those in loops count for more."""
    return sum(ASSUMED_TRIPS ** min(each.depth, DEEPEST_WEIGHED) for each in instructions)


def mix_of(instructions: Iterable[Instruction]) -> Counter[str]:
    """Count instructions by their category."""
    return Counter(each.category for each in instructions)


def _read_function(part: Part, stage: str, kernel: Kernel, depth: int) -> Function:
    decode = DECODERS[stage]
    instructions: list[Instruction] = []
    labels = {}
    for number, line in enumerate(part.text.split("\n")):
        text = line.strip()
        if text.endswith(":"):
            labels[text[:-1]] = len(instructions)
        elif text and (instruction := decode(text)):
            instruction.location = part.locations[number] if number < len(part.locations) else None
            instructions.append(instruction)
    if stage in AMDGPU_STAGES:
        amdgpu.resolve_long_jumps(instructions)
        amdgpu.mark_buffer_scratch(instructions, kernel.target, bool(kernel.resources.scratch))
    blocks = basic_blocks(instructions, labels)
    return Function(part.label, instructions, labels, blocks, find_loops(instructions, blocks, depth))
