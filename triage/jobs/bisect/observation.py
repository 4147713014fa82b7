"""Builds and tests the commits that a search asks about, each once."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

from triage.jobs.builds.revision import BuiltRevision
from triage.jobs.project.project import Project
from triage.model.errors import TriageError
from triage.model.kernel import Snapshot
from triage.text.decoding import printable
from triage_bisect.api.builds import BuildSpec, DriverError
from triage_bisect.api.revisions import PinnedCommit
from triage_bisect.api.search import TestCommand, TestRun, Trial, TrialPool, TrialResult, Unbuilt, WorkerLost


class Observation:
    """The build of one commit, and the runs of the test in it."""

    def __init__(self, built: BuiltRevision, trial: Trial, result: TrialResult) -> None:
        self.built = built
        self.trial = trial
        self.runs = list(result.runs)
        self.cached = result.cached

    @property
    def outcomes(self) -> dict[str, int]:
        """How the runs of the test ended, and how often."""
        return dict(
            Counter(
                run.description if run.expected or not run.failed else "failed in another way"
                for run in self.runs
            )
        )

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
        patches: Sequence[bytes],
        test: TestCommand | None = None,
        needs_findings: bool = False,
    ) -> None:
        self._needs_findings = needs_findings
        self.project = project
        self.pool = pool
        self._test = test
        self.patches = patches
        self._seen: dict[PinnedCommit, Observation | str] = {}

    def observe(self, labels: Mapping[PinnedCommit, str]) -> list[Observation | str]:
        """Return the observation of each commit, or the reason why it could not be tried."""
        trials = {}
        for point, label in labels.items():
            try:
                if point not in self._seen:
                    trials[point] = Trial(self.spec(point, label), self._test)
            except DriverError as error:  # such as a submodule commit that was never pushed
                self._seen[point] = printable(str(error))
        points, jobs = list(trials), self.pool.jobs
        for batch in (points[start : start + jobs] for start in range(0, len(points), jobs)):
            for point, result in zip(batch, self.pool.run([trials[p] for p in batch]), strict=True):
                seen = self._seen[point] = self._observation(trials[point], result)
                if isinstance(seen, Observation):
                    self.check(point, seen)
        return [self._seen[point] for point in labels]

    def check(self, point: PinnedCommit, seen: Observation) -> None:
        """Look at a new observation. An observer that takes a shortcut overrides this to check it."""

    def spec(self, point: PinnedCommit, label: str) -> BuildSpec:
        """Return how to build a commit, with the user's patches."""
        return self.project.spec(label, point.source(self.project.sources, self.patches))

    def test_again(self, order: Sequence[Observation], rebuild: bool) -> list[TestRun]:
        """Run the test once more in each of these commits, in this order and on one machine."""
        results = self.pool.bench.run([seen.trial for seen in order], rebuild=rebuild)
        if isinstance(results, Unbuilt):
            label = order[results.index].trial.spec.label
            raise TriageError(f"{label} built before, but this time the build {results.failure}")
        for seen, result in zip(order, results, strict=True):
            seen.runs.append(result.run)
        return [result.run for result in results]

    def _observation(self, trial: Trial, result: TrialResult | WorkerLost) -> Observation | str:
        if isinstance(result, WorkerLost):
            return str(result)
        built = BuiltRevision(self.project, self.pool.builder, trial.spec, result.build)
        if self._needs_findings:
            built.audit_nodiscard()
        return Observation(built, trial, result)
