"""Runs a benchmark in rounds, and compares commits only within a round.

A round runs each of a few commits once, in random order, on one machine. Whatever changes slowly, such as a
GPU's temperature or another user's job, is then nearly the same for all of them.
"""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

from triage.measure.estimate import FEWEST_ROUNDS, Estimate, estimate

Commit = TypeVar("Commit", bound=Hashable)

MOST_RUNS = 50
LONG_WARMUP = 8  # runs
ROUNDS_BEFORE_GIVING_UP = 4
GIVING_UP_MARGIN = 1.3  # standard errors


class Sample(NamedTuple):
    """The number that one run gave. It is above zero."""

    value: float
    earlier_runs: int  # of this build, so that a commit that was built again warms up again


class Unmeasurable(Exception):
    """A commit does not build, or its benchmark gives no number."""

    def __init__(self, commit: Hashable, reason: str) -> None:
        super().__init__(reason)
        self.commit = commit


class Sampler(Generic[Commit]):
    """Keeps the rounds of one job."""

    def __init__(
        self,
        run: Callable[[Sequence[Commit]], Sequence[Sample]],
        *,
        higher_is_worse: bool = True,
        warmup: int = 1,
        most_runs: int = MOST_RUNS,
        chance: random.Random | None = None,
    ) -> None:
        """`run` runs these commits in this order on one machine, or raises Unmeasurable.

        `most_runs` limits the runs of each commit in one comparison.
        """
        self.most_runs = most_runs
        self.runs = 0  # warm-up included
        self.samples: dict[Commit, list[float]] = defaultdict(list)
        self.sign = 1 if higher_is_worse else -1
        self._run = run
        self._warmup = warmup
        self._chance = chance or random.Random()
        self._rounds: list[dict[Commit, float]] = []
        self._warm: set[Commit] = set()

    def run_round(self, *commits: Commit) -> list[float]:
        """Run each commit once. Return their levels: logarithms, in which higher is always worse."""
        for commit in commits:
            while self._warmup and commit not in self._warm:
                self.runs += 1
                if self._run([commit])[0].earlier_runs + 1 >= self._warmup:
                    self._warm.add(commit)
        order = self._chance.sample(commits, len(commits))
        samples = dict(zip(order, self._run(order), strict=True))
        self.runs += len(order)
        if any(sample.earlier_runs < self._warmup for sample in samples.values()):
            return self.run_round(*commits)
        self._rounds.append({commit: sample.value for commit, sample in samples.items()})
        for commit in commits:
            self.samples[commit].append(samples[commit].value)
        return [self.sign * math.log(samples[commit].value) for commit in commits]

    def warm_up_longer(self) -> None:
        """Leave out more of the first runs of each build from now on."""
        self._warmup = max(self._warmup, LONG_WARMUP)
        self._warm.clear()

    def pairs(self, old: Commit, new: Commit) -> list[tuple[float, float]]:
        """Return the values of two commits in each round that had both."""
        return [(each[old], each[new]) for each in self._rounds if old in each and new in each]

    def change(self, old: Commit, new: Commit) -> Estimate:
        """Estimate the change between two commits from all the rounds that had both."""
        return estimate([self.sign * math.log(after / before) for before, after in self.pairs(old, new)])

    def compare(self, old: Commit, new: Commit, sought: float | None = None) -> Estimate:
        """Run fresh rounds of two commits until they clearly differ, or up to the limit.

        With `sought`, give up as soon as the new one is unlikely to be worse by that much.
        """
        differences: list[float] = []
        while True:
            before, after = self.run_round(old, new)
            differences.append(after - before)
            found = estimate(differences)
            is_decided = found.is_worse or found.is_better or found.low == found.high
            if is_decided or found.rounds >= max(self.most_runs, FEWEST_ROUNDS):
                return found
            at_most = found.centre + GIVING_UP_MARGIN * found.standard_error
            if sought is not None and found.rounds >= ROUNDS_BEFORE_GIVING_UP and at_most < sought:
                return found
