"""Words the top of any kind of report: its verdict, the facts about what was examined, and its gaps."""

from collections.abc import Iterable
from typing import get_args

from triage.model.bisection import Bisection
from triage.model.comparison import Comparison, Inventory
from triage.model.document import Document, Gap, Hides
from triage.model.explanation import Explanation
from triage.model.finding import Findings
from triage.model.reduction import Reduction
from triage.report.wording import bisections, comparisons, effects, explanations, logs, reductions
from triage.text.counting import count, some

GAP_LABELS = {hides: f"hides {hides}" for hides in get_args(Hides)} | {
    "change": "may hide a change",
    "regression": "may hide a regression",
}


def _inventory_verdict(inventory: Inventory) -> str:
    rows = inventory.kernels
    kernels = len(rows) or sum(total.kernels for total in next(iter(inventory.totals.values()), []))
    targets = sorted({row.target for row in rows if row.target})
    where = f" for {targets[0] if len(targets) == 1 else count(len(targets), 'target')}" if targets else ""
    return ("" if inventory.complete else "Incomplete: ") + count(kernels, "kernel") + where


def verdict(document: Document) -> str:
    """Return the one line that sums up a document."""
    if isinstance(document, Comparison):
        return comparisons.verdict(document)
    if isinstance(document, Findings):
        return logs.verdict(document)
    if isinstance(document, Inventory):
        return _inventory_verdict(document)
    if isinstance(document, Explanation):
        return explanations.verdict(document)
    if isinstance(document, Reduction):
        return reductions.verdict(document)
    assert isinstance(document, Bisection)
    return bisections.verdict(document)


def verdict_style(document: Document) -> str:
    """Return how to colour the verdict: "bad", "changed" or "good"."""
    if not document.complete or isinstance(document, Bisection):
        return "bad"
    if isinstance(document, Explanation | Reduction):
        return {"answered": "good", "partial": "changed", "none": "bad"}[document.outcome]
    if isinstance(document, Inventory):
        return "good"
    assert isinstance(document, Comparison | Findings)
    fresh = logs.new_findings(document.findings)
    if any(finding.severity == "error" for finding in fresh):
        return "bad"
    if isinstance(document, Comparison):
        if document.summary.regressed or (document.measurement and document.measurement.effect == "worse"):
            return "bad"
        if document.outside_kernels or comparisons.kernel_total(document) > document.summary.unchanged:
            return "changed"
    return "changed" if fresh or any(gap.hides == "findings" for gap in document.gaps) else "good"


def header_facts(document: Document) -> list[tuple[str, str]]:
    """Return labelled facts about what was examined, for the top of a report."""
    if isinstance(document, Reduction):
        return reductions.facts(document)
    if isinstance(document, Explanation):
        return comparisons.side_facts(document)
    if isinstance(document, Comparison):
        return comparisons.facts(document)
    if isinstance(document, Bisection):
        old, new = ("broken", "fixed") if document.fix else ("good", "bad")
        facts = {"question": document.question, old: document.good, new: document.bad}
    elif isinstance(document, Findings):
        facts = {"logs": some(document.logs, 3)}
    else:
        assert isinstance(document, Inventory)
        facts = {"paths": some(document.paths, 3), **dict(effects.profile_facts(document.profiles))}
    return [(label, value) for label, value in facts.items() if value]


def gap_lines(gaps: Iterable[Gap]) -> list[tuple[str, str]]:
    """Return what each gap hides, and its message. The gravest gaps come first."""
    gaps = sorted(gaps, key=lambda gap: get_args(Hides).index(gap.hides))
    return [(GAP_LABELS[gap.hides] + (", allowed" if gap.allowed else ""), gap.message) for gap in gaps]
