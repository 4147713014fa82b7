"""Prints what --measure found: the change, a small plot of the samples, and the steps of a slowdown."""

from collections import Counter

from triage.model.bisection import Bisection
from triage.model.document import Document
from triage.report.terminal.screen import Screen
from triage.report.wording import measurements
from triage.report.wording.measurements import Axis, Row

WIDEST_STRIP, NARROWEST_STRIP = 60, 10


def _strip(row: Row, axis: Axis, width: int) -> str:
    """Draw a row's samples: "." for one, ":" for more, "|" for the median, and arrows for outliers."""

    def column(value: float) -> int:
        part = axis.part(value)
        return 0 if part < 0 else width - 1 if part > 1 else 1 + round(part * (width - 3))

    marks = {at: "." if number == 1 else ":" for at, number in Counter(map(column, row.samples)).items()}
    marks |= {at: arrow for at, arrow in ((0, "<"), (width - 1, ">")) if at in marks}
    marks[column(row.median)] = "|"
    return "".join(marks.get(at, " ") for at in range(width))


def show_measurement(screen: Screen, document: Document) -> None:
    """Print the change with its interval, and a row of samples for each commit or side."""
    if not (measurement := measurements.measurement_of(document)):
        return
    screen.heading(f"Measured: {measurements.summary(measurement)}")
    screen.paragraph(measurements.caption(measurement), 2, "dim")
    if rows := measurements.rows(document):
        axis = measurements.axis(rows)
        medians = [measurements.value(row.median, measurement.unit) for row in rows]
        label_width, median_width = max(len(row.label) for row in rows), max(map(len, medians))
        width = max(NARROWEST_STRIP, min(WIDEST_STRIP, screen.width - label_width - median_width - 8))
        for row, text in zip(rows, medians, strict=True):
            lead = f"{'*' if row.is_blamed else ' '} {row.label:<{label_width}} {text:>{median_width}}"
            screen.line(f"{lead} [{_strip(row, axis, width)}]", row.style)
        low, high = (measurements.value(end) for end in axis)
        screen.line(f"{'':{label_width + median_width + 5}}{low}{high:>{max(0, width - len(low))}}", "dim")
        screen.paragraph(
            "| median   . a run   : several   < > outliers"
            + "   * to blame" * any(row.is_blamed for row in rows),
            2,
            "dim",
        )
    if measurement.effect == "none" and not isinstance(document, Bisection):
        screen.paragraph(measurements.sensitivity(measurement), 2)


def show_slowdowns(screen: Screen, bisection: Bisection) -> None:
    """Print each step of a slowdown with its share."""
    if bisection.slowdowns:
        screen.heading(measurements.slowdowns_title(bisection))
    for share, commit, change in measurements.slowdown_lines(bisection):
        screen.clipped(f"  {share:>4}  {commit}")
        screen.paragraph(change, 8, "dim")
