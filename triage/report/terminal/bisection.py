"""Prints a bisection: its steps, the culprit, what that changed, and how to reproduce it."""

from triage.model.bisection import Bisection
from triage.report import escaping
from triage.report.short_names import ShortNames
from triage.report.terminal.comparison import show_comparison
from triage.report.terminal.diffs import show_file_edits
from triage.report.terminal.measurements import show_measurement, show_slowdowns
from triage.report.terminal.screen import Screen
from triage.report.wording import bisections, overview

KERNELS_SHOWN = 10
CANDIDATES_SHOWN = 40
STEP_STYLES = {"good": "good", "bad": "bad", "skip": "changed"}


def _steps(screen: Screen, bisection: Bisection) -> None:
    if bisection.steps:
        screen.heading("Steps")
    width = len("broken" if bisection.fix else "good")
    for step in bisection.steps:
        verdict = bisections.step_verdict(step, bisection.fix)
        style = STEP_STYLES[bisections.step_style(step, bisection.fix)]
        screen.clipped(f"  {verdict:<{width}}  {bisections.commit_with_path(step)}", style)
        if screen.is_new(note := bisections.step_note(step)) or step.verdict == "skip":
            screen.paragraph(escaping.cut(note, 300), width + 4, "dim")


def _changes(screen: Screen, bisection: Bisection) -> None:
    changes = bisections.changes_of(bisection)
    short = ShortNames(kernel for change in changes for kernel in change.kernels)
    for change in changes:
        screen.heading(bisections.commit_with_path(change))
        if others := bisections.other_candidates(change):
            screen.paragraph(f"or {', '.join(others)}: skipped commits hide which", 2, "changed")
        for kernel in screen.first(change.kernels, KERNELS_SHOWN):
            screen.paragraph(short[kernel], 2)


def show_bisection(screen: Screen, bisection: Bisection, show_diff: str | None) -> None:
    """Print a bisection, followed by the comparison of its culprit with the parent."""
    screen.facts(overview.header_facts(bisection))
    _steps(screen, bisection)
    show_measurement(screen, bisection)
    screen.verdict(bisection)
    if not bisection.culprit and not bisection.changes:
        for commit in screen.first(bisection.candidates, CANDIDATES_SHOWN):
            screen.clipped(f"  {bisections.commit(commit, bisection.subjects.get(commit))}")
    if bisection.submodule:
        screen.paragraph(bisections.submodule_result(bisection.submodule), style="bold bad")
        if bisection.submodule.output:
            screen.saved("What that commit did: ", bisection.submodule.output, "report.html")
    for note in bisection.notes:
        screen.paragraph(note, 2)
    show_slowdowns(screen, bisection)
    if bisection.slowdowns or bisection.notes:
        screen.space()
    show_file_edits(screen, bisection.patch, bisection.more_patch_files, with_commits=False)
    _changes(screen, bisection)
    if bisection.steps and not (bisection.culprit or bisection.candidates or bisection.changes):
        for gap in bisection.gaps:  # the reason, which is no list of things unchecked
            screen.paragraph(gap.message, 2)
    else:
        screen.gaps(bisection)
    if comparison := bisection.comparison:
        screen.heading("Against its parent")
        show_comparison(screen, comparison, show_diff, with_source=not bisection.patch)
    elif bisection.output:
        screen.space()
        screen.saved("Report: ", bisection.output, "report.html")
    screen.command("To reproduce", bisection.reproduce)
