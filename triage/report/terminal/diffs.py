"""Prints diffs: those of source files, and those of the kernels' code."""

from collections import deque
from collections.abc import Sequence
from os.path import commonprefix

from triage.model.comparison import Comparison, StageDiff
from triage.model.source_change import FileEdit
from triage.report import escaping
from triage.report.terminal.screen import Screen
from triage.report.wording import changes, source_changes
from triage.report.wording.changes import KernelChange

FILES_SHOWN = 4
COMMITS_SHOWN = 3
SOURCE_LINES_SHOWN = 24
DIFFS_SHOWN = 2
DIFF_LINES_SHOWN = 16
DIFF_STYLES = {"+": "good", "-": "bad", "@": "hunk"}
HIGHEST_STAGE = ""  # --show-diff with no stage


def show_file_edits(screen: Screen, edits: Sequence[FileEdit], more: int, with_commits: bool = True) -> None:
    """Print each edited file with its commits and its hunks.

    `more` counts the files that the report lacks.
    """
    shown = screen.fitting(edits, FILES_SHOWN)
    for index, edit in enumerate(shown):
        if index:
            screen.space()
        screen.line(source_changes.edit_title(edit), "bold", "  ", screen.source(edit.path))
        for line in screen.first(source_changes.edit_commits(edit) if with_commits else [], COMMITS_SHOWN, 4):
            screen.clipped(f"    {line}", "changed")
        show_hunks(screen, edit.diff, 4)
        screen.paragraph(edit.note or "", 4, "dim")
    screen.more(more + len(edits) - len(shown))


def show_hunks(screen: Screen, diff: str | None, indent: int, limit: int = SOURCE_LINES_SHOWN) -> None:
    """Print the first `limit` lines of a diff, if there is one."""
    for line in screen.first(changes.diff_lines(diff) if diff else [], limit, indent):
        screen.line(" " * indent + escaping.cut(line.expandtabs(4), 300), DIFF_STYLES.get(line[:1], ""))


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
            start = len(commonprefix([lines[each][1:] for each in pair]))  # noqa: RUF071
            if start > width - 20 and max(len(lines[each]) for each in pair) > width - 2:
                for each in pair:
                    lines[each] = f"{lines[each][0]}...{lines[each][start - width // 3 :]}"
    return lines


def _outside_diffs(comparison: Comparison) -> list[tuple[str, list[str]]]:
    return [(unit.name, changes.diff_lines(unit.diff)) for unit in comparison.outside_kernels if unit.diff]


def show_first_diffs(screen: Screen, comparison: Comparison, kernels: Sequence[KernelChange]) -> None:
    """Print the start of the first few diffs, for a comparison whose diffs were not saved."""
    edits = changes.by_edit(change for change in kernels if changes.highest_diff(change.worst))
    stages = [(first, changes.highest_diff(first.worst)) for first, *_ in edits[:DIFFS_SHOWN]]
    diffs = [
        (f"{first.label} ({stage.name})", changes.located_lines(stage)) for first, stage in stages if stage
    ]
    for title, lines in (diffs + _outside_diffs(comparison))[:DIFFS_SHOWN]:
        screen.heading(f"Diff of {title}")
        for line in screen.first(_differences_in_view(lines, screen.width), DIFF_LINES_SHOWN):
            screen.clipped(f"  {line}", DIFF_STYLES.get(line[:1], ""))


def _names_of(stage: str) -> tuple[str, str]:
    """Return a stage's name and its stand-in. A code object has only isa, and an assembly file only asm."""
    return stage, {"isa": "asm", "asm": "isa"}.get(stage, stage)


def _diff_at(stages: Sequence[StageDiff], name: str) -> StageDiff | None:
    """Return the stage of this name if it has a diff."""
    for wanted in _names_of(name):
        if found := [stage for stage in stages if stage.diff and wanted in (HIGHEST_STAGE, stage.name)]:
            return found[0]
    return None


def show_whole_diffs(
    screen: Screen, comparison: Comparison, kernels: Sequence[KernelChange], name: str
) -> None:
    """Print every diff of one stage in full, for --show-diff."""
    rows = [(change, row) for change in kernels for row in change.rows if row.status == "changed"]
    diffs = []
    for change, row in rows:
        if stage := _diff_at(changes.shown_stages(row), name):
            title = f"{change.label} ({', '.join(filter(None, [stage.name, changes.target(row)]))})"
            diffs.append((title, changes.located_lines(stage)))
    missing = len(rows) - len(diffs)
    if name == HIGHEST_STAGE:
        diffs += _outside_diffs(comparison)
    for title, lines in diffs:
        screen.heading(f"Diff of {title}")
        for line in lines:
            screen.line(line.expandtabs(4), DIFF_STYLES.get(line[:1], ""))
    if missing:
        others = ", ".join(dict.fromkeys(stage.name for _, row in rows for stage in row.stages if stage.diff))
        where = f" at the stage {name}" if name else ""
        advice = f" There are diffs of {others}." if others and name else ""
        wanted = (
            stage for _, row in rows for stage in row.stages if stage.name in _names_of(name) or not name
        )
        if any(stage.differs and not stage.diff for stage in wanted):
            advice += " --diffs all makes one for every kernel."
        screen.space()
        screen.paragraph(f"{missing:,} of the changed kernels have no diff{where}.{advice}", style="dim")
