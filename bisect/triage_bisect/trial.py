"""One step of a bisection, wherever it runs: a build, and perhaps a test."""

from msgspec import Struct

from triage_bisect.accidents import OUT_OF_SPACE
from triage_bisect.builder import Builder
from triage_bisect.errors import DriverError
from triage_bisect.order import Order
from triage_bisect.results import Result
from triage_bisect.stamps import digest
from triage_bisect.store import Build
from triage_bisect.testing import Test, run_test


class Trial(Struct, frozen=True):
    order: Order
    test: Test | None = None

    @property
    def key(self) -> str:
        """Equal for trials of the same source, settings and test. A test may read files outside `paths`."""
        return digest(self.order.key, self.order.source.identity(), self.test)


def carry_out(builder: Builder, trial: Trial) -> Result:
    """Build the trial's revision, and run its test if it has one and the build succeeds."""
    order, test = trial.order, trial.test
    build = _build(builder, order)
    if test is None or build.manifest.failure:
        return Result(build)
    workspace = builder.workspace_for_test(build)
    runs = []
    for number in range(1, test.repeat + 1):
        counted = f" ({number} of {test.repeat})" * (test.repeat > 1)
        builder.progress.step(f"{order.label}: testing{counted}")
        if (run := run_test(test, order, workspace, builder.progress)).accident:
            builder.progress.step(f"{order.label}: the test was cut short; running it again")
            run = run_test(test, order, workspace, builder.progress)
        runs.append(run)
    return Result(build, runs)


def _build(builder: Builder, order: Order) -> Build:
    """An accident counts against a commit only if it happens twice, as when it exhausts the memory."""
    for _ in range(2):
        build = builder.build(order)
        if build.manifest.failure == OUT_OF_SPACE:
            raise DriverError(f"building {order.label} {OUT_OF_SPACE}; make room, and run this again")
        if not build.local.accident:
            break
    return build
