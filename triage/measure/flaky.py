"""Judges commits by a test that may fail only sometimes, and confirms a culprit with fresh runs.

Until some commit has both passed and failed, one run is taken at its word. From then on the failure rates at
both ends are measured, and each commit is run until its rate is clearly like one of them.
"""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple

from triage.measure.sampler import Commit

MOST_RUNS = 100
MOST_ATTEMPTS = 5  # to confirm a culprit
# Two commits that fail equally often split this cleanly at most once in 4 ** 4 = 256 times.
CLEAN_ROUNDS = 4
ERROR_PER_LOOK = 0.001
EVIDENCE = 4.0  # the logarithm of the odds at which a commit is clearly like one end


class Tally(NamedTuple):
    """How many runs failed and passed."""

    failed: int = 0
    passed: int = 0

    @property
    def runs(self) -> int:
        """The runs that failed or passed. Those that asked to be skipped do not count."""
        return self.failed + self.passed

    def plus(self, failed: bool | None) -> "Tally":
        """Return the tally with one more run. None stands for a run that does not count."""
        return Tally(self.failed + (failed is True), self.passed + (failed is False))


def fails_more_often(first: Tally, second: Tally) -> bool:
    """Return whether the first clearly fails more often than the second, by Fisher's exact test."""
    failures = first.failed + second.failed
    as_uneven = sum(
        math.comb(first.runs, failed) * math.comb(second.runs, failures - failed)
        for failed in range(first.failed, min(failures, first.runs) + 1)
    )
    return as_uneven / math.comb(first.runs + second.runs, failures) <= ERROR_PER_LOOK


def _log_likelihood(tally: Tally, end: Tally) -> float:
    """Return how well the rate of an end explains a tally, allowing for how little is known of that rate."""

    def log_beta(failed: int, passed: int) -> float:
        return math.lgamma(failed + 0.5) + math.lgamma(passed + 0.5) - math.lgamma(failed + passed + 1)

    return log_beta(end.failed + tally.failed, end.passed + tally.passed) - log_beta(*end)


class FailureRates(Generic[Commit]):
    """Keeps the tally of each commit in one search, and asks for more runs where they are needed."""

    def __init__(
        self,
        run: Callable[[Sequence[Commit], bool], Sequence[bool | None]],
        passing: Commit,
        failing: Commit,
        *,
        most_runs: int = MOST_RUNS,
        chance: random.Random | None = None,
    ) -> None:
        """`run` tests these commits in this order on one machine, and returns whether each run failed.

        If its second argument is true, it builds each one afresh just before its run. `passing` and `failing`
        are the ends. `most_runs` limits the runs of each commit in one comparison.
        """
        self.tallies: dict[Commit, Tally] = defaultdict(Tally)
        self.ends_differ: bool | None = None  # None until their rates are measured
        self.latest = Tally(), Tally()  # the fresh runs of the last two commits that were compared
        self._run = run
        self._passing, self._failing = passing, failing
        self._most_runs = most_runs
        self._chance = chance or random.Random()
        self._care = 1

    @property
    def is_flaky(self) -> bool:
        """Whether any commit has both passed and failed."""
        return any(tally.failed and tally.passed for tally in self.tallies.values())

    def add(self, commit: Commit, failed: bool | None) -> None:
        """Count a run."""
        self.tallies[commit] = self.tallies[commit].plus(failed)

    def fails(self, commit: Commit) -> bool:
        """Return whether a commit that has been run is like the failing end."""
        if not self.is_flaky or not self._measure_ends():
            return self.tallies[commit].failed > 0
        if commit in (self._passing, self._failing):
            return commit == self._failing
        for _ in range(self._most_runs - self.tallies[commit].runs):
            if abs(self._odds(commit)) >= EVIDENCE + math.log(self._care):
                break
            self._round([commit])
        return self._odds(commit) > 0

    def confirm(self, passing: Commit, failing: Commit) -> bool:
        """Return whether fresh, interleaved runs show that one commit fails more often than another."""
        # A test that cannot run twice in one folder, or a build that installs outside its own, is not flaky.
        if not self.is_flaky and any(self._split(passing, failing, rebuild) for rebuild in (False, True)):
            return True
        if self._measure_ends() and self._compare(passing, failing, may_give_up=True):
            return True
        self._care *= 4
        return False

    def _split(self, passing: Commit, failing: Commit, rebuild: bool) -> bool:
        """Return whether the one passes and the other fails in every one of a few rounds."""
        runs: list[tuple[Commit, bool | None]] = []
        is_clean = True
        while is_clean and len(runs) < 2 * CLEAN_ROUNDS:
            order = self._chance.sample([passing, failing], 2)
            runs += zip(order, self._run(order, rebuild), strict=True)
            is_clean = all(failed == (commit == failing) for commit, failed in runs)
        for commit, failed in runs if is_clean or rebuild else ():
            self.add(commit, failed)
        self.latest = Tally(passed=CLEAN_ROUNDS), Tally(failed=CLEAN_ROUNDS)
        return is_clean

    def _measure_ends(self) -> bool:
        if self.ends_differ is None:
            self.ends_differ = self._compare(self._passing, self._failing, may_give_up=False)
        return self.ends_differ

    def _compare(self, passing: Commit, failing: Commit, may_give_up: bool) -> bool:
        fresh = {passing: Tally(), failing: Tally()}
        for _ in range(self._most_runs):
            for commit, failed in self._round([passing, failing]):
                fresh[commit] = fresh[commit].plus(failed)
            self.latest = fresh[passing], fresh[failing]
            if fails_more_often(fresh[passing], fresh[failing]):
                break
            if fails_more_often(fresh[failing], fresh[passing]):
                return True
            if may_give_up and max(self._odds(passing), -self._odds(failing)) >= EVIDENCE:
                break
        return False

    def _round(self, commits: Sequence[Commit]) -> list[tuple[Commit, bool | None]]:
        order = self._chance.sample(commits, len(commits))
        runs = list(zip(order, self._run(order, False), strict=True))
        for commit, failed in runs:
            self.add(commit, failed)
        return runs

    def _odds(self, commit: Commit) -> float:
        """Return the logarithm of the odds that a commit is like the failing end and not the passing one."""
        tally, passing, failing = (self.tallies[each] for each in (commit, self._passing, self._failing))
        return _log_likelihood(tally, failing) - _log_likelihood(tally, passing)
