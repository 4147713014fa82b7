"""Prints the kernels that differ as one aligned table.

A pipe gets sentences instead, which suit grep and logs.
"""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from triage.model.comparison import KernelRow
from triage.report import escaping
from triage.report.terminal.screen import Screen
from triage.report.terminal.styles import style_of
from triage.report.terminal.wrapping import wrap_code
from triage.report.wording import changes, effects, grouping, source_changes
from triage.report.wording.changes import KernelChange

HEADINGS = {
    "occupancy": "occupancy",
    "vgpr": "VGPRs",
    "vgpr_spills": "spills",
    "scratch": "scratch",
    "lds": "LDS",
}
ALWAYS_SHOWN = ("occupancy", "vgpr")
EFFECT_STYLES = {"worse": "bold bad", "mixed": "bold changed", "better": "good", "neutral": "dim"}
NARROWEST_NAME = 28
GAP = 2


def _cell(row: KernelRow, field: str) -> tuple[str, str]:
    """Return a resource's old and new number, and a style that says in which direction it moved."""
    old, new = (getattr(side, field, None) for side in (row.old, row.new))
    if old is None or new is None or old == new:
        return ("" if old is None and new is None else str(old if new is None else new)), "dim"
    is_worse = new < old if field == "occupancy" else new > old
    # More VGPRs or LDS cost nothing until occupancy falls.
    return f"{old} -> {new}", "" if field in ("vgpr", "lds") else "bad" if is_worse else "good"


def _columns(rows: Sequence[KernelRow], with_targets: bool) -> dict[str, list[tuple[str, str]]]:
    words: list[str] = [row.effect or row.status if row.status == "changed" else row.status for row in rows]
    columns = {"effect": [(word, EFFECT_STYLES.get(word, "")) for word in words]}
    if with_targets:
        columns["target"] = [(escaping.line(changes.target(row)), "") for row in rows]
    if any(row.time_share for row in rows):
        columns["time"] = [(effects.percent(row.time_share or 0), "") for row in rows]
    for field, heading in HEADINGS.items():
        cells = [_cell(row, field) for row in rows]
        if any("->" in text or (text and field in ALWAYS_SHOWN) for text, _ in cells):
            columns[heading] = cells
    return columns


def _name(screen: Screen, group: Sequence[KernelChange], width: int, shared: Sequence[str]) -> Text:
    """Return the kernel's name, linked to its diffs, above the notes on it."""
    change = group[0]
    files = change.worst.files
    link = style_of("", screen.existing(screen.output, files) if screen.output and files else None)
    targets = f"on {change.targets()}" if len(change.rows) > 1 else ""
    suspects = [] if change.worst.signals else source_changes.suspects(change.worst)
    facts = [targets, change.old_name_note(), *change.notes(), *suspects, grouping.rest_of(group)]
    notes = "; ".join(fact for fact in facts if fact and fact not in shared)
    lines = [Text(line, link) for line in wrap_code(screen.encodable(change.label), width, 0, 2)]
    lines += [Text(line, "dim") for line in wrap_code(screen.encodable(notes), width, 2, 0)]
    return Text("\n").join(lines)


def _heading(word: str) -> Text:
    """Make only the word bold, so that the spaces after it can be trimmed."""
    return Text.assemble((word, "bold"))


def show_table(
    screen: Screen, groups: Sequence[Sequence[KernelChange]], with_targets: bool, shared: Sequence[str]
) -> bool:
    """Print a row for each group of kernels, without the `shared` notes, which the caller prints once.

    Return False, and print nothing, if the terminal is too narrow.
    """
    columns = _columns([group[0].worst for group in groups], with_targets)
    used = sum(
        max(len(heading), *(len(text) for text, _ in cells)) + GAP for heading, cells in columns.items()
    )
    if screen.width - used < NARROWEST_NAME:
        return False
    table = Table(box=None, padding=(0, GAP, 0, 0), pad_edge=False, header_style="")
    for heading in columns:
        is_word = heading in ("effect", "target")
        table.add_column(_heading(heading), justify="left" if is_word else "right", no_wrap=True)
    table.add_column(_heading("kernel"), overflow="fold")
    for group, *cells in zip(groups, *columns.values(), strict=True):
        numbers = (Text(text, style_of(style)) for text, style in cells)
        table.add_row(*numbers, _name(screen, group, screen.width - used, shared))
    colours = "standard" if screen.colour else None
    console = Console(width=screen.width, force_terminal=True, color_system=colours)  # type: ignore[arg-type]
    with console.capture() as capture:
        console.print(table)
    screen.space()
    screen.drawn(capture.get())
    return True
