"""Finds the parts of a document, whichever kind of document it is."""

from triage.model.bisection import Bisection
from triage.model.comparison import Comparison
from triage.model.document import Document, Gap
from triage.model.explanation import Explanation
from triage.model.finding import Finding, Findings
from triage.model.source_change import FileEdit


def comparison_of(document: Document) -> Comparison | None:
    """Return the document if it is a comparison, or a bisection's comparison of culprit and parent."""
    if isinstance(document, Bisection):
        return document.comparison
    return document if isinstance(document, Comparison) else None


def explanation_of(document: Document) -> Explanation | None:
    """Return the document if it is an explanation, or a bisection's explanation of its culprit."""
    if isinstance(document, Bisection):
        return document.explanation
    return document if isinstance(document, Explanation) else None


def findings_of(document: Document) -> list[Finding]:
    """Return the document's findings."""
    holder = document if isinstance(document, Findings) else comparison_of(document)
    return holder.findings if holder else []


def gaps_of(document: Document) -> list[Gap]:
    """Return the document's gaps. Those of a bisection include those of its comparison."""
    comparison = comparison_of(document)
    return list(dict.fromkeys([*document.gaps, *(comparison.gaps if comparison else [])]))


def file_edits_of(document: Document) -> list[FileEdit]:
    """Return every source edit that the document holds."""
    comparison = comparison_of(document)
    patch = document.patch if isinstance(document, Bisection) else []
    return [*patch, *(comparison.source_changes if comparison else [])]
