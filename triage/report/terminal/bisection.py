"""The end of a bisection: the path, the culprit, what it did, and how to see that again."""

from pathlib import PurePath

import msgspec

from triage.model.bisection import Bisection
from triage.report import inert, wording
from triage.report.names import ShortNames
from triage.report.terminal.comparison import show_comparison
from triage.report.terminal.screen import Screen

KERNELS_SHOWN = 10
STEP_STYLES = {"good": "good", "bad": "bad", "skip": "changed"}


def _steps(screen: Screen, bisection: Bisection) -> None:
    if bisection.steps:
        screen.heading("Steps")
    for step in bisection.steps:
        where = f"{step.path}: " if step.path else ""
        screen.clipped(
            f"  {step.verdict:<4}  {where}{wording.commit(step.commit, step.subject)}",
            STEP_STYLES[step.verdict],
        )
        screen.paragraph(inert.cut(wording.step_note(step), 300), 8, "dim")


def _changes(screen: Screen, bisection: Bisection) -> None:
    short = ShortNames(kernel for change in bisection.changes for kernel in change.kernels)
    for change in bisection.changes:
        screen.heading(wording.commit(change.commit, change.subject))
        if others := [commit[:12] for commit in change.candidates if commit != change.commit]:
            screen.paragraph(f"or {', '.join(others)}, which had to be skipped", 2, "changed")
        for kernel in screen.first(change.kernels, KERNELS_SHOWN):
            screen.paragraph(short[kernel], 2)


def show_bisection(screen: Screen, bisection: Bisection) -> None:
    screen.facts(wording.subject(bisection))
    _steps(screen, bisection)
    screen.verdict(bisection)
    if not bisection.culprit:
        for commit in bisection.candidates:
            screen.clipped(f"  {wording.commit(commit, bisection.subjects.get(commit))}")
    if bisection.submodule:
        screen.paragraph(wording.inside(bisection.submodule), style="bold bad")
    _changes(screen, bisection)
    screen.gaps(bisection)
    if comparison := bisection.comparison:
        screen.heading("Against its parent")
        show_comparison(
            screen, msgspec.structs.replace(comparison, output=bisection.output or comparison.output)
        )
    elif bisection.output:
        screen.space()
        screen.line(f"Report: {PurePath(bisection.output, 'report.html')}")
    if bisection.reproduce:
        screen.heading("To reproduce")
        screen.line(f"  {inert.shell(bisection.reproduce)}")
