"""Keeps a few built revisions side by side, so that a command can be run in them in turn.

Each is built in the builder's one workspace, moved aside, and moved back for each run. So ccache hits for
all of them, and all run at the same path.
"""

from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from msgspec import Struct

from triage_bisect.build.builder import Builder
from triage_bisect.cache.workspace import Workspace
from triage_bisect.search.trial import Trial, build_with_retry, test_with_retry
from triage_bisect.search.user_test import TestRun, run_test
from triage_bisect.system.folders import entries, remove
from triage_bisect.system.progress import Progress

MOST_KEPT = 6

# Takes what a timed run printed and the files that it wrote under $TRIAGE_OUT. It runs where the command ran.
Reader = Callable[[BinaryIO, Sequence[Path]], Any]


class BenchRun(Struct, frozen=True):
    """One run of a trial's command."""

    run: TestRun
    earlier_runs: int  # in the same build
    reading: Any = None  # what the reader returned


class Unbuilt(Struct, frozen=True):
    """A trial did not build, so none was run."""

    index: int
    failure: str


class Bench(Protocol):
    """Runs the commands of several trials one after another, on one machine."""

    def run(
        self, trials: Sequence[Trial], read: Reader | None = None, rebuild: bool = False
    ) -> list[BenchRun] | Unbuilt:
        """Build what is missing, and then run each trial's command once, in order.

        With `read`, the runs are timed: no other build or run of triage shares the machine with them.
        With `rebuild`, each trial is built afresh just before its run.
        """

    def close(self) -> None:
        """Remove the builds."""


class _KeptBuild(Struct):
    folder: Path
    runs: int = 0


class LocalBench:
    """A bench on this machine."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._kept: dict[str, _KeptBuild] = {}  # by the trial's key; the least recently used comes first
        self._numbers = count()

    def run(
        self, trials: Sequence[Trial], read: Reader | None = None, rebuild: bool = False
    ) -> list[BenchRun] | Unbuilt:
        """Run trials as `Bench.run` says."""
        runs = []
        for index, trial in enumerate(trials):
            if failure := self._build(trial, rebuild):
                return Unbuilt(index, failure)
            if rebuild:
                runs.append(self._run(trial, read))
        return runs or [self._run(trial, read) for trial in trials]

    def close(self) -> None:
        """Remove the builds."""
        while self._kept:
            remove(self._kept.popitem()[1].folder)

    def _build(self, trial: Trial, rebuild: bool) -> str | None:
        """Have a trial's build at hand, or return how it failed."""
        key = trial.key
        if key in self._kept and not rebuild:
            self._kept[key] = self._kept.pop(key)
            return None
        if key in self._kept or len(self._kept) == MOST_KEPT:
            remove(self._kept.pop(key if key in self._kept else next(iter(self._kept))).folder)
        if not (failure := build_with_retry(self._builder, trial.spec).manifest.failure):
            self._kept[key] = _KeptBuild(self._builder.lend_workspace().set_aside(next(self._numbers)))
        return failure

    def _run(self, trial: Trial, read: Reader | None) -> BenchRun:
        assert trial.test
        kept, workspace = self._kept[trial.key], self._builder.lend_workspace()
        earlier_runs, kept.runs = kept.runs, kept.runs + 1
        with workspace.holding(kept.folder):
            if read is None:
                return BenchRun(
                    test_with_retry(self._builder, trial.spec, trial.test, workspace), earlier_runs
                )
            before, readings = _change_times(workspace), []

            def read_log(log: BinaryIO) -> None:
                written = _change_times(workspace).items() - before.items()
                readings.append(read(log, sorted(Path(path) for path, _ in written)))

            with self._builder.machine(alone=True):  # and with no progress bar, which would cost time too
                run = run_test(trial.test, trial.spec, workspace, Progress(), read_log)
            return BenchRun(run, earlier_runs, readings[0])


def _change_times(workspace: Workspace) -> dict[str, int]:
    return {path: status.st_ctime_ns for path, status in entries(workspace.out)}
