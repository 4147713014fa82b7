"""Finds each step by which a line of commits got worse, and confirms it with fresh runs."""

import math
from collections.abc import Callable, Container, Sequence
from itertools import accumulate, groupby, pairwise
from typing import Generic, NamedTuple

from triage.measure.estimate import Estimate
from triage.measure.placement import Placement, place
from triage.measure.sampler import Commit, Sampler, Unmeasurable

MOST_ATTEMPTS = 5  # to confirm a step in one range
PATIENCE = 20  # the search ends after this many times --max-runs runs that confirm no step
SMALLEST_SHARE = 0.05  # of the whole change; no smaller step is sought
PLAIN_SHARE = 0.6  # a smaller step may be the rest of a build's warm-up, so it is confirmed twice
LIKELY_WEIGHT = 0.8  # the chance that is given to the likely commits together
UNEXPLAINED_ERRORS = 2  # standard errors by which a step must fall short for others to be sought


class Jump(NamedTuple):
    """A part of the line that is worse at its end than at its start. Both are indices into the line."""

    start: int
    end: int
    change: Estimate
    confirmed: bool  # by fresh runs of the two, with nothing between them but commits that cannot be measured
    undone: float = 0  # the part of its change that other commits took back

    @property
    def lasting(self) -> float:
        """The part of its change that is left at the end of the line."""
        return self.change.centre - self.undone

    @property
    def has_culprit(self) -> bool:
        """Whether the commit at the end is to blame."""
        return self.confirmed and self.end == self.start + 1


class _EndsAlike(Exception):
    """The ends of a range seemed to differ, but many more rounds do not bear that out."""


class _OutOfRuns(Exception):
    """So many runs have confirmed nothing that more are not worth their time."""


def shortfall(whole: Estimate, parts: Sequence[Estimate], errors: float = 3) -> float:
    """Return how much of a change its parts leave unexplained, or 0 if noise can account for that."""
    rest = whole.centre - sum(part.centre for part in parts)
    error = math.hypot(whole.standard_error, *(part.standard_error for part in parts))
    return rest if rest > max(errors * error, SMALLEST_SHARE * whole.centre) else 0


class SlowdownSearch(Generic[Commit]):
    """The search of one line of commits, each of which is a parent of the next."""

    def __init__(
        self,
        sampler: Sampler[Commit],
        line: Sequence[Commit],
        likely: Container[Commit] = (),
        on_step: Callable[[int], None] = lambda suspects: None,
    ) -> None:
        """The `likely` commits are looked at first. `on_step` is told how many commits are still suspects."""
        self.placements: dict[int, tuple[int, int, Placement]] = {}  # each commit's latest, after its ends
        self.skipped: dict[int, str] = {}  # with the reason
        self.undone: list[tuple[Jump, list[Jump]]] = []  # each step that did not last, with what undid it
        self._sampler = sampler
        self._confirmed_at = sampler.runs  # the count of runs when a step was last confirmed
        self._line = line
        self._on_step = on_step
        self._smallest = 0.0
        number = sum(commit in likely for commit in line[1:])
        others = len(line) - 1 - number
        weight = max(1, LIKELY_WEIGHT / (1 - LIKELY_WEIGHT) * others / max(1, number))
        self._weight_up_to = list(accumulate(weight if commit in likely else 1 for commit in line))

    def jumps(self, whole: Estimate) -> list[Jump]:
        """Return the steps, oldest first. `whole` is the comparison that showed the line to get worse.

        There are none if further runs show that comparison to have been a fluke.
        """
        self._smallest = SMALLEST_SHARE * whole.centre
        return self._search(0, len(self._line) - 1, whole)

    def _search(self, old: int, new: int, whole: Estimate) -> list[Jump]:
        placed: dict[int, Placement] = {}
        for attempt in range(MOST_ATTEMPTS):
            try:
                start, end = self._narrow(old, new, placed)
                if start == end:
                    return self._search_parts([(old, start), (end, new)], whole.centre / 10) or [
                        Jump(old, new, whole, confirmed=False)
                    ]
                whole = self._sampler.change(self._line[old], self._line[new])
                self._on_step(1)
                step = self._compare(start, end, sought := whole.centre / 2 ** (attempt + 1))
                if step.is_worse and step.centre < PLAIN_SHARE * whole.centre:
                    step = self._compare(start, end, min(sought, step.centre / 2))
                if step.is_worse and step.centre >= self._smallest:
                    self._confirmed_at = self._sampler.runs
                    return self._with_other_steps(old, new, Jump(start, end, step, confirmed=True))
                # The two are alike, so one of them was put on the wrong side.
                if attempt == 1:  # twice in a row, as if every new build were slow for a while
                    self._sampler.warm_up_longer()
                    placed.clear()
                for index in {start, end} - {old, new}:
                    placed[index] = self._place(old, index, new, care=attempt + 2)
            except _EndsAlike:
                return []
            except _OutOfRuns:
                break
            except Unmeasurable as error:  # it gave numbers before
                self._skip(error)
                if old in self.skipped or new in self.skipped:
                    break
        return [Jump(old, new, whole, confirmed=False)]

    def _narrow(self, old: int, new: int, placed: dict[int, Placement]) -> tuple[int, int]:
        """Bisect, and return the last commit like the old end and the first like the new one.

        A commit that is like neither is returned as both.
        """
        start, end = old, new
        while (index := self._next(start, end)) is not None:
            if index not in placed:
                self._on_step(end - start)
                try:
                    placed[index] = self._place(old, index, new)
                except Unmeasurable as error:
                    if error.commit != self._line[index]:
                        raise
                    self._skip(error)
                    continue
            if placed[index].like == "neither":
                return index, index
            start, end = (start, index) if placed[index].is_nearer_new else (index, end)
        return start, end

    def _next(self, start: int, end: int) -> int | None:
        """Return the commit that best halves the chances, away from the rows of skipped commits."""
        weight = self._weight_up_to
        groups = groupby(range(start + 1, end), self.skipped.__contains__)
        stretches = [list(stretch) for is_skipped, stretch in groups if not is_skipped]
        if not stretches:
            return None
        stretch = max(stretches, key=lambda each: weight[each[-1] + 1] - weight[each[0] - 1])
        middle = (weight[stretch[0] - 1] + weight[stretch[-1] + 1]) / 2
        return min(stretch, key=lambda index: abs(weight[index] - middle))

    def _with_other_steps(self, old: int, new: int, jump: Jump) -> list[Jump]:
        """Search before and after a step if it is too small or too large to be the whole change."""
        whole = self._sampler.change(self._line[old], self._line[new])
        if excess := shortfall(jump.change, [whole]):
            gains = [*self._gains(old, jump.start, excess / 2), *self._gains(jump.end, new, excess / 2)]
            if gains:
                return self._around_gains(old, new, jump, gains, whole)
        rest = shortfall(whole, [jump.change], UNEXPLAINED_ERRORS)
        if rest < self._smallest:
            return [jump]
        return sorted([jump, *self._search_parts([(old, jump.start), (jump.end, new)], rest / 2)])

    def _gains(self, start: int, end: int, sought: float) -> list[Jump]:
        """Return the steps by which a part of the line got better. Going backwards, those are slowdowns."""
        backwards = SlowdownSearch(self._sampler, self._line[start : end + 1][::-1], on_step=self._on_step)
        backwards._smallest = self._smallest
        steps = backwards._search_parts([(0, end - start)], sought)
        for index, (old, new, placement) in backwards.placements.items():
            self.placements[end - index] = end - old, end - new, placement
        self.skipped |= {end - index: reason for index, reason in backwards.skipped.items()}
        return [step._replace(start=end - step.end, end=end - step.start) for step in steps]

    def _around_gains(self, old: int, new: int, jump: Jump, gains: list[Jump], whole: Estimate) -> list[Jump]:
        """Keep what is left of a step after the gains, and search all that lies between them.

        The step may have been reverted, or may be the repair of a commit that was quick because it was wrong.
        """
        lasting = shortfall(jump.change, [gain.change for gain in gains])
        if not lasting:
            self.undone.append((jump, gains))
        cuts = [(old, old), *sorted(each[:2] for each in (jump, *gains)), (new, new)]
        steps = self._search_parts([(a[1], b[0]) for a, b in pairwise(cuts)], whole.centre / 4)
        steps += [jump._replace(undone=jump.change.centre - lasting)] if lasting else []
        return sorted(steps) or [Jump(old, new, whole, confirmed=False)]

    def _search_parts(self, parts: Sequence[tuple[int, int]], sought: float) -> list[Jump]:
        found = []
        for start, end in parts:
            try:
                change = self._compare(start, end, max(sought, self._smallest)) if start < end else None
            except Unmeasurable as error:
                self._skip(error)
                continue
            if change and change.is_worse and change.centre >= self._smallest:
                found += self._search(start, end, change)
        return found

    def _compare(self, start: int, end: int, sought: float) -> Estimate:
        return self._sampler.compare(self._line[start], self._line[end], sought)

    def _place(self, old: int, index: int, new: int, care: int = 1) -> Placement:
        if self._sampler.runs - self._confirmed_at > PATIENCE * self._sampler.most_runs:
            raise _OutOfRuns
        placement = place(self._sampler, self._line[old], self._line[index], self._line[new], care)
        self.placements[index] = old, new, placement
        ends = self._sampler.change(self._line[old], self._line[new])
        if not ends.is_worse and ends.rounds >= 2 * self._sampler.most_runs:
            raise _EndsAlike
        return placement

    def _skip(self, error: Unmeasurable) -> None:
        self.skipped[self._line.index(error.commit)] = str(error)
