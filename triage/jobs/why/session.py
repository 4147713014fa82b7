"""What all the searches of one `triage why` share: the clock, the cores, the builders and the counts."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Self, TypeVar

from msgspec import structs

from triage.jobs.builds.revision import BuiltRevision, new_builder
from triage.jobs.clock import SearchClock
from triage.jobs.progress import TerminalProgress
from triage.jobs.project.project import Project
from triage.text.progress_bar import with_bar
from triage_bisect.api.builds import BuildSpec
from triage_bisect.api.search import TestCommand, TestRun, build_with_retry, run_test

Item = TypeVar("Item")
Result = TypeVar("Result")


class CannotTry(Exception):
    """A part of the explanation cannot be tried. The message is a clause that says why."""


class Session(SearchClock):
    """Use it in a `with` block, at whose end all compilers are stopped and the workspaces are released."""

    def __init__(self, project: Project, timeout: float | None) -> None:
        super().__init__(timeout)
        self.project = project
        self.counts: Counter[str] = Counter()
        self._exits = ExitStack()
        self.progress = self._exits.enter_context(TerminalProgress())
        # All builds run in one workspace, so that they share the compile cache. The old side's sources are
        # restored into a second one, so that both sides can be compiled at once.
        self.builder = self._exits.enter_context(new_builder(project, self.progress))
        self.old_builder = self._exits.enter_context(new_builder(project, self.progress))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop.set()
        self._exits.close()

    def build(self, spec: BuildSpec) -> BuiltRevision:
        """Build a revision within the time that is left."""
        settings = structs.replace(spec.settings, timeout=self.time_left(spec.settings.timeout))
        build = build_with_retry(self.builder, structs.replace(spec, settings=settings))
        self.counts["builds"] += 1
        self.check_time()
        return BuiltRevision(self.project, self.builder, spec, build)

    def test(self, built: BuiltRevision, test: TestCommand) -> TestRun | None:
        """Run a test in the build that was just made. Return None if that build failed."""
        if built.manifest.failure:
            return None
        self.progress.step(f"{built.spec.label}: testing")
        timed = structs.replace(test, timeout=self.time_left(test.timeout))
        run = run_test(timed, built.spec, self.builder.lend_workspace(), self.progress)
        self.check_time()
        return run

    def fails(self, spec: BuildSpec, test: TestCommand) -> bool | None:
        """Build and test. Return None if the build failed or the test asked to be skipped."""
        run = self.test(self.build(spec), test)
        return run.shows_the_fault if run else None

    def each(self, label: str, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Call a function on each item, using all cores."""
        pool = ThreadPoolExecutor(self.workers)
        try:
            return list(with_bar(label, pool.map(work, items), len(items)))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # `stop` ends what still runs after Ctrl-C
