"""Prints a comparison, with what matters most on the first screen."""

from collections import deque
from collections.abc import Sequence
from pathlib import PurePath

from triage.model.comparison import Comparison
from triage.report import changes, effects, escaping, wording
from triage.report.causes import problems
from triage.report.changes import KernelChange
from triage.report.terminal.findings import show_dropped_results, show_problem
from triage.report.terminal.screen import Screen

REGRESSIONS_SHOWN = 10
SIGNALS_SHOWN = 4
FINDINGS_SHOWN = 8
CHANGES_SHOWN = 10
DIFFS_SHOWN = 2
DIFF_LINES_SHOWN = 16
DIFF_STYLES = {"+": "good", "-": "bad", "@": "hunk"}


def _notes(change: KernelChange) -> list[str]:
    same = [changes.SAME_RESOURCES] if change.has_same_resources else []
    return same + change.notes()


def _kernel(screen: Screen, change: KernelChange, with_targets: bool, said: Sequence[str]) -> None:
    targets = change.targets() if with_targets else ""
    screen.listed(change.label + (f"  [{targets}]" if targets else ""), 2, "bold", hang=2)
    row = change.worst
    screen.listed(effects.timing(row), 6)
    for signal in screen.first(row.signals, SIGNALS_SHOWN, 6):
        style = "bad" if signal.effect == "worse" else "good"
        screen.listed(f"{signal.effect}: {effects.signal_summary(signal)}", 6, style, hang=4)
        if screen.is_new(signal.message):
            screen.paragraph(signal.message, 10, "dim")
    if row.status != "unchanged" and not change.has_same_resources:
        screen.listed(
            change.resource_summary(), 6, "dim" if row.signals else "bad" if change.regressed else ""
        )
    if row.status in ("changed", "added"):
        screen.listed(change.occupancy_note(), 6)
    screen.listed(changes.hot_loop_note(row), 6, "dim")
    screen.listed(change.old_name_note(), 6, "dim", hang=4)
    screen.listed("; ".join(note for note in _notes(change) if note not in said), 6, "dim")


def _shared_notes(kernels: list[KernelChange]) -> list[str]:
    """Return the notes that hold for all of three or more kernels, so that they can be printed once."""
    if len(kernels) < 3:
        return []
    first, *others = map(_notes, kernels)
    return [note for note in first if all(note in notes for notes in others)]


def _kernels(screen: Screen, title: str, kernels: list[KernelChange], limit: int, with_targets: bool) -> None:
    if not kernels:
        return
    screen.heading(title, "bad" if kernels[0].regressed else "")
    whole = screen.show_all or len(kernels) <= limit + 1
    # Kernels with signals or times are never grouped, since each has numbers of its own.
    first = kernels[0].worst
    grouped = (
        not (whole or first.signals or first.is_regression or first.time_share) and first.status == "changed"
    )
    groups = changes.by_edit(kernels) if grouped else [[change] for change in kernels]
    shown = groups if whole else groups[:limit]
    if said := _shared_notes([group[0] for group in shown]):
        screen.listed(f"(each below: {'; '.join(said)})", 2, "dim")
    for group in shown:
        _kernel(screen, group[0], with_targets, said)
        screen.paragraph(changes.rest_of_group(group), 6)
    screen.has_cut |= len(shown) < len(kernels)
    if left := len(kernels) - sum(map(len, shown)):
        screen.more(left)


def _has_several_targets(comparison: Comparison) -> bool:
    """Return whether rows must name their target. A single target is named in the heading only."""
    sides = [target for side in (comparison.old, comparison.new) if side for target in side.targets]
    rows = [target for row in comparison.kernels for target in (row.target, row.old_target) if target]
    return len({*sides, *rows}) > 1


def _outside(screen: Screen, comparison: Comparison) -> None:
    if comparison.outside_kernels:
        screen.heading("Outside kernels")
    for unit in screen.first(comparison.outside_kernels, CHANGES_SHOWN):
        screen.paragraph(f"{unit.name}  [{', '.join(filter(None, [unit.status, unit.target]))}]", 2)


def _findings(screen: Screen, comparison: Comparison) -> None:
    if fresh := wording.new_findings(comparison.findings):
        only_warnings = all(finding.severity == "warning" for finding in fresh)
        screen.heading("New warnings" if only_warnings else "New errors and warnings", "changed")
    for problem in screen.first(problems(fresh), FINDINGS_SHOWN):
        show_problem(screen, problem, excerpt_lines=0 if problem.finding.severity == "warning" else 4)
    if sum(sum(group.files.values()) for group in comparison.nodiscard) > 1:
        show_dropped_results(screen, comparison.nodiscard)
    if counts := wording.other_findings(comparison):
        screen.space()
        screen.paragraph(f"Also: {', '.join(counts)}", style="dim")


def _differences_in_view(lines: list[str], width: int) -> list[str]:
    """Drop the start of a long line and its replacement if they differ only past the edge of the screen."""
    lines = list(lines)
    deleted: deque[int] = deque()
    for index, line in enumerate(lines):
        if line.startswith("-"):
            deleted.append(index)
        elif not line.startswith("+"):
            deleted.clear()
        elif deleted:
            pair = (deleted.popleft(), index)
            start = escaping.shared_start([lines[each][1:] for each in pair])
            if start > width - 20 and max(len(lines[each]) for each in pair) > width - 2:
                for each in pair:
                    lines[each] = f"{lines[each][0]}...{lines[each][start - width // 3 :]}"
    return lines


def _first_diffs(screen: Screen, comparison: Comparison, kernels: list[KernelChange]) -> None:
    edits = changes.by_edit(change for change in kernels if changes.highest_diff(change.worst))
    stages = [(first, changes.highest_diff(first.worst)) for first, *_ in edits[:DIFFS_SHOWN]]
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
        screen.paragraph(
            "All diffs: --format html shows them; -o DIR on compare or diff saves them.", style="dim"
        )
    if not comparison.complete:
        for name, side in (("old", comparison.old), ("new", comparison.new)):
            if side and side.log:
                screen.line(f"Log of the {name} build: {side.log}")


def show_comparison(screen: Screen, comparison: Comparison) -> None:
    """Print the verdict, regressions, new findings and gaps, and then the other changes."""
    screen.show_all |= any(row.status == "unchanged" for row in comparison.kernels)
    screen.facts(wording.header_facts(comparison))
    screen.verdict(comparison)

    kernels = changes.by_kernel(comparison.kernels)
    regressed = [change for change in kernels if change.regressed]
    with_targets = _has_several_targets(comparison)
    _kernels(screen, "Regressions", regressed, REGRESSIONS_SHOWN, with_targets)
    _findings(screen, comparison)
    screen.gaps(comparison)

    def others(status: str) -> list[KernelChange]:
        return [
            change
            for change in kernels
            if change.worst.status == status and not change.worst.signals and not change.regressed
        ]

    improved = [change for change in kernels if change.worst.effect == "better"]
    _kernels(screen, "Better", improved, CHANGES_SHOWN // 2, with_targets)
    title = "Other changed kernels" if regressed or improved else "Changed kernels"
    _kernels(screen, title, others("changed"), CHANGES_SHOWN, with_targets)
    for status in ("added", "removed", "renamed", "unchanged"):
        doubt = ", or hidden by a gap" if status in ("added", "removed") and not comparison.complete else ""
        _kernels(
            screen, f"{status.capitalize()} kernels{doubt}", others(status), CHANGES_SHOWN // 2, with_targets
        )
    _outside(screen, comparison)
    if not comparison.output:
        _first_diffs(screen, comparison, [change for change in kernels if change.worst.status == "changed"])
    differs = wording.kernel_total(comparison) > comparison.summary.unchanged
    _where(screen, comparison, differs or bool(comparison.outside_kernels))
