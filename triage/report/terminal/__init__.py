"""Renders a document as text for a terminal or a pipe."""

from pathlib import Path
from typing import TextIO

from triage.model.bisection import Bisection
from triage.model.comparison import Comparison, Inventory
from triage.model.document import Document
from triage.model.explanation import Explanation
from triage.model.finding import Findings
from triage.model.reduction import Reduction
from triage.report import contents
from triage.report.terminal.bisection import show_bisection
from triage.report.terminal.comparison import show_comparison
from triage.report.terminal.explanation import show_explanation
from triage.report.terminal.findings import show_findings
from triage.report.terminal.inventory import show_inventory
from triage.report.terminal.reduction import show_reduction
from triage.report.terminal.screen import Screen


def render(
    document: Document, stream: TextIO, show_all: bool, show_diff: str | None, project: Path | None
) -> None:
    """Write the document to the stream.

    With `show_all`, no list is cut short. `show_diff` names the stage whose diffs are printed in full; an
    empty name stands for the highest stage that differs. Links to sources lead into the repository
    around `project`, and there are none without it.
    """
    screen = Screen(
        stream,
        show_all,
        document.output if isinstance(document, Comparison | Bisection | Explanation | Reduction) else None,
        project,
    )
    if isinstance(document, Comparison):
        show_comparison(screen, document, show_diff)
    elif isinstance(document, Inventory):
        show_inventory(screen, document)
    elif isinstance(document, Findings):
        show_findings(screen, document)
    elif isinstance(document, Bisection):
        show_bisection(screen, document, show_diff)
    elif isinstance(document, Reduction):
        show_reduction(screen, document)
    if explanation := contents.explanation_of(document):
        show_explanation(screen, explanation, show_diff, is_whole_report=explanation is document)
    if screen.has_cut:
        screen.paragraph("Lists were cut short; --format json and html hold everything.", style="dim")
    screen.command("Next", document.next_command)
