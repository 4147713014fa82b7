"""One step of a bisection, wherever it runs: a build, and perhaps a test."""

from functools import cached_property

from msgspec import Struct

from triage_bisect.build.builder import Builder
from triage_bisect.build.spec import BuildSpec
from triage_bisect.cache.store import Build
from triage_bisect.cache.workspace import Workspace
from triage_bisect.search.results import TrialResult
from triage_bisect.search.user_test import TestCommand, TestRun, run_test
from triage_bisect.system.errors import DriverError
from triage_bisect.system.stamps import digest
from triage_bisect.system.transient_failures import OUT_OF_SPACE


class Trial(Struct, frozen=True, dict=True):
    """A revision to build, and the test to run in it, if any."""

    spec: BuildSpec
    test: TestCommand | None = None

    @cached_property
    def key(self) -> str:
        """A digest of the settings, the test and the whole source, since a test may read beyond `paths`."""
        return digest(self.spec.key, self.spec.source.identity(), self.test)


def run_trial(builder: Builder, trial: Trial) -> TrialResult:
    """Build the trial's revision, and run its test if it has one and the build succeeds."""
    spec, test = trial.spec, trial.test
    build = build_with_retry(builder, spec)
    if test is None or build.manifest.failure:
        return TrialResult(build)
    workspace = builder.lend_workspace()
    runs = []
    for number in range(1, test.repeat + 1):
        counted = f" ({number} of {test.repeat})" * (test.repeat > 1)
        builder.progress.step(f"{spec.label}: testing{counted}")
        runs.append(test_with_retry(builder, spec, test, workspace))
    return TrialResult(build, runs)


def test_with_retry(builder: Builder, spec: BuildSpec, test: TestCommand, workspace: Workspace) -> TestRun:
    """Run a test, and run it once more if it was cut short from outside."""
    with builder.machine(alone=False):
        if (run := run_test(test, spec, workspace, builder.progress)).transient_failure:
            builder.progress.step(f"{spec.label}: the test was cut short; running it again")
            run = run_test(test, spec, workspace, builder.progress)
    return run


def build_with_retry(builder: Builder, spec: BuildSpec) -> Build:
    """Build, and build once more after a transient failure. A second one counts against the commit."""
    for _ in range(2):
        build = builder.build(spec)
        if build.details.out_of_space:
            raise DriverError(f"building {spec.label} {OUT_OF_SPACE}; make room, and run this again")
        if not build.details.transient_failure:
            break
    return build
