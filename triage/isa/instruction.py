"""An instruction, described in terms that are the same for AMD's and NVIDIA's instruction sets."""

from typing import Literal, NamedTuple

from msgspec import Struct

Kind = Literal[
    "matrix",
    "load",
    "store",
    "atomic",
    "compare-and-swap",
    "wait",  # for a memory access to finish
    "padding",  # a no-op or a hint, which does no work
    "barrier",
    "jump",  # always taken
    "branch",  # taken or not
    "call",
    "end",  # of the kernel or the function
    "vector",  # any other work that is done for each lane
    "scalar",  # any other work that is done once for the wave
]
# A flat address may point into any of the others. NVIDIA calls these generic, shared and local.
Space = Literal["global", "flat", "lds", "scratch", "constant"]


class Operation(NamedTuple):
    """What an opcode does."""

    kind: Kind
    space: Space | None = None
    size: int = 0  # the bytes that a lane loads or stores, or the multiply-adds of a matrix instruction
    is_float: bool = False
    is_f64: bool = False
    multiplies: bool = False  # a vector multiply or dot product, which could stand in for a matrix one


class Instruction(Struct, gc=False):
    """One instruction of a function."""

    text: str
    opcode: str
    operation: Operation
    target: str | None = None  # the label that a jump or a branch goes to
    location: str | None = None  # "file:line", with debug info
    depth: int = 0  # the number of loops around it

    @property
    def category(self) -> str:
        """The class that the instruction is counted under in a report's instruction mix."""
        kind, space = self.operation.kind, self.operation.space
        if space:
            return space if space in ("scratch", "lds") else "memory"
        return CATEGORY_OF_KIND.get(kind, kind)


CATEGORY_OF_KIND = {
    "matrix": "mfma",
    "wait": "waits",
    "padding": "waits",
    "barrier": "barriers",
    "jump": "branches",
    "branch": "branches",
    "call": "branches",
    "end": "branches",
}
CATEGORIES = ("mfma", "scratch", "memory", "lds", "waits", "barriers", "branches", "vector", "scalar")
