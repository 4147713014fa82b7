"""One step of a bisection, wherever it runs: a build, and perhaps a test."""

from msgspec import Struct

from triage_bisect.accidents import OUT_OF_SPACE
from triage_bisect.builder import Builder
from triage_bisect.errors import DriverError
from triage_bisect.order import Order
from triage_bisect.stamps import digest
from triage_bisect.store import Build
from triage_bisect.testing import Ledger, Run, Test, inputs_of, run_test


class Trial(Struct, frozen=True):
    order: Order
    test: Test | None = None
    rebuild: bool = False
    resumed: bool = False  # this same search finished it before, so even an unexplained failure stands

    @property
    def key(self) -> str:
        return digest(self.order.key, self.order.source.identity()) if self.test else self.order.key


class Result(Struct, frozen=True):
    build: Build
    runs: list[Run]
    cached: bool  # nothing was built or run for it


def recall(builder: Builder, trial: Trial) -> Result | None:
    """The result, if the cache has all of it."""
    build = _cached_build(builder, trial)
    if build is None:
        return None
    if trial.test is None or build.manifest.failure:
        return Result(build, [], cached=True)
    runs = Ledger(builder.cache, trial.test, trial.order, build).runs()
    return Result(build, runs[: trial.test.repeat], cached=True) if len(runs) >= trial.test.repeat else None


def carry_out(builder: Builder, trial: Trial) -> Result:
    order, test = trial.order, trial.test
    build = _cached_build(builder, trial) or _build(builder, order, trial.rebuild)
    if test is None or build.manifest.failure:
        return Result(build, [], build.cached)
    if not builder.has_built(order):  # the cache keeps the kernels, not all that a test needs
        build = _build(builder, order, rebuild=True)
        if build.manifest.failure:
            return Result(build, [], cached=False)
    ledger = Ledger(builder.cache, test, order, build)
    runs = [] if trial.rebuild else ledger.runs()
    inputs = inputs_of(test, order)
    with builder.lent_workspace(order) as workspace:
        while len(runs) < test.repeat:
            counted = f" ({len(runs) + 1} of {test.repeat})" * (test.repeat > 1)
            builder.progress.step(f"{order.label}: testing{counted}")
            if (run := run_test(test, order, workspace, builder.progress)).accident:
                builder.progress.step(f"{order.label}: the test was cut short; running it again")
                run = run_test(test, order, workspace, builder.progress)
            runs.append(run)
            ledger.record(runs, inputs)
    return Result(build, runs[: test.repeat], cached=False)


def _build(builder: Builder, order: Order, rebuild: bool) -> Build:
    """An accident counts against a commit only if it happens twice, as when it exhausts the memory."""
    for _ in range(2):
        build = builder.build(order, failures=True, rebuild=rebuild)
        if build.manifest.failure == OUT_OF_SPACE:
            raise DriverError(f"building {order.label} {OUT_OF_SPACE}; make room, and run this again")
        if not build.local.accident:
            break
    return build


def _cached_build(builder: Builder, trial: Trial) -> Build | None:
    return None if trial.rebuild else builder.cached(trial.order, failures=True, doubts=trial.resumed)
