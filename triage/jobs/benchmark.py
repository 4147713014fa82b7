"""Runs the command of --measure in built revisions, for `bisect` and for `compare`."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Generic

from msgspec import Struct

from triage.compare.selection import Selection
from triage.jobs.builds.file_edits import SourceDifference
from triage.measure.estimate import CONFIDENCE, Estimate
from triage.measure.meter import Meter
from triage.measure.readings import Metric, NoNumber
from triage.measure.sampler import MOST_RUNS, Commit, Sample, Sampler, Unmeasurable
from triage.measure.units import is_rate
from triage.model.document import Gap
from triage.model.errors import TriageError
from triage.model.measurement import Measurement
from triage.text.decoding import printable
from triage_bisect.api.builds import Builder, BuildSpec, DriverError, Progress
from triage_bisect.api.search import Bench, BenchRun, LocalBench, TestCommand, Trial, Unbuilt, named_paths

ELF_MAGIC = b"\x7fELF"


class MeasureOptions(Struct, frozen=True):
    """--measure and the options that go with it."""

    measure: str | None = None
    metric: str | None = None
    higher_is_better: bool = False
    warmup: int | None = None
    max_runs: int | None = None

    def __post_init__(self) -> None:
        if self.measure is None and (
            self.metric is not None or self.higher_is_better or self.warmup is not None
        ):
            raise TriageError("--metric, --higher-is-better and --warmup need --measure")


class Benchmark(Generic[Commit]):
    """Joins a sampler, which decides what to run, to a bench, which builds and runs it."""

    def __init__(
        self,
        options: MeasureOptions,
        selection: Selection,
        bench: Bench,
        spec_of: Callable[[Commit], BuildSpec],
        progress: Progress,
        *,
        timeout: float | None,
        seeks_improvement: bool = False,
    ) -> None:
        assert options.measure is not None
        self.sampler: Sampler[Commit] = Sampler(
            self._run,
            higher_is_worse=options.higher_is_better == seeks_improvement,
            warmup=1 if options.warmup is None else options.warmup,
            most_runs=options.max_runs or MOST_RUNS,
        )
        self.trials: dict[Commit, Trial] = {}  # in the order in which they were first needed
        self.meter = Meter()
        self._higher_is_better = options.higher_is_better
        self._command = TestCommand(options.measure, timeout=timeout)
        self._metric = Metric(options.metric, None if selection.kernel is None else selection.pattern)
        self._bench = bench
        self._spec_of = spec_of
        self._progress = progress
        self._announced: set[Commit] = set()
        self._failed_runs = 0

    def change_of(self, estimate: Estimate) -> tuple[float, tuple[float, float]]:
        """Return by what fraction the number itself changed, and the interval of that."""
        change, *ends = (
            math.expm1(self.sampler.sign * level) + 0.0
            for level in (estimate.centre, estimate.low, estimate.high)
        )
        return change, (min(ends), max(ends))

    def measurement(self, old: Commit, new: Commit, estimate: Estimate) -> Measurement:
        """Return the record of a comparison that ran to its end."""
        before, after = map(list, zip(*self.sampler.pairs(old, new), strict=True))
        change, interval = self.change_of(estimate)
        is_worse = (change > 0) != self._higher_is_better
        return Measurement(
            good=median(before),
            bad=median(after),
            change=change,
            runs=self.sampler.runs + self._failed_runs,
            interval=interval,
            confidence=CONFIDENCE,
            effect="none" if interval[0] <= 0 <= interval[1] else "worse" if is_worse else "better",
            detectable=math.expm1(estimate.detectable),
            higher_is_better=self._higher_is_better,
            unit=self.meter.unit,
            source=printable(self.meter.source),
            good_samples=before,
            bad_samples=after,
        )

    def _run(self, order: Sequence[Commit]) -> list[Sample]:
        """Run one round. If a run fails, try the whole round once more, since machines have hiccups."""
        trials = list(map(self._trial, order))
        if len(order) > 1 and set(order) != self._announced:
            self._announced = set(order)
            labels = (trial.spec.label for commit, trial in self.trials.items() if commit in order)
            self._progress.step(f"measuring {', '.join(labels)} in turn")
        may_retry = True
        while True:
            runs = self._bench.run(trials, self._metric)
            if isinstance(runs, Unbuilt):
                raise Unmeasurable(order[runs.index], printable(f"the build {runs.failure}"))
            try:
                return list(map(self._sample, order, runs))
            except Unmeasurable:
                self._failed_runs += len(runs)
                if not may_retry:
                    raise
                may_retry = False

    def _trial(self, commit: Commit) -> Trial:
        if commit not in self.trials:
            try:
                self.trials[commit] = Trial(self._spec_of(commit), self._command)
            except DriverError as error:  # such as a submodule commit that was never pushed
                raise Unmeasurable(commit, printable(str(error))) from error
        return self.trials[commit]

    def _sample(self, commit: Commit, result: BenchRun) -> Sample:
        run, reading = result.run, result.reading
        last_line = run.last_line and f". Its last line: {run.last_line}"
        if not run.outcome.succeeded:
            ending = run.description if run.failed else "exited with 125"
            raise Unmeasurable(commit, printable(f"the command {ending}{last_line}"))
        try:
            if isinstance(reading, NoNumber):
                raise reading
            if reading.is_time and self._higher_is_better:
                raise TriageError(
                    f"{reading.source} is a time, so lower is better; leave out --higher-is-better, "
                    "or pick a rate with a group in --metric"
                )
            number = self.meter.number(reading)
        except NoNumber as error:
            raise Unmeasurable(commit, printable(f"the command gave no usable number: {error}")) from error
        if is_rate(self.meter.unit) and not self._higher_is_better:
            self._higher_is_better, self.sampler.sign = True, -self.sampler.sign
        return Sample(number, result.earlier_runs)


def measure_sides(
    options: MeasureOptions, selection: Selection, builder: Builder, specs: Sequence[BuildSpec]
) -> tuple[Measurement | None, list[Gap]]:
    """Compare the sides of `compare --measure`, and say what could hide a change."""
    if options.measure is None:
        if options.max_runs:
            raise TriageError("--max-runs needs --measure")
        return None, []
    with closing(LocalBench(builder)) as bench:
        timeout = specs[0].settings.timeout
        benchmark = Benchmark[int](
            options, selection, bench, specs.__getitem__, builder.progress, timeout=timeout
        )
        try:
            found = benchmark.measurement(0, 1, benchmark.sampler.compare(0, 1))
        except Unmeasurable as error:
            side = "new" if error.commit else "old"
            return None, [Gap(f"the {side} side cannot be measured: {error}", "regression")]
    doubts = [
        f"--measure names your working tree's {name} for both sides; use a relative path or $TRIAGE_BUILD"
        for name in _from_working_tree(options.measure, *specs)
        if found.effect == "none"
    ]
    if benchmark.meter.passes_over_a_unit and len({*found.good_samples, *found.bad_samples}) == 1:
        doubts.append("the last number printed never varied, and is no time or rate; pick one with --metric")
    return found, [Gap(printable(doubt), "regression") for doubt in doubts]


def _from_working_tree(command: str, old: BuildSpec, new: BuildSpec) -> Iterator[str]:
    """Yield the files of the working tree that a command names, and that each side should have its own of.

    Those are programs that the user built there, and files in which the sides differ.
    """
    root = os.path.realpath(new.source.repository.root)
    for path in {Path(os.path.realpath(each)) for each in named_paths(command, new.environment)}:
        if path.is_relative_to(root) and os.path.isfile(path):
            name = str(path.relative_to(root))
            with path.open("rb") as file:
                if file.read(4) == ELF_MAGIC or name in SourceDifference(old.source, new.source).paths:
                    yield name
