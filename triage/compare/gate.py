"""Decides the exit status that a document calls for."""

import re
from collections.abc import Collection, Sequence

from triage.model.bisection import Bisection
from triage.model.comparison import Comparison
from triage.model.document import Document, Gap
from triage.model.explanation import Explanation
from triage.model.finding import Findings
from triage.model.reduction import Reduction

NOTHING_FLAGGED, FLAGGED, COULD_NOT_TELL = 0, 1, 2


def allow_gaps(document: Document, patterns: Sequence[str]) -> None:
    """Mark the gaps that the user accepts. They stay in the report, which stays incomplete."""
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
        if summary.flagged:
            flags.add("condition")
        if document.measurement and document.measurement.effect != "none":
            flags |= {"change", "regression"} if document.measurement.effect == "worse" else {"change"}
    if isinstance(document, Findings) and any(call.status not in (None, "same") for call in document.calls):
        flags.add("change")
    if isinstance(document, Comparison | Findings) and any(
        f.status in (None, "new") for f in document.findings
    ):
        flags.add("finding")
    return flags


def _compared_nothing(document: Document) -> bool:
    """Return whether this is a comparison in which no kernel was found on both sides."""
    if not isinstance(document, Comparison):
        return False
    return not (document.summary.changed or document.summary.renamed or document.summary.unchanged)


def exit_status(document: Document, fail_on: Collection[str] = ()) -> int:
    """Return the exit status. It is 0 only if nothing is flagged and nothing could have hidden a flag."""
    has_condition = isinstance(document, Comparison) and document.fail_when is not None
    fail_on = {*fail_on, "condition"} if has_condition else set(fail_on or ("change", "finding"))
    hidden = {gap.hides for gap in document.gaps if not gap.allowed}
    if "finding" not in fail_on:
        hidden.discard("findings")
    if "kernels" in hidden or (isinstance(document, Findings) and "findings" in hidden):
        return COULD_NOT_TELL
    if isinstance(document, Explanation | Reduction):
        return {"answered": NOTHING_FLAGGED, "partial": FLAGGED, "none": COULD_NOT_TELL}[document.outcome]
    if isinstance(document, Bisection):
        if document.candidates and not document.culprit:
            return FLAGGED
        return NOTHING_FLAGGED if document.culprit or document.changes else COULD_NOT_TELL
    if _flags(document) & fail_on:
        return FLAGGED
    if not isinstance(document, Comparison):
        return NOTHING_FLAGGED
    # --allow-gap accepts a part that was not checked. It cannot stand in for the whole comparison.
    unearned = not document.complete and _compared_nothing(document)
    return COULD_NOT_TELL if unearned or hidden & {"change", "regression", "findings"} else NOTHING_FLAGGED
