"""Prints a comparison, with what matters most on the first screen."""

from collections.abc import Sequence
from pathlib import PurePath

from triage.compare.logs.findings import group_nodiscard
from triage.model.comparison import Comparison
from triage.report.causes import problems
from triage.report.terminal.diffs import show_file_edits, show_first_diffs, show_whole_diffs
from triage.report.terminal.findings import show_dropped_results, show_problem
from triage.report.terminal.measurements import show_measurement
from triage.report.terminal.screen import Screen
from triage.report.wording import changes, comparisons, effects, grouping, logs, overview, source_changes
from triage.report.wording.changes import KernelChange

REGRESSIONS_SHOWN = 10
SIGNALS_SHOWN = 4
FINDINGS_SHOWN = 8
CHANGES_SHOWN = 10
TABLE_ROWS = 25


def _notes(change: KernelChange) -> list[str]:
    same = [changes.SAME_RESOURCES] if change.has_same_resources else []
    return same + change.notes()


def _kernel(
    screen: Screen, group: Sequence[KernelChange], with_targets: bool, said: Sequence[str] | None
) -> None:
    """Print the first kernel of a group.

    `said` holds the notes that were printed once for the whole list. It is None below the table, which has
    shown the resources and notes already.
    """
    change, row = group[0], group[0].worst
    targets = change.targets() if with_targets else ""
    screen.listed(change.label + (f"  [{targets}]" if targets else ""), 2, "bold", hang=2)
    screen.listed(effects.timing(row), 6)
    for signal in screen.first(row.signals, SIGNALS_SHOWN, 6):
        screen.signal(signal)
        if screen.is_new(signal.message):
            screen.paragraph(signal.message, 10, "dim")
    if said is not None and row.status != "unchanged" and not change.has_same_resources:
        screen.listed(
            change.resource_summary(), 6, "dim" if row.signals else "bad" if change.regressed else ""
        )
    if row.status in ("changed", "added"):
        screen.listed(change.occupancy_note(), 6)
    screen.listed(changes.hot_loop_note(row), 6, "dim")
    for note in source_changes.suspects(row):
        if note not in (said or ()):
            screen.listed(note, 6, hang=4)
    if said is not None:
        screen.listed(change.old_name_note(), 6, "dim", hang=4)
        screen.listed("; ".join(note for note in _notes(change) if note not in said), 6, "dim")
        screen.listed(grouping.rest_of(group), 6, hang=4)


def _shared_notes(kernels: list[KernelChange]) -> list[str]:
    """Return the notes that hold for all of three or more kernels, so that they can be printed once."""
    if len(kernels) < 3:
        return []
    first, *others = (_notes(change) + source_changes.suspects(change.worst) for change in kernels)
    return [note for note in first if all(note in notes for notes in others)]


def _groups(screen: Screen, kernels: list[KernelChange], limit: int) -> tuple[list[list[KernelChange]], int]:
    """Return the groups of kernels to show, and how many kernels that leaves out."""
    if screen.show_all:
        return [[change] for change in kernels], 0
    shown = list(screen.fitting(grouping.alike(kernels, limit), limit))
    screen.has_cut |= len(shown) < len(kernels)
    return shown, len(kernels) - sum(map(len, shown))


def _kernels(
    screen: Screen,
    title: str,
    kernels: list[KernelChange],
    limit: int,
    with_targets: bool,
    after_table: bool = False,
) -> None:
    if not kernels:
        return
    screen.heading(title, "bad" if kernels[0].regressed else "")
    shown, left = _groups(screen, kernels, limit)
    said = None if after_table else _shared_notes([group[0] for group in shown])
    if said:
        screen.listed(f"(each below: {'; '.join(said)})", 2, "dim")
    for group in shown:
        _kernel(screen, group, with_targets, said)
    screen.more(left)


def _table(screen: Screen, kernels: list[KernelChange], with_targets: bool) -> bool:
    """Print the table of kernels if this is a terminal that is wide enough, and return whether it was."""
    if not screen.is_terminal or not kernels:
        return False
    from triage.report.terminal.table import show_table  # only a terminal pays for importing rich

    shown, left = _groups(screen, kernels, TABLE_ROWS)
    # The kernels with signals are described below the table. The others have only their row.
    plain = [source_changes.suspects(change.worst) for change, *_ in shown if not change.worst.signals]
    shared = [note for note in plain[0] if all(note in notes for notes in plain)] if plain[1:] else []
    if not show_table(screen, shown, with_targets, shared):
        return False
    screen.more(left, 0)
    if shared:
        which = "each" if len(plain) == len(shown) else "each without signals"
        screen.listed(f"({which} above: {'; '.join(shared)})", 0, "dim")
    return True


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
    if fresh := logs.new_findings(comparison.findings):
        only_warnings = all(finding.severity == "warning" for finding in fresh)
        screen.heading("New warnings" if only_warnings else "New errors and warnings", "changed")
    for problem in screen.first(problems(fresh), FINDINGS_SHOWN):
        show_problem(screen, problem, excerpt_lines=0 if problem.finding.severity == "warning" else 4)
    dropped = group_nodiscard(fresh) if not screen.show_all else comparison.nodiscard
    if sum(sum(group.files.values()) for group in dropped) > 1:
        show_dropped_results(screen, dropped)


def _saved_files(screen: Screen, comparison: Comparison, show_diff: str | None) -> None:
    differs = (
        comparisons.kernel_total(comparison) > comparison.summary.unchanged or comparison.outside_kernels
    )
    screen.space()
    if screen.output:
        screen.saved("Report: ", screen.output, "report.html")
        if differs:
            folders = {PurePath(row.files).parts[0] for row in comparison.kernels if row.files}
            screen.saved("Diffs:  ", screen.output, *(folders if len(folders) == 1 else []))
    elif differs and show_diff is None:
        advice = "All diffs: --show-diff prints them; -o DIR on compare or diff saves them."
        screen.paragraph(advice, style="dim")
    if not comparison.complete:
        for name, side in (("old", comparison.old), ("new", comparison.new)):
            if side and side.log:
                screen.saved(f"Log of the {name} build: ", side.log)


def _other_kernels(
    screen: Screen, comparison: Comparison, kernels: list[KernelChange], with_targets: bool
) -> None:
    """Print the kernels that have no signals, by their status."""
    plain = [change for change in kernels if not change.worst.signals and not change.regressed]
    for status in ("changed", "added", "removed", "renamed", "unchanged"):
        doubt = ", or hidden by a gap" if status in ("added", "removed") and not comparison.complete else ""
        is_rest = status == "changed" and len(plain) < len(kernels)
        title = "Other changed kernels" if is_rest else f"{status.capitalize()} kernels{doubt}"
        listed = [change for change in plain if change.worst.status == status]
        _kernels(screen, title, listed, CHANGES_SHOWN // (1 if status == "changed" else 2), with_targets)


def show_comparison(
    screen: Screen, comparison: Comparison, show_diff: str | None, with_source: bool = True
) -> None:
    """Print the verdict, regressions, new findings and gaps, then the other changes and the source edits."""
    screen.show_all |= any(row.status == "unchanged" for row in comparison.kernels)
    screen.facts(overview.header_facts(comparison))
    screen.verdict(comparison)
    show_measurement(screen, comparison)

    kernels = changes.by_kernel(comparison.kernels)
    with_targets = _has_several_targets(comparison)
    has_table = _table(screen, kernels, with_targets)
    screen.paragraph(comparisons.gap_caveat(comparison) if has_table else "", style="changed")
    regressed = [change for change in kernels if change.regressed]
    _kernels(screen, "Regressions", regressed, REGRESSIONS_SHOWN, with_targets, has_table)
    _findings(screen, comparison)
    screen.gaps(comparison)
    improved = [change for change in kernels if change.worst.effect == "better"]
    _kernels(screen, "Better", improved, CHANGES_SHOWN // 2, with_targets, has_table)
    if not has_table:
        _other_kernels(screen, comparison, kernels, with_targets)
    _outside(screen, comparison)
    if with_source and comparison.source_changes:
        screen.heading("Source changes")
        show_file_edits(screen, comparison.source_changes, comparison.more_source_changes)
    changed = [change for change in kernels if change.worst.status == "changed"]
    if show_diff is not None:
        show_whole_diffs(screen, comparison, changed, show_diff)
    elif not screen.output:
        show_first_diffs(screen, comparison, changed)
    if counts := comparisons.other_findings(comparison):
        screen.space()
        screen.paragraph(f"Also: {', '.join(counts)}", style="dim")
    _saved_files(screen, comparison, show_diff)
