"""Runs the trials of a round side by side, here or on a cluster."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Self

from msgspec import structs

from triage_bisect.builder import Builder
from triage_bisect.errors import DriverError
from triage_bisect.journal import Journal
from triage_bisect.results import Result
from triage_bisect.stamps import stamp
from triage_bisect.stopping import stopped_by
from triage_bisect.testing import NOT_FOUND, named_inputs
from triage_bisect.trial import Trial, carry_out


class Lost(DriverError):
    """This trial cannot be had, though others may."""


class Site:
    """Where trials run: by default, on this machine."""

    def carry_out(self, builder: Builder, trial: Trial) -> Result:
        return carry_out(builder, trial)


class Rounds:
    """The builders of one search, with the journal that lets it be resumed."""

    def __init__(self, jobs: int, new_builder: Callable[[], Builder], journal: Journal, site: Site) -> None:
        self.jobs = jobs
        self._site = site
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
        """For the caller's own use between rounds."""
        return self._builders[0]

    def run(self, trials: Sequence[Trial]) -> list[Result | Lost]:
        """Return the result of each of at most `jobs` trials."""
        known = list(map(self._reuse, trials))
        wanted = [trial for trial, result in zip(trials, known, strict=True) if result is None]
        assigned = zip(self._builders[: len(wanted)], wanted, strict=True)
        futures = iter([self._executor.submit(self._carry_out, *pair) for pair in assigned])
        return [result or _result(next(futures)) for result in known]

    def _reuse(self, trial: Trial) -> Result | None:
        if trial.test is None:
            build = self.builder.reuse(trial.order)
            return Result(build, cached=True) if build else None
        if result := self._journal.recall(trial.key, self.builder.store):
            self.builder.explain(trial.order, "reused: this search had tested it before it was interrupted")
            return structs.replace(result, cached=True)
        self.builder.explain(trial.order, "not reused: a test's verdict is kept only to resume a search")
        return None

    def _carry_out(self, builder: Builder, trial: Trial) -> Result:
        inputs = named_inputs(trial.test, trial.order) if trial.test else {}
        with stopped_by(self._stop):
            result = self._site.carry_out(builder, trial)
        if _is_verdict(result):
            # A file that the commands wrote to, such as a log, is no input.
            inputs = {path: was for path, was in inputs.items() if stamp(path) == was}
            self._journal.record(trial.key, structs.replace(result, inputs=inputs))
        return result


def _is_verdict(result: Result) -> bool:
    """Return whether a test ran, and nothing suggests that the machine caused its outcome."""
    doubtful = (run.accident or run.outcome == NOT_FOUND for run in result.runs)
    return bool(result.runs) and not result.build.local.accident and not any(doubtful)


def _result(future: Future[Result]) -> Result | Lost:
    try:
        return future.result()
    except Lost as error:
        return error
