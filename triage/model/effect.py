"""The judgement of a changed kernel: the signals in its code, and the times that a profiler measured."""

from typing import Literal, get_args

from msgspec import Struct

Direction = Literal["worse", "better"]
Effect = Literal["worse", "mixed", "better", "neutral"]
SignalKind = Literal[
    "cannot-launch",
    "occupancy",
    "spills",
    "scratch",
    "access-width",
    "cas-loop",
    "f64",
    "flat-access",
    "matrix",
    "call",
    "loop-size",
]
EFFECTS: tuple[Effect, ...] = get_args(Effect)
SIGNAL_KINDS: tuple[SignalKind, ...] = get_args(SignalKind)


class SourceLine(Struct, frozen=True):
    """A place in the source."""

    file: str
    line: int


class Signal(Struct, kw_only=True):
    """One piece of static evidence that a kernel got slower or faster. It never claims a time."""

    kind: SignalKind
    effect: Direction
    measure: str  # what `old` and `new` count, such as "scratch instructions"
    old: float | None
    new: float | None
    message: str  # what it means for the user, in a sentence
    in_loop: bool = False
    lines: list[SourceLine] = []  # where the instructions came from, the weightiest first
    weight: float = 0  # orders signals and kernels; it has no unit


class KernelTime(Struct, frozen=True):
    """What a profiler measured for one kernel."""

    calls: int
    total_ns: float

    @property
    def mean_ns(self) -> float:
        """The time of an average launch."""
        return self.total_ns / max(self.calls, 1)


class ProfileSummary(Struct, kw_only=True):
    """How a profile's kernels matched those that triage read."""

    path: str
    side: Literal["old", "new"] | None = None  # None for --profile, which may be of either side
    total_ns: float
    matched: int  # the profile's kernels that triage found by name
    unmatched: int
    unmatched_share: float  # of the GPU time, from 0 to 1
    unmatched_names: list[str] = []  # the few that took the most time
    changed_share: float | None = None  # of a comparison: the GPU time in kernels that differ
    regressed_share: float | None = None
