"""What --measure found."""

from typing import Literal

from msgspec import Struct


class Measurement(Struct, kw_only=True):
    """A benchmark's number at two revisions. Changes are fractions: 0.08 is 8% higher."""

    good: float  # the median at GOOD, or on the old side of a comparison
    bad: float  # the median at BAD, or on the new side
    change: float  # the typical change within a round
    runs: int  # of the whole job, warm-up included
    interval: tuple[float, float]  # of the change
    confidence: float  # of the interval
    effect: Literal["worse", "better", "none"]  # "none" if the change is within the noise
    detectable: float  # the size of change that these runs would have shown 9 times in 10
    higher_is_better: bool = False
    unit: str = ""  # if it is known to be a time
    source: str = ""  # which number this is: "the last number printed"
    good_samples: list[float] = []  # one from each round that ran both
    bad_samples: list[float] = []


class Slowdown(Struct, kw_only=True):
    """One of the steps by which the number of --measure changed."""

    commit: str | None  # None if there are only candidates
    subject: str = ""
    path: str | None = None  # the submodule or pin file that this commit belongs to
    candidates: list[str] = []
    change: float  # against its parent
    interval: tuple[float, float]
    share: float  # of the whole change
    confirmed: bool
    inside: "list[Slowdown]" = []  # the steps in the submodule or pinned repository that it moved
