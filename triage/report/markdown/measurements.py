"""The sections of a Markdown report on what --measure found."""

from triage.model.bisection import Bisection
from triage.model.document import Document
from triage.report.markdown.page import Section, listing
from triage.report.markdown.syntax import prose, row, table_head
from triage.report.wording import measurements


def measured(document: Document) -> list[Section]:
    """Return the change with its interval, the steps of a slowdown, and a table of the samples."""
    if not (measurement := measurements.measurement_of(document)):
        return []
    text = f"**{prose(measurements.summary(measurement))}**: {prose(measurements.caption(measurement))}."
    if measurement.effect == "none" and not isinstance(document, Bisection):
        text += f" {prose(measurements.sensitivity(measurement))}"

    def write(each: measurements.Row) -> str:
        numbers = (each.median, min(each.samples), max(each.samples))
        values = (prose(measurements.value(number, measurement.unit)) for number in numbers)
        return row(prose(f"{each.label} {each.subject}".strip()), *values, str(len(each.samples)))

    head = f"### Measured\n\n{text}\n\n" + table_head("Revision", "Median", "Least", "Most", "Runs")
    sections = listing(head, measurements.rows(document), write, "row")
    if isinstance(document, Bisection):
        head = f"### {measurements.slowdowns_title(document)}\n\n" + table_head("Share", "Commit", "Change")
        sections += listing(
            head, measurements.slowdown_lines(document), lambda line: row(*map(prose, line)), "step"
        )
    return sections
