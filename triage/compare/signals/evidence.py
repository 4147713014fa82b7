"""What the rules are given, and what they return."""

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from triage.isa.instruction import Instruction
from triage.isa.program import Program
from triage.model.effect import SignalKind
from triage.model.kernel import Resources


class Version(Struct, frozen=True):
    """One side of a changed kernel."""

    target: str | None
    resources: Resources
    program: Program | None  # None if its machine code was not read


class Loss(Struct, frozen=True):
    """A way in which the second of two versions is worse than the first."""

    kind: SignalKind
    measure: str
    first: float | None
    second: float | None
    weight: float
    if_worse: str  # the sentence for the user if the second version is the new one
    if_better: str
    instructions: Sequence[Instruction] = ()  # those that show it
    is_minor: bool = False  # it is often the price of a far larger gain, and is then left out


Rule = Callable[[Version, Version], Iterator[Loss]]
CodeRule = Callable[[Program, Program], Iterator[Loss]]


def rose(first: float, second: float, by: float) -> bool:
    """Return whether a number rose by more than this fraction of itself. Any rise from zero does."""
    return second > first * (1 + by)
