"""The question of --test: does the user's command fail?"""

from collections.abc import Sequence

from triage.jobs.bisect.observation import Observation, Observer
from triage.jobs.bisect.questions.question import Answer, Endpoints, Question
from triage.measure.flaky import MOST_RUNS, FailureRates, Tally
from triage_bisect.api.search import TestRun

RUNS_PER_REPEAT = 20  # a failure that takes N runs to show takes about this many times N to confirm


class TestFails(Question):
    """Takes a run at its word until the test proves flaky, and goes by failure rates from then on."""

    def __init__(
        self, command: str, expect: str | None, fix: bool, repeat: int, most_runs: int | None
    ) -> None:
        self._command = command
        self._expect = expect
        self._fix = fix
        self._most_runs = most_runs or max(MOST_RUNS, RUNS_PER_REPEAT * repeat)
        self._confirmations: dict[Observation, str] = {}

    def __str__(self) -> str:
        return f"`{self._command}` fails" + (f" with '{self._expect}'" if self._expect else "")

    def prepare(self, ends: Endpoints, observer: Observer) -> None:
        """Count the first runs of the ends."""

        def run(order: Sequence[Observation], rebuild: bool) -> list[bool | None]:
            return [run.shows_the_fault for run in observer.test_again(order, rebuild)]

        self._ends = ends
        self._rates = FailureRates(run, *self._passing_first(ends.good, ends.bad), most_runs=self._most_runs)
        self._has_ends = all([self._count(ends.good), self._count(ends.bad)])

    @property
    def ends_are_alike(self) -> bool:
        """Whether the test is flaky, and was not seen to fail more often at the end where it should."""
        return self._rates.ends_differ is False

    def answer(self, seen: Observation, baseline: Observation, ends: Endpoints) -> Answer:
        """Answer whether the test fails in the expected way, as it does at the failing end."""
        if not self._count(seen):
            failed = [run for run in seen.runs if run.failed]
            return Answer(None, _account(failed[0]) if failed else "the test exited with 125")
        fails = self._rates.fails(seen) if self._has_ends else self._rates.tallies[seen].failed > 0
        failure = next((run for run in seen.runs if run.shows_the_fault), None)
        if fails and failure:
            # It may have failed for want of what a failed step should have built.
            return Answer(True, _account(failure), gaps_could_cause_it=bool(seen.built.manifest.blind_spots))
        if self._rates.tallies[seen].failed:
            return Answer(False, "the test fails too rarely to be like the failing end")
        return Answer(False, "the test passed")

    def confirm(self, parent: Observation, culprit: Observation) -> bool:
        """Return whether fresh, interleaved runs tell a culprit from its parent."""
        if not self._rates.confirm(*self._passing_first(parent, culprit)):
            return False
        before, after = self._rates.latest[::-1] if self._fix else self._rates.latest
        self._confirmations[culprit] = (
            f"Confirmed by fresh runs in turn: the test failed {_times(after)} at "
            f"{culprit.trial.spec.label}, and {_times(before)} before it."
        )
        if not self._fix:
            self._confirmations[culprit] += self._caveat(culprit, before)
        return True

    def _caveat(self, culprit: Observation, before: Tally) -> str:
        """Return a sentence if the culprit may not be where BAD's failure began."""
        here, at_bad = (
            sorted({run.description for run in seen.runs if run.shows_the_fault})
            for seen in (culprit, self._ends.bad)
        )
        if at_bad and set(here).isdisjoint(at_bad):
            return f" But here it {here[0]}, and at BAD it {at_bad[0]}; name BAD's failure with --expect."
        if before.failed > 1 and not self._rates.tallies[self._ends.good].failed:
            return " It never failed at GOOD, so an earlier commit may have made it flaky."
        return ""

    def obstacle(self) -> str | None:
        """Say so if a flaky test does not tell the ends apart."""
        return f"there is nothing to bisect. {self.notes()[-1]}" if self.ends_are_alike else None

    def notes(self) -> list[str]:
        """Return the confirmations, and the failure rates of the ends if the test is flaky."""
        notes = list(self._confirmations.values())
        if self._rates.ends_differ is not None:
            good, bad = (_times(self._rates.tallies[end]) for end in (self._ends.good, self._ends.bad))
            older, newer = ("the older end", "the newer one") if self._fix else ("GOOD", "BAD")
            alike = (
                f", which does not show that it got {'better' if self._fix else 'worse'}"
                * self.ends_are_alike
            )
            notes.append(f"The test is flaky: it failed {good} at {older} and {bad} at {newer}{alike}.")
        return notes

    def _passing_first(self, older: Observation, newer: Observation) -> tuple[Observation, Observation]:
        return (newer, older) if self._fix else (older, newer)

    def _count(self, seen: Observation) -> bool:
        """Count a commit's first runs, once. Return whether any passed or failed in the expected way."""
        if seen not in self._rates.tallies:
            for run in seen.runs:
                self._rates.add(seen, run.shows_the_fault)
        return self._rates.tallies[seen].runs > 0


def _times(tally: Tally) -> str:
    return f"{tally.failed:,} of {tally.runs:,} times"


def _account(run: TestRun) -> str:
    unexpected = "" if run.expected else " in another way than expected"
    return f"the test {run.description}{unexpected}" + (f": {run.last_line}" if run.last_line else "")
