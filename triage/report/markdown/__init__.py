"""Renders a document as Markdown, for a pull request comment or a job summary."""

from triage.compare.logs.findings import group_nodiscard
from triage.model.bisection import Bisection
from triage.model.comparison import Comparison, Inventory
from triage.model.document import Document
from triage.model.finding import Findings
from triage.model.reduction import Reduction
from triage.report import contents
from triage.report.markdown import sections
from triage.report.markdown.explanation import explanation_sections
from triage.report.markdown.measurements import measured
from triage.report.markdown.page import Section, fit
from triage.report.markdown.reduction import reduction_sections
from triage.report.markdown.syntax import command
from triage.report.wording import changes, comparisons, logs


def _findings(document: Comparison | Findings) -> list[Section]:
    fresh = logs.new_findings(document.findings)
    return [
        *sections.findings("New findings" if any(each.status for each in fresh) else "Findings", fresh),
        *sections.dropped_results(
            group_nodiscard(fresh) if isinstance(document, Comparison) else document.nodiscard
        ),
        *sections.fixed(logs.with_status(document.findings, "fixed")),
    ]


def _comparison(comparison: Comparison, with_source: bool = True) -> list[Section]:
    kernels = changes.by_kernel(comparison.kernels)
    regressed = [change for change in kernels if change.regressed]
    others = [change for change in kernels if not change.regressed]
    counts = comparisons.other_findings(comparison)
    edits = sections.file_edits("Source changes", comparison.source_changes, comparison.more_source_changes)
    return [
        *measured(comparison),
        *sections.kernels("Regressions", regressed),
        *sections.signal_meanings(regressed),
        *_findings(comparison),
        *sections.kernels("Other kernels" if regressed else "Kernels", others),
        *([Section(caveat)] if (caveat := comparisons.gap_caveat(comparison)) else []),
        *sections.outside(comparison),
        *(edits if with_source else []),
        *sections.diffs(kernels),
        *([Section(f"Also: {', '.join(counts)}.")] if counts else []),
    ]


def _bisection(bisection: Bisection) -> list[Section]:
    parts = [*sections.suspects(bisection), *measured(bisection)]
    parts += sections.file_edits("Patch", bisection.patch, bisection.more_patch_files, with_commits=False)
    if bisection.reproduce:
        parts.append(Section(f"### To reproduce\n\n{command(bisection.reproduce)}"))
    parts += sections.steps(bisection)
    if bisection.comparison:
        parts += [
            sections.opening(bisection.comparison, "## Against its parent: {}"),
            *_comparison(bisection.comparison, with_source=not bisection.patch),
        ]
    return parts


def render(document: Document) -> str:
    """Return the report, cut to the size that GitHub accepts."""
    parts = [sections.opening(document), *sections.gaps(contents.gaps_of(document))]
    if explanation := contents.explanation_of(document):
        parts += explanation_sections(explanation)
    if isinstance(document, Comparison):
        parts += _comparison(document)
    elif isinstance(document, Reduction):
        parts += reduction_sections(document)
    elif isinstance(document, Bisection):
        parts += _bisection(document)
    elif isinstance(document, Findings):
        parts += [*_findings(document), *sections.calls(document.calls)]
    elif isinstance(document, Inventory):
        parts += sections.inventory(document)
    if document.next_command:
        parts.append(Section(f"### Next\n\n{command(document.next_command)}"))
    return fit(parts)
