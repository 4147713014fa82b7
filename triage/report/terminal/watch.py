"""Prints one try of `triage watch`."""

from triage.model.comparison import Comparison
from triage.model.watch import Round
from triage.report.short_names import ShortNames
from triage.report.terminal.inventory import show_table
from triage.report.terminal.screen import Screen
from triage.report.wording import changes, effects, overview

DIAGNOSTIC_LINES = 30
KERNELS_SHOWN = 8


def show_round(screen: Screen, result: Round) -> None:
    """Print the compiler's diagnostics, the kernels' resources, and how they changed."""
    screen.heading(
        f"Try {result.number}" + ("" if result.compiled else " did not compile"),
        "" if result.compiled else "bad",
    )
    screen.paragraph(result.origin_of_flags if result.number == 1 else "", style="dim")
    for line in screen.first(result.diagnostics.splitlines(), DIAGNOSTIC_LINES, 0):
        screen.line(line.expandtabs(4))
    if listed := result.kernels:
        changed = {
            row.symbol for each in (result.against_last, result.against_start) if each for row in each.kernels
        }
        rows = sorted(listed.kernels, key=lambda row: row.symbol not in changed)
        shown = screen.fitting(rows, KERNELS_SHOWN)
        if shown:
            show_table(screen, shown)
        if len(shown) < len(rows):
            screen.line(f"... and {len(rows) - len(shown):,} more; choose with --kernel", "dim")
        names = ShortNames(row.name for row in listed.kernels)
        for row in shown:
            if (row.symbol in changed or len(rows) == 1) and (headroom := effects.headroom_of(row.resources)):
                screen.listed(f"{names[row.name]}: {headroom}", 0, hang=2)
        screen.gaps(listed)
    for title, comparison in (("the last try", result.against_last), ("the start", result.against_start)):
        if comparison:
            _changes(screen, title, comparison)
    screen.space()
    screen.line(f"Done in {result.seconds:.1f} s. Watching for a save; Ctrl-C ends this.", "dim")


def _changes(screen: Screen, title: str, comparison: Comparison) -> None:
    screen.heading(f"Against {title}: {overview.verdict(comparison)}", overview.verdict_style(comparison))
    for change in screen.first(changes.by_kernel(comparison.kernels), KERNELS_SHOWN):
        row = change.worst
        screen.listed(
            change.label + ("" if row.status == "changed" else f"  [{row.status}]"), 2, "bold", hang=2
        )
        for signal in row.signals:
            screen.signal(signal)
        screen.listed(change.resource_summary(), 6)
        screen.listed(changes.hot_loop_note(row), 6)
    # The list of kernels has shown the gaps of this try, and diffs are never shown here.
    for gap in comparison.gaps:
        screen.paragraph(gap.message if gap.hides == "regression" else "", 2, "dim")
