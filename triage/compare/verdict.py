"""The exit status that a document calls for."""

import re
from collections.abc import Collection, Sequence

from triage.model.bisection import Bisection
from triage.model.comparison import Comparison
from triage.model.document import Document, Gap
from triage.model.finding import Findings

NOTHING_FLAGGED, FLAGGED, COULD_NOT_TELL = 0, 1, 2


def allow_gaps(document: Document, patterns: Sequence[str]) -> None:
    """Marks the gaps that the user accepts. They stay in the report, which stays incomplete."""
    document.gaps = [
        Gap(
            gap.message,
            gap.hides,
            gap.allowed or any(re.search(pattern, gap.message) for pattern in patterns),
        )
        for gap in document.gaps
    ]


def _flags(document: Document) -> set[str]:
    flags = set()
    if isinstance(document, Comparison):
        summary = document.summary
        if summary.changed or summary.added or summary.removed or summary.renamed or document.outside_kernels:
            flags.add("change")
        if summary.regressed:
            flags.add("regression")
    if isinstance(document, Findings) and any(call.status not in (None, "same") for call in document.calls):
        flags.add("change")
    if isinstance(document, Comparison | Findings) and any(
        f.status in (None, "new") for f in document.findings
    ):
        flags.add("finding")
    return flags


def exit_status(document: Document, fail_on: Collection[str] = ()) -> int:
    hidden = {gap.hides for gap in document.gaps if not gap.allowed}
    if "kernels" in hidden or ("findings" in hidden and "finding" in fail_on):
        return COULD_NOT_TELL
    if isinstance(document, Bisection):
        if document.candidates and not document.culprit:
            return FLAGGED
        return NOTHING_FLAGGED if document.culprit or document.changes else COULD_NOT_TELL
    return FLAGGED if _flags(document) & set(fail_on or ("change", "finding")) else NOTHING_FLAGGED
