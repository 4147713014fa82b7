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
from triage_bisect.order import Order
from triage_bisect.stopping import stopped_by
from triage_bisect.trial import Result, Trial, carry_out, recall


class Lost(DriverError):
    """This trial cannot be had, though others may."""


class Site:
    """Where trials run: by default, on this machine."""

    def order(self, order: Order) -> Order:
        """The order as this site's builds are cached."""
        return order

    def carry_out(self, builder: Builder, trial: Trial) -> Result:
        return carry_out(builder, trial)


class Rounds:
    def __init__(self, jobs: int, new_builder: Callable[[], Builder], journal: Journal, site: Site) -> None:
        self.jobs = jobs
        self.site = site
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
        if error is None:
            self._journal.finish()

    @property
    def builder(self) -> Builder:
        """For the caller's own use between rounds."""
        return self._builders[0]

    def run(self, trials: Sequence[Trial]) -> list[Result | Lost]:
        """At most `jobs` trials."""
        trials = [self._as_resumed(trial) for trial in trials]
        known = [recall(self.builder, trial) for trial in trials]
        wanted = [trial for trial, result in zip(trials, known, strict=True) if result is None]
        assigned = list(zip(self._builders[: len(wanted)], wanted, strict=True))
        for builder, trial in assigned:  # before any other claims that workspace
            if trial.test and not trial.rebuild:
                builder.take_back(trial.order)
        futures = iter([self._executor.submit(self._carry_out, *pair) for pair in assigned])
        return [result or _result(next(futures)) for result in known]

    def _as_resumed(self, trial: Trial) -> Trial:
        return structs.replace(trial, rebuild=False, resumed=True) if trial.key in self._journal else trial

    def _carry_out(self, builder: Builder, trial: Trial) -> Result:
        with stopped_by(self._stop):
            result = self.site.carry_out(builder, trial)
        if not result.build.local.accident:
            self._journal.add(trial.key)
        return result


def _result(future: Future[Result]) -> Result | Lost:
    try:
        return future.result()
    except Lost as error:
        return error
