"""Builds and tests the commits that a search asks about, each once."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from triage.jobs.builds.revision import BuiltRevision
from triage.jobs.project.project import Project
from triage.model.kernel import Snapshot
from triage.text.decoding import printable
from triage_bisect.api.builds import DriverError
from triage_bisect.api.revisions import PinnedCommit
from triage_bisect.api.search import TestCommand, Trial, TrialPool, TrialResult, WorkerLost


class Observation:
    """The build of one commit, and the runs of the test in it."""

    def __init__(self, built: BuiltRevision, result: TrialResult) -> None:
        self.built = built
        self.runs = result.runs
        self.cached = result.cached

    @cached_property
    def snapshot(self) -> Snapshot:
        """The kernels and findings of the build."""
        # The commit that brought a warning in is to blame, and not a later one that dropped `-w`.
        return self.built.snapshot(with_silenced_warnings=True)

    @property
    def failure(self) -> str | None:
        """How the build failed, with its first error; None if it succeeded."""
        if not (failure := self.built.manifest.failure):
            return None
        error = next((finding for finding in self.snapshot.findings if finding.severity == "error"), None)
        place = f"{error.file}:{error.line}: " if error and error.file and error.line else ""
        return f"the build {failure}" + (f" ({place}{error.message[:200]})" if error else "")


class Observer:
    """Hands commits to the driver in rounds, and keeps what comes back."""

    def __init__(
        self,
        project: Project,
        pool: TrialPool,
        test: TestCommand | None,
        patches: Sequence[bytes],
        needs_findings: bool,
    ) -> None:
        self._needs_findings = needs_findings
        self._project = project
        self._pool = pool
        self._test = test
        self._patches = patches
        self._seen: dict[PinnedCommit, Observation | str] = {}

    def observe(self, labels: Mapping[PinnedCommit, str]) -> list[Observation | str]:
        """Return the observation of each commit, or the reason why it could not be tried."""
        trials = {}
        for point, label in labels.items():
            try:
                if point not in self._seen:
                    trials[point] = self._trial(point, label)
            except DriverError as error:  # such as a submodule commit that was never pushed
                self._seen[point] = printable(str(error))
        points, jobs = list(trials), self._pool.jobs
        for batch in (points[start : start + jobs] for start in range(0, len(points), jobs)):
            for point, result in zip(batch, self._pool.run([trials[p] for p in batch]), strict=True):
                self._seen[point] = self._observation(trials[point], result)
        return [self._seen[point] for point in labels]

    def _trial(self, point: PinnedCommit, label: str) -> Trial:
        spec = self._project.spec(label, point.source(self._project.sources, self._patches))
        return Trial(spec, self._test)

    def _observation(self, trial: Trial, result: TrialResult | WorkerLost) -> Observation | str:
        if isinstance(result, WorkerLost):
            return str(result)
        built = BuiltRevision(self._project, self._pool.builder, trial.spec, result.build)
        if self._needs_findings:
            built.audit_nodiscard()
        return Observation(built, result)
