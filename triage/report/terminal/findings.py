"""Findings, dropped results and API calls as text."""

from collections.abc import Sequence

from triage.model.finding import Call, DroppedResults, Finding, Findings
from triage.report import inert, wording
from triage.report.causes import Problem, problems
from triage.report.terminal.screen import Screen
from triage.text.counting import count

FINDINGS_SHOWN = 100
FIXED_SHOWN = 10
FRAMES_SHOWN = 12
CONSEQUENCES_SHOWN = 5
CALLEES_SHOWN = 8
CALLS_SHOWN = 40
CALL_STYLES = {"new": "good", "gone": "bad", "changed": "changed"}


def _show_finding(screen: Screen, finding: Finding, excerpt_lines: int) -> None:
    style = "bad" if finding.severity == "error" else "changed"
    where, kind = wording.location(finding), wording.finding_kind(finding)
    if where:
        screen.line(f"  {inert.cut_middle(where, 300)}", "bold")
    screen.paragraph(f"{kind}: {inert.cut(finding.message, 500)}", 4 if where else 2, style)
    screen.paragraph("; ".join(wording.finding_facts(finding)), 4, "dim")
    for label, value in wording.finding_details(finding):
        screen.paragraph(value, 4, lead=f"{label + ':':<10}")
    if finding.stack:
        for frame in screen.first(finding.stack, FRAMES_SHOWN, 6):
            screen.clipped(f"      {frame}")
    else:
        context = [
            line for line in finding.excerpt.split("\n") if line.strip() and finding.message not in line
        ]
        for line in context[:excerpt_lines]:
            screen.clipped(f"      {line}", "dim")
    if finding.hint:
        screen.paragraph(finding.hint, 4, "hunk", lead="next: ")


def show_problem(screen: Screen, problem: Problem, excerpt_lines: int) -> None:
    """Show a finding in full, and under it a line for each finding that follows from it."""
    if problem.consequences:
        screen.line("  Likely cause:", "bold bad")
    _show_finding(screen, problem.finding, excerpt_lines)
    if problem.consequences:
        screen.line("    which led to:", "dim")
    for finding in screen.first(problem.consequences, CONSEQUENCES_SHOWN, 6):
        where = wording.location(finding)
        text = inert.cut(finding.message, 500 if screen.everything else 200) + (where and f" ({where})")
        screen.paragraph(f"{wording.finding_kind(finding)}: {text}", 6, lead="- ")
        for frame in finding.stack if screen.everything else ():
            screen.clipped(f"          {frame}")


def show_dropped_results(screen: Screen, groups: Sequence[DroppedResults]) -> None:
    if groups:
        screen.heading("Dropped results (nodiscard)")
    for summary, callees in screen.first(wording.dropped_by_type(groups), CALLEES_SHOWN):
        screen.paragraph(summary, 2)
        for group in screen.first(callees, CALLEES_SHOWN, 4):
            screen.paragraph(wording.dropped_callee(group), 4, lead="- ")


def _calls(screen: Screen, calls: Sequence[Call]) -> None:
    same = [call for call in calls if call.status == "same" and call.old_count in (None, call.count)]
    shown = (
        calls
        if screen.everything
        else [c for c in calls if c.status != "same" or c.old_count not in (None, c.count)]
    )
    screen.heading("Library calls")
    for call in screen.first(shown, CALLS_SHOWN):
        status = f"  [{call.status}]" if call.status else ""
        title = f"{call.library} {call.function}{status}"
        screen.paragraph(
            title, 2, CALL_STYLES.get(call.status or "", ""), f"{wording.call_count(call):>7} x "
        )
        screen.paragraph(wording.call_arguments(call), 12, "dim")
    if same and not screen.everything:
        screen.line(f"  {count(len(same), 'distinct call')} as in the baseline", "dim")


def show_findings(screen: Screen, document: Findings) -> None:
    screen.verdict(document)
    fresh = wording.with_status(document.findings, "new", None)
    if any(finding.status for finding in fresh):
        screen.heading("New")
    for problem in screen.first(problems(fresh), FINDINGS_SHOWN):
        screen.space()
        show_problem(screen, problem, excerpt_lines=6 if problem.finding.category == "other" else 4)
    for status in ("fixed", "existing") if screen.everything else ("fixed",):
        if others := wording.with_status(document.findings, status):
            screen.heading(status.capitalize())
        for finding in screen.first(others, FIXED_SHOWN):
            screen.clipped(f"  {wording.brief_finding(finding)}")
    show_dropped_results(screen, document.nodiscard)
    if document.calls:
        _calls(screen, document.calls)
    screen.gaps(document)
