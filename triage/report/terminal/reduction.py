"""Prints a reduction: what fails, the reduced input, and how to run it."""

from triage.model.reduction import Reduction
from triage.report import escaping
from triage.report.terminal.screen import Screen
from triage.report.wording import reductions

LINES_SHOWN = 30


def show_reduction(screen: Screen, reduction: Reduction) -> None:
    """Print the verdict and the facts, and then the start of the reduced input."""
    screen.verdict(reduction)
    screen.facts(reductions.facts(reduction))
    screen.gaps(reduction)
    if standalone := reduction.reproducer:
        screen.heading(f"{reduction.file} ({standalone.stage})")
        for line in screen.first(standalone.code.splitlines(), LINES_SHOWN):
            screen.clipped(f"  {line}")
        screen.space()
        for command in reductions.compile_commands(reduction):
            screen.line(f"  {escaping.shell(command)}", "hunk")
    else:
        screen.command("The job that failed", reduction.failing_command)
    screen.space()
    for sentence in reductions.sentences(reduction):
        screen.paragraph(sentence)
    if reduction.output and reduction.reproducer:
        screen.space()
        screen.saved("Run it:   ", reduction.output, reductions.SCRIPT)
        if reduction.lit_test:
            screen.saved("Lit test: ", reduction.output, reduction.lit_test)
        screen.saved("Report:   ", reduction.output, "report.html")
