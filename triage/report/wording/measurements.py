"""The words and the plot's rows for what --measure found, which all the formats share."""

import math
from collections.abc import Iterator, Sequence
from statistics import median, quantiles
from typing import NamedTuple

from triage.model.bisection import Bisection
from triage.model.comparison import Comparison
from triage.model.document import Document
from triage.model.measurement import Measurement, Slowdown
from triage.text.counting import count, some

AXIS_MARGIN = 0.1
MOST_TICKS = 7


class Row(NamedTuple):
    """The samples of one commit or side."""

    label: str
    subject: str
    style: str  # "good", "bad", or "" for neither
    samples: Sequence[float]
    is_blamed: bool = False

    @property
    def median(self) -> float:
        """The middle sample."""
        return median(self.samples)


class Axis(NamedTuple):
    """The range of values that a plot shows."""

    low: float
    high: float

    def part(self, value: float) -> float:
        """Return how far along the axis a value lies: from 0 to 1, unless it is an outlier."""
        return (value - self.low) / (self.high - self.low)

    def ticks(self) -> list[float]:
        """Return a few round values to label."""
        power = 10.0 ** math.floor(math.log10((self.high - self.low) / MOST_TICKS))
        step = next(
            each * power for each in (1, 2, 5, 10) if each * power * MOST_TICKS >= self.high - self.low
        )
        return [index * step for index in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


def measurement_of(document: Document) -> Measurement | None:
    """Return what --measure found, if the document has that."""
    return document.measurement if isinstance(document, Bisection | Comparison) else None


def value(number: float, unit: str = "") -> str:
    """Return a measured number with four digits or all its whole ones: "1.234 ms", "12,345 ns"."""
    return (f"{number:,.0f}" if 1000 <= number < 1e15 else f"{number:.4g}") + (unit and f" {unit}")


def percent(fraction: float, sign: str = "+") -> str:
    """Return a change in percent, with enough digits that a small one does not look like none."""
    return (
        f"{fraction:{sign}.1%}" if abs(fraction) >= 0.001 or not fraction else f"{fraction * 100:{sign}.1g}%"
    )


def change_with_interval(found: Measurement | Slowdown, confidence: float) -> str:
    """Return a text such as "+8.0% (99% interval +6.1% to +9.9%)"."""
    low, high = found.interval
    spread = (
        f"{confidence:.0%} interval {percent(low)} to {percent(high)}" if low < high else "in every round"
    )
    return f"{percent(found.change)} ({spread})"


def summary(measurement: Measurement) -> str:
    """Return both medians, and the change with its interval."""
    before, after = (value(each, measurement.unit) for each in (measurement.good, measurement.bad))
    return f"{before} -> {after}, {change_with_interval(measurement, measurement.confidence)}"


def effect(measurement: Measurement) -> str:
    """Return a few words for a verdict: "8.0% slower"."""
    if measurement.effect == "none":
        return "no measured change beyond the noise"
    words = {"worse": "slower", "better": "faster"} if measurement.unit else {}
    return (
        f"measured {percent(abs(measurement.change), '')} {words.get(measurement.effect, measurement.effect)}"
    )


def sensitivity(measurement: Measurement) -> str:
    """Say what size of change the runs could have shown."""
    runs = count(len(measurement.good_samples), "run")
    if not measurement.detectable:
        return f"The number did not vary in {runs} of each, so any change would have shown."
    return (
        f"With this noise, {runs} of each could have shown a change of about "
        f"{percent(measurement.detectable, '')} or more; --max-runs allows more."
    )


def caption(measurement: Measurement) -> str:
    """Say what was measured, and how often."""
    better = "higher" if measurement.higher_is_better else "lower"
    return f"{measurement.source}; {better} is better; {count(measurement.runs, 'run')} in all"


def slowdown_lines(bisection: Bisection) -> list[tuple[str, str, str]]:
    """Return the share, the commit and the change of each step. A submodule's follow its update."""
    confidence = bisection.measurement.confidence if bisection.measurement else 0

    def commits(step: Slowdown) -> str:
        path = f"{step.path}: " if step.path else ""
        if step.commit:
            return f"{path}{step.commit[:12]} {step.subject}"
        return f"{path}among {some([commit[:12] for commit in step.candidates], 3)}"

    return [
        (f"{step.share:.0%}", commits(step), change_with_interval(step, confidence))
        for step in _flattened(bisection.slowdowns)
    ]


def slowdowns_title(bisection: Bisection) -> str:
    """Return the heading of the list of steps."""
    steps = bisection.slowdowns
    title = f"Shares of the {count(len(steps), 'step')}" if len(steps) > 1 else "Share of the change"
    return title + ", confirmed by fresh runs against the parent" * all(step.confirmed for step in steps)


def _flattened(slowdowns: Sequence[Slowdown]) -> Iterator[Slowdown]:
    for step in slowdowns:
        yield step
        yield from _flattened(step.inside)


def rows(document: Document) -> list[Row]:
    """Return the rows of the plot, in the order of history."""
    if not (measurement := measurement_of(document)):
        return []
    if isinstance(document, Bisection):
        blamed = {step.commit for step in _flattened(document.slowdowns)}
        styles = {"good": "bad", "bad": "good"} if document.fix else {"good": "good", "bad": "bad"}
        return [
            Row(
                step.commit[:12],
                f"{step.path}: {step.subject}" if step.path else step.subject,
                styles.get(step.verdict, "") if measurement.effect != "none" else "",
                step.samples,
                step.commit in blamed,
            )
            for step in sorted(document.steps, key=lambda step: step.position or 0)
            if step.samples
        ]
    style = {"worse": "bad", "better": "good", "none": ""}[measurement.effect]
    sides = [Row("old", "", "", measurement.good_samples), Row("new", "", style, measurement.bad_samples)]
    return [row for row in sides if row.samples]


def axis(plotted: Sequence[Row]) -> Axis:
    """Return a range that holds every median and most samples, and leaves far outliers out."""
    bounds = []
    for row in plotted:
        first, _, third = (
            quantiles(row.samples, method="inclusive") if len(row.samples) > 1 else [row.median] * 3
        )
        reach = 1.5 * (third - first)  # as for the whiskers of a box plot
        bounds += [sample for sample in row.samples if first - reach <= sample <= third + reach]
    low, high = min(bounds), max(bounds)
    margin = AXIS_MARGIN * ((high - low) or abs(high) or 1)
    return Axis(max(0, low - margin), high + margin)
