"""Decides which end of a range a commit between them is like.

Each round runs the commit and both ends. The decision is Wald's sequential test, which takes few rounds and
is sometimes wrong. That is safe, since a culprit must be confirmed by a stricter test.
"""

import math
from statistics import median
from typing import Literal, NamedTuple

from triage.measure.sampler import Commit, Sampler

EVIDENCE = 2.5  # the logarithm of the odds at which a commit is clearly like one end
FEWEST_ROUNDS = 2
# A commit is like neither end if it is this many standard errors, and this part of the way, from each.
APART_ERRORS, APART_PART = 4.0, 0.2


class Placement(NamedTuple):
    """Where a commit lies between two ends."""

    like: Literal["old", "new", "neither", "unknown"]
    is_nearer_new: bool
    change: float  # from the old end, as in `Estimate`


def place(sampler: Sampler[Commit], old: Commit, commit: Commit, new: Commit, care: int = 1) -> Placement:
    """Run rounds until the commit is clearly like one end or like neither, or up to the sampler's limit.

    The ends must have been compared. `care` multiplies the evidence that is needed.
    """
    whole = sampler.change(old, new)
    from_old: list[float] = []
    to_new: list[float] = []
    while True:
        before, level, after = sampler.run_round(old, commit, new)
        from_old.append(level - before)
        to_new.append(after - level)
        rounds = len(from_old)
        # An outlier counts for no more than a round in which the commit is just like one end.
        reach = abs(whole.centre) / 2 + whole.noise / 2
        lean = sum(max(-reach, min(reach, (a - b) / 2)) for a, b in zip(from_old, to_new, strict=True))
        change = median(from_old)
        if rounds < FEWEST_ROUNDS * care:
            continue
        apart = max(APART_ERRORS * whole.noise / math.sqrt(rounds), APART_PART * whole.centre)
        if min(change, median(to_new)) > apart:
            return Placement("neither", lean > 0, change)
        # The distance from the middle of the ends has 3/4 of the variance of a difference.
        if abs(lean) * whole.centre > EVIDENCE * care * 0.75 * whole.noise**2:
            return Placement("new" if lean > 0 else "old", lean > 0, change)
        if rounds >= sampler.most_runs:
            return Placement("unknown", lean > 0, change)
