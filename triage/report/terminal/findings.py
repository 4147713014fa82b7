"""Prints findings, dropped results and library calls."""

from collections.abc import Sequence

from triage.model.finding import Call, DroppedResults, Finding, Findings
from triage.report import escaping
from triage.report.causes import Problem, problems
from triage.report.terminal.screen import Screen
from triage.report.wording import logs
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
    where, kind = logs.location(finding), logs.finding_kind(finding)
    if where:
        link = screen.logged_source(finding.file or "")
        screen.line(escaping.cut_middle(where, 300), "bold", "  ", link)
    screen.paragraph(f"{kind}: {escaping.cut(finding.message, 500)}", 4 if where else 2, style)
    screen.paragraph("; ".join(logs.finding_facts(finding)), 4, "dim")
    for label, value in logs.finding_details(finding):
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
        where = logs.location(finding)
        text = escaping.cut(finding.message, 500 if screen.show_all else 200) + (where and f" ({where})")
        screen.paragraph(f"{logs.finding_kind(finding)}: {text}", 6, lead="- ")
        for frame in finding.stack if screen.show_all else ():
            screen.clipped(f"          {frame}")


def show_dropped_results(screen: Screen, groups: Sequence[DroppedResults]) -> None:
    """Print the ignored [[nodiscard]] results by type and by function."""
    if groups:
        screen.heading("Dropped results (nodiscard)")
    for summary, callees in screen.first(logs.dropped_by_type(groups), CALLEES_SHOWN):
        screen.paragraph(summary, 2)
        for group in screen.first(callees, CALLEES_SHOWN, 4):
            screen.paragraph(logs.dropped_callee(group), 4, lead="- ")


def _calls(screen: Screen, calls: Sequence[Call]) -> None:
    differing = [call for call in calls if call.status != "same" or call.old_count not in (None, call.count)]
    shown = calls if screen.show_all else differing
    screen.heading("Library calls")
    for call in screen.first(shown, CALLS_SHOWN):
        title = f"{call.library} {call.function}" + (f"  [{call.status}]" if call.status else "")
        style = CALL_STYLES.get(call.status or "", "")
        screen.paragraph(title, 2, style, lead=f"{logs.call_count(call):>7} x ")
        screen.paragraph(logs.call_arguments(call), 12, "dim")
    if hidden := len(calls) - len(shown):
        screen.line(f"  {count(hidden, 'distinct call')} as in the baseline", "dim")


def show_findings(screen: Screen, document: Findings) -> None:
    """Print the report of `triage log`."""
    screen.verdict(document)
    fresh = logs.new_findings(document.findings)
    if any(finding.status for finding in fresh):
        screen.heading("New")
    for problem in screen.first(problems(fresh), FINDINGS_SHOWN):
        screen.space()
        show_problem(screen, problem, excerpt_lines=6 if problem.finding.category == "other" else 4)
    for status in ("fixed", "existing") if screen.show_all else ("fixed",):
        if others := logs.with_status(document.findings, status):
            screen.heading(status.capitalize())
        for finding in screen.first(others, FIXED_SHOWN):
            screen.clipped(f"  {logs.brief_finding(finding)}")
    show_dropped_results(screen, document.nodiscard)
    if document.calls:
        _calls(screen, document.calls)
    screen.gaps(document)
