"""Prints an explanation: a few labelled lines for each kernel."""

from triage.model.explanation import Explanation
from triage.report.terminal.diffs import show_hunks
from triage.report.terminal.screen import Screen
from triage.report.wording import explanations, overview

LABEL_WIDTH = 8
INDENT = " " * (2 + LABEL_WIDTH)


def show_explanation(
    screen: Screen, explanation: Explanation, show_diff: str | None, is_whole_report: bool
) -> None:
    """Print the answer for each kernel. With `show_diff`, the diff of the first pass is printed too."""
    if is_whole_report:
        screen.facts(overview.header_facts(explanation))
    if not is_whole_report or explanation.outcome != "answered":
        screen.verdict(explanation)
    screen.gaps(explanation)
    labels = explanations.labels(explanation)
    for kernel in explanation.kernels:
        screen.heading(explanations.title(kernel, labels[kernel.name]))
        for finding in explanations.findings(kernel, screen.show_all):
            screen.paragraph(finding.text, 2, lead=finding.label.ljust(LABEL_WIDTH))
            if finding.code:
                screen.clipped(f"{INDENT}  {finding.code}", "dim")
            show_hunks(screen, finding.diff, len(INDENT))
            if show_diff is not None:
                show_hunks(screen, finding.pass_diff, len(INDENT), limit=len(finding.pass_diff))
        for label, text in explanations.caveats(kernel):
            screen.paragraph(text, 2, "dim", label.ljust(LABEL_WIDTH))
    screen.space()
    screen.paragraph(explanations.effort(explanation), style="dim")
    if is_whole_report and explanation.output:
        screen.saved("Report: ", explanation.output, "report.html")
