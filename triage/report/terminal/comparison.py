"""The first screen of a comparison."""

from collections import deque
from pathlib import PurePath

from triage.model.comparison import Comparison
from triage.report import changes, inert, wording
from triage.report.changes import Change
from triage.report.terminal.findings import show_dropped_results, show_finding
from triage.report.terminal.screen import Screen

REGRESSIONS_SHOWN = 10
FINDINGS_SHOWN = 8
CHANGES_SHOWN = 10
DIFFS_SHOWN = 2
DIFF_LINES_SHOWN = 16
DIFF_STYLES = {"+": "good", "-": "bad", "@": "hunk"}


def _kernel(screen: Screen, change: Change, indent: int = 2) -> None:
    targets = change.targets()
    screen.paragraph(change.label + (f"  [{targets}]" if targets else ""), indent, "bold")
    if change.worst.status != "unchanged":
        screen.paragraph(change.numbers(), indent + 4, "bad" if change.regressed else "")
    screen.paragraph("; ".join(change.notes()), indent + 4, "dim")


def _kernels(screen: Screen, title: str, kernels: list[Change], limit: int, style: str = "") -> None:
    if kernels:
        screen.heading(title, style)
    for change in screen.first(kernels, limit):
        _kernel(screen, change)


def _other_changes(screen: Screen, title: str, kernels: list[Change]) -> None:
    if screen.everything or len(kernels) <= CHANGES_SHOWN:
        _kernels(screen, title, kernels, CHANGES_SHOWN)
        return
    screen.heading(title)
    groups = changes.by_edit(kernels)
    for first, *rest in groups[:CHANGES_SHOWN]:
        _kernel(screen, first)
        if rest:
            screen.paragraph(f"and {wording.count(len(rest), 'more kernel')} that changed alike", 6)
            screen.has_cut = True
    if left := sum(map(len, groups[CHANGES_SHOWN:])):
        screen.more(left)


def _outside(screen: Screen, comparison: Comparison) -> None:
    if comparison.outside_kernels:
        screen.heading("Outside kernels")
    for unit in screen.first(comparison.outside_kernels, CHANGES_SHOWN):
        screen.paragraph(f"{unit.name}  [{', '.join(filter(None, [unit.status, unit.target]))}]", 2)


def _findings(screen: Screen, comparison: Comparison) -> None:
    if fresh := wording.with_status(comparison.findings, "new", None):
        only_warnings = all(finding.severity == "warning" for finding in fresh)
        screen.heading("New warnings" if only_warnings else "New errors and warnings", "changed")
    for finding in screen.first(fresh, FINDINGS_SHOWN):
        show_finding(screen, finding, excerpt_lines=0 if finding.severity == "warning" else 4)
    if sum(sum(group.files.values()) for group in comparison.nodiscard) > 1:
        show_dropped_results(screen, comparison.nodiscard)
    if counts := wording.other_findings(comparison):
        screen.space()
        screen.paragraph(f"Also: {', '.join(counts)}", style="dim")


def _differences_in_view(lines: list[str], width: int) -> list[str]:
    """Where a long line and its replacement differ only past the screen's edge, they lose their start."""
    lines = list(lines)
    deleted: deque[int] = deque()
    for index, line in enumerate(lines):
        if line.startswith("-"):
            deleted.append(index)
        elif not line.startswith("+"):
            deleted.clear()
        elif deleted:
            pair = (deleted.popleft(), index)
            start = inert.shared_start([lines[each][1:] for each in pair])
            if start > width - 20 and max(len(lines[each]) for each in pair) > width - 2:
                for each in pair:
                    lines[each] = f"{lines[each][0]}...{lines[each][start - width // 3 :]}"
    return lines


def _first_diffs(screen: Screen, comparison: Comparison, kernels: list[Change]) -> None:
    edits = changes.by_edit(change for change in kernels if changes.telling_diff(change.worst))
    stages = [(first, changes.telling_diff(first.worst)) for first, *_ in edits[:DIFFS_SHOWN]]
    diffs = [(f"{first.label} ({stage.name})", stage.diff or "") for first, stage in stages if stage]
    diffs += [(unit.name, unit.diff) for unit in comparison.outside_kernels if unit.diff]
    for title, diff in diffs[:DIFFS_SHOWN]:
        screen.heading(f"Diff of {title}")
        for line in screen.first(
            _differences_in_view(changes.diff_lines(diff), screen.width), DIFF_LINES_SHOWN
        ):
            screen.clipped(f"  {line}", DIFF_STYLES.get(line[:1], ""))


def _where(screen: Screen, comparison: Comparison, differs: bool) -> None:
    screen.space()
    if comparison.output:
        screen.line(f"Report: {PurePath(comparison.output, 'report.html')}")
        if differs:
            folders = {PurePath(row.files).parts[0] for row in comparison.kernels if row.files}
            screen.line(f"Diffs:  {PurePath(comparison.output, *(folders if len(folders) == 1 else []))}")
    elif differs:
        screen.paragraph("All diffs: add -o DIR to save them, with an HTML report.", style="dim")
    if not comparison.complete:
        for name, side in (("old", comparison.old), ("new", comparison.new)):
            if side and side.log:
                screen.line(f"Log of the {name} build: {side.log}")


def show_comparison(screen: Screen, comparison: Comparison) -> None:
    screen.everything |= any(row.status == "unchanged" for row in comparison.kernels)
    screen.facts(wording.subject(comparison))
    screen.verdict(comparison)

    kernels = changes.by_kernel(comparison.kernels)
    regressed = [change for change in kernels if change.regressed]
    _kernels(screen, "Regressions", regressed, REGRESSIONS_SHOWN, "bad")
    _findings(screen, comparison)
    screen.gaps(comparison)

    def others(status: str) -> list[Change]:
        return [change for change in kernels if change.worst.status == status and not change.regressed]

    _other_changes(screen, "Other changed kernels" if regressed else "Changed kernels", others("changed"))
    for status in ("added", "removed", "renamed", "unchanged"):
        _kernels(screen, f"{status.capitalize()} kernels", others(status), CHANGES_SHOWN // 2)
    _outside(screen, comparison)
    if not comparison.output:
        _first_diffs(screen, comparison, [change for change in kernels if change.worst.status == "changed"])
    differs = wording.kernel_total(comparison) > comparison.summary.unchanged
    _where(screen, comparison, differs or bool(comparison.outside_kernels))
