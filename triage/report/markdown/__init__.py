"""Renders a document as Markdown, for a pull request comment or a job summary."""

from triage.model.bisection import Bisection
from triage.model.comparison import Comparison, Inventory
from triage.model.document import Document
from triage.model.finding import Findings
from triage.report import changes, contents, wording
from triage.report.markdown import sections
from triage.report.markdown.page import Section, fit
from triage.report.markdown.syntax import command


def _findings(document: Comparison | Findings) -> list[Section]:
    fresh = wording.new_findings(document.findings)
    return [
        *sections.findings("New findings" if any(each.status for each in fresh) else "Findings", fresh),
        *sections.dropped_results(document.nodiscard),
        *sections.fixed(wording.with_status(document.findings, "fixed")),
    ]


def _comparison(comparison: Comparison) -> list[Section]:
    kernels = changes.by_kernel(comparison.kernels)
    regressed = [change for change in kernels if change.regressed]
    others = [change for change in kernels if not change.regressed]
    counts = wording.other_findings(comparison)
    return [
        *sections.kernels("Regressions", regressed),
        *sections.signal_meanings(regressed),
        *_findings(comparison),
        *([Section(f"Also: {', '.join(counts)}.")] if counts else []),
        *sections.kernels("Other kernels" if regressed else "Kernels", others),
        *sections.outside(comparison),
        *sections.diffs(kernels),
    ]


def _bisection(bisection: Bisection) -> list[Section]:
    parts = sections.suspects(bisection)
    if bisection.reproduce:
        parts.append(Section(f"### To reproduce\n\n{command(bisection.reproduce)}"))
    parts += sections.steps(bisection)
    if bisection.comparison:
        parts += [
            sections.opening(bisection.comparison, "## Against its parent: {}"),
            *_comparison(bisection.comparison),
        ]
    return parts


def render(document: Document) -> str:
    """Return the report, cut to the size that GitHub accepts."""
    parts = [sections.opening(document), *sections.gaps(contents.gaps_of(document))]
    if isinstance(document, Comparison):
        parts += _comparison(document)
    elif isinstance(document, Bisection):
        parts += _bisection(document)
    elif isinstance(document, Findings):
        parts += [*_findings(document), *sections.calls(document.calls)]
    elif isinstance(document, Inventory):
        parts += sections.inventory(document)
    return fit(parts)
