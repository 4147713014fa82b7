"""The parts of a document, whichever kind holds them."""

from triage.model.bisection import Bisection
from triage.model.comparison import Comparison
from triage.model.document import Document, Gap
from triage.model.finding import DroppedResults, Finding, Findings


def comparison_of(document: Document) -> Comparison | None:
    if isinstance(document, Bisection):
        return document.comparison
    return document if isinstance(document, Comparison) else None


def findings_of(document: Document) -> list[Finding]:
    holder = document if isinstance(document, Findings) else comparison_of(document)
    return holder.findings if holder else []


def dropped_results_of(document: Document) -> list[DroppedResults]:
    holder = document if isinstance(document, Findings) else comparison_of(document)
    return holder.nodiscard if holder else []


def gaps_of(document: Document) -> list[Gap]:
    """A bisection's include those of its comparison."""
    comparison = comparison_of(document)
    return list(dict.fromkeys([*document.gaps, *(comparison.gaps if comparison else [])]))
