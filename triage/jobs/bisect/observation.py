"""Builds and tests the points that a search asks about, each once."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from triage.jobs.built import Built
from triage.jobs.project import Project
from triage.model.kernel import Snapshot
from triage_bisect.errors import DriverError
from triage_bisect.git import printable
from triage_bisect.moves import Point
from triage_bisect.results import Result
from triage_bisect.rounds import Lost, Rounds
from triage_bisect.testing import Test
from triage_bisect.trial import Trial


class Observation:
    """All that is known about one point."""

    def __init__(self, built: Built, result: Result) -> None:
        self.built = built
        self.runs = result.runs
        self.cached = result.cached

    @cached_property
    def snapshot(self) -> Snapshot:
        return self.built.snapshot()

    @property
    def failure(self) -> str | None:
        """How its build failed, with the first error."""
        if not (failure := self.built.manifest.failure):
            return None
        error = next((finding for finding in self.snapshot.findings if finding.severity == "error"), None)
        place = f"{error.file}:{error.line}: " if error and error.file and error.line else ""
        return f"the build {failure}" + (f" ({place}{error.message[:200]})" if error else "")


class Observer:
    def __init__(
        self,
        project: Project,
        rounds: Rounds,
        test: Test | None,
        patches: Sequence[bytes],
        needs_findings: bool,
    ) -> None:
        self._needs_findings = needs_findings
        self._project = project
        self._rounds = rounds
        self._test = test
        self._patches = patches
        self._seen: dict[Point, Observation | str] = {}

    def observe(self, labels: Mapping[Point, str]) -> list[Observation | str]:
        """A text says why there is nothing to see."""
        trials = {}
        for point, label in labels.items():
            try:
                if point not in self._seen:
                    trials[point] = self._trial(point, label)
            except DriverError as error:  # such as a submodule commit that was never pushed
                self._seen[point] = printable(str(error))
        points, jobs = list(trials), self._rounds.jobs
        for batch in (points[start : start + jobs] for start in range(0, len(points), jobs)):
            for point, result in zip(batch, self._rounds.run([trials[p] for p in batch]), strict=True):
                self._seen[point] = self._observation(trials[point], result)
        return [self._seen[point] for point in labels]

    def _trial(self, point: Point, label: str) -> Trial:
        order = self._project.order(label, point.source(self._project.sources, self._patches))
        return Trial(order, self._test)

    def _observation(self, trial: Trial, result: Result | Lost) -> Observation | str:
        if isinstance(result, Lost):
            return str(result)
        built = Built(self._project, self._rounds.builder, trial.order, result.build)
        if self._needs_findings:
            built.audit_nodiscard()
        return Observation(built, result)
