"""Runs the trials of a round side by side, here or on a cluster."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import cached_property
from typing import Self

from msgspec import structs

from triage_bisect.build.builder import Builder
from triage_bisect.search.bench import Bench, LocalBench
from triage_bisect.search.journal import Journal
from triage_bisect.search.results import TrialResult
from triage_bisect.search.trial import Trial, run_trial
from triage_bisect.search.user_test import NOT_FOUND_STATUS, named_inputs
from triage_bisect.system.cancellation import cancelled_by
from triage_bisect.system.errors import DriverError
from triage_bisect.system.stamps import stamp


class WorkerLost(DriverError):
    """No worker lived long enough to finish this trial. Other trials may still succeed."""


class LocalRunner:
    """Runs trials on this machine. `Cluster` overrides it."""

    def run_trial(self, builder: Builder, trial: Trial) -> TrialResult:
        """Build and test one revision."""
        return run_trial(builder, trial)

    def bench(self, builder: Builder) -> Bench:
        """Return a bench, on which several revisions are run in turn."""
        return LocalBench(builder)


class TrialPool:
    """The builders of one search, with the journal that lets it be resumed."""

    def __init__(
        self, jobs: int, new_builder: Callable[[], Builder], journal: Journal, runner: LocalRunner
    ) -> None:
        self.jobs = jobs
        self._runner = runner
        self._journal = journal
        self._stop = threading.Event()
        self._exits = ExitStack()
        # Each job keeps its builder, and so its workspace, in which ccache hits.
        self._builders = [self._exits.enter_context(new_builder()) for _ in range(jobs)]
        self._executor = self._exits.enter_context(ThreadPoolExecutor(jobs))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._stop.set()
        self._exits.close()
        self._journal.close(finished=error is None)

    @property
    def builder(self) -> Builder:
        """A builder that the caller may use between rounds."""
        return self._builders[0]

    @cached_property
    def bench(self) -> Bench:
        """The bench of this search, which the caller may use between rounds."""
        return self._exits.enter_context(closing(self._runner.bench(self.builder)))

    def run(self, trials: Sequence[Trial]) -> list[TrialResult | WorkerLost]:
        """Return the result of each of at most `jobs` trials."""
        known = list(map(self._reuse, trials))
        wanted = [trial for trial, result in zip(trials, known, strict=True) if result is None]
        assigned = zip(self._builders[: len(wanted)], wanted, strict=True)
        futures = iter([self._executor.submit(self._run_trial, *pair) for pair in assigned])
        return [result or _result(next(futures)) for result in known]

    def _reuse(self, trial: Trial) -> TrialResult | None:
        if trial.test is None:
            build = self.builder.reuse(trial.spec)
            return TrialResult(build, cached=True) if build else None
        if result := self._journal.recall(trial.key, self.builder.store):
            self.builder.explain(trial.spec, "reused: this search had tested it before it was interrupted")
            return structs.replace(result, cached=True)
        self.builder.explain(trial.spec, "not reused: a test's verdict is kept only to resume a search")
        return None

    def _run_trial(self, builder: Builder, trial: Trial) -> TrialResult:
        inputs = named_inputs(trial.test, trial.spec) if trial.test else {}
        with cancelled_by(self._stop):
            result = self._runner.run_trial(builder, trial)
        if _is_verdict(result):
            # A file that the commands wrote to, such as a log, is no input.
            inputs = {path: was for path, was in inputs.items() if stamp(path) == was}
            self._journal.record(trial.key, structs.replace(result, inputs=inputs))
        return result


def _is_verdict(result: TrialResult) -> bool:
    """Return whether a test ran, and nothing suggests that the machine caused its outcome."""
    doubtful = (run.transient_failure or run.outcome.status == NOT_FOUND_STATUS for run in result.runs)
    return bool(result.runs) and not result.build.details.transient_failure and not any(doubtful)


def _result(future: Future[TrialResult]) -> TrialResult | WorkerLost:
    try:
        return future.result()
    except WorkerLost as error:
        return error
