"""Adds a report to the zip. It is redacted field by field, and then rendered from what is left."""

from typing import TypeVar

from msgspec import structs

from triage.attach.packing.archive import Archive
from triage.attach.packing.source_text import holds_ir
from triage.model.bisection import Bisection
from triage.model.document import Document, Gap
from triage.model.reduction import Reduction
from triage.redaction import documents
from triage.redaction.redactor import Redactor
from triage.report import contents
from triage.report.formats import pieces
from triage.report.wording import explanations
from triage.text.counting import some

D = TypeVar("D", bound=Document)


def redacted(redactor: Redactor, document: D) -> D:
    """Return a redacted copy of the document that no longer points into the user's output folder."""
    copy: D = documents.redacted(redactor, document, every_row=True)
    if isinstance(copy, Bisection):
        copy.output = None
        if copy.submodule:
            copy.submodule.output = None
    if explanation := contents.explanation_of(copy):
        explanation.output = None
    if comparison := contents.comparison_of(copy):
        comparison.output, comparison.next_command = None, []
        for row in comparison.kernels:
            row.files = row.reproducer = None  # reproducers get files of their own
        for side in filter(None, [comparison.old, comparison.new]):
            side.failed_compile = side.failed_compile and structs.replace(
                side.failed_compile, cached_input=None
            )
    if isinstance(copy, Reduction):
        copy.output, copy.next_command = None, []
    return copy


def _halve(document: Document) -> bool:
    """Drop the later half of the longest list, whose worst entries come first.

    Return False if all are empty.
    """
    holder = contents.comparison_of(document) or document
    lists = [getattr(holder, name, []) for name in ("kernels", "outside_kernels", "findings", "calls")]
    longest = max(lists, key=len)
    if not longest:
        return False
    del longest[len(longest) // 2 :]
    document.add_gaps([Gap("the lists of this report were cut to fit in an attachment", "detail")])
    return True


def source_note(document: Document) -> str:
    """Say which of the user's source and IR is in the report, since they may not want to publish that."""
    paths = list(dict.fromkeys(edit.path for edit in contents.file_edits_of(document) if edit.diff))
    explanation = contents.explanation_of(document)
    quoted = explanations.quoted_files(explanation) if explanation else []
    parts = [f"the edits to {some(paths, 5)}"] if paths else []
    parts += [f"lines of {some(quoted, 5)}"] if quoted else []
    parts += [f"{document.file}"] if isinstance(document, Reduction) and document.reproducer else []
    parts += ["IR of kernels"] if holds_ir(document) else []
    return f"holds source text: {' and '.join(parts)}" if parts else ""


def add_report(archive: Archive, stem: str, document: Document) -> None:
    """Add the document as JSON and HTML, with its lists cut until the JSON fits."""
    note = source_note(document)
    while not archive.add(f"{stem}.json", b"".join(pieces(document, "json")), note, archive.room // 3):
        note = "; ".join(
            filter(None, [source_note(document), "cut: only the first of its kernels or findings"])
        )
        if not _halve(document):
            archive.leave_out(f"{stem}.json", "it is too large")
            return
    advice = "; `triage report --format html` makes it from the zip"
    page = b"".join(pieces(document, "html"))
    archive.add_or_leave_out(f"{stem}.html", page, archive.room // 4, note, advice)
