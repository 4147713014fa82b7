"""Words what was found in logs: findings, ignored [[nodiscard]] results and library calls."""

from collections import Counter
from collections.abc import Iterable, Sequence

from triage.model.finding import Call, DroppedResults, Finding, Findings
from triage.model.groups import by_key
from triage.report.causes import problems
from triage.text.counting import count, some


def finding_kind(finding: Finding) -> str:
    """Return "crash", "failed test", "error" or "warning"."""
    return {"crash": "crash", "test": "failed test"}.get(finding.category, finding.severity)


def finding_counts(findings: Iterable[Finding], adjective: str = "") -> list[str]:
    """Count the findings by kind, as in "1 crash", "2 warnings"."""
    kinds = Counter(map(finding_kind, findings))
    order = ("crash", "failed test", "error", "warning")
    return [count(kinds[kind], adjective + kind) for kind in order if kinds[kind]]


def with_status(findings: Iterable[Finding], *statuses: str | None) -> list[Finding]:
    """Return the findings with one of the statuses.

    Each cause is followed by its consequences; warnings come last.
    """
    groups = problems(finding for finding in findings if finding.status in statuses)
    groups.sort(key=lambda group: group.finding.severity == "warning" and not group.consequences)
    return [finding for group in groups for finding in (group.finding, *group.consequences)]


def new_findings(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings that the baseline lacks, which are all of them when there is no baseline."""
    return with_status(findings, "new", None)


def brief_finding(finding: Finding) -> str:
    """Return the place and the message, for a list with one line for each finding."""
    return ": ".join(filter(None, [location(finding), finding.message]))


def finding_details(finding: Finding) -> list[tuple[str, str]]:
    """Return labelled facts that must not be missed: the failed pass and kernel, and a check's two sides."""
    details = {
        "pass": finding.failed_pass,
        "kernel": finding.kernel,
        "source": finding.source if finding.category == "crash" else None,
        "expected": finding.expected,
        "actual": finding.actual,
    }
    return [(label, value) for label, value in details.items() if value]


def location(finding: Finding) -> str:
    """Return a finding's "file:line", or as much of it as is known."""
    return f"{finding.file}:{finding.line}" if finding.file and finding.line else finding.file or ""


def finding_facts(finding: Finding) -> list[str]:
    """Return the minor facts about a finding, such as its flag, its targets and how often it was printed."""
    facts = [
        finding.producer if finding.category in ("crash", "test") else finding.category,
        finding.flag or "",
    ]
    if finding.callee:
        facts.append(f"dropped call: {finding.callee}")
    if finding.count > 1:
        facts.append(f"printed {finding.count:,} times")
    if finding.targets:
        facts.append(some(finding.targets, 4))
    if finding.ranks:
        facts.append(("rank " if len(finding.ranks) == 1 else "ranks ") + some(finding.ranks, 4))
    if finding.log and finding.log_line and not finding.file:
        facts.append(f"{finding.log}:{finding.log_line}")
    return [fact for fact in facts if fact]


def dropped_by_type(groups: Sequence[DroppedResults]) -> list[tuple[str, list[DroppedResults]]]:
    """Group ignored results by type, most frequent first, with titles such as "hipError_t: 41 in 9 files"."""
    ordered = sorted(groups, key=lambda group: -sum(group.files.values()))
    types = []
    for name, callees in by_key(ordered, lambda group: group.dropped_type or "other types").items():
        files = sum((Counter(group.files) for group in callees), Counter[str]())
        types.append((files.total(), f"{name}: {files.total():,} in {count(len(files), 'file')}", callees))
    return [(title, callees) for _, title, callees in sorted(types, key=lambda each: -each[0])]


def dropped_callee(group: DroppedResults) -> str:
    """Say how often, and in which files, one function's result was ignored."""
    files = sorted(group.files.items(), key=lambda item: -item[1])
    where = some([f"{file} ({times})" for file, times in files], 6)
    return f"{group.callee or 'unnamed call'}: {sum(group.files.values()):,} in {where}"


def call_arguments(call: Call) -> str:
    """Describe a library call's arguments, with the old value of each that changed."""
    former = call.old_arguments
    shown = [f"{k}={former[k]} -> {v}" if k in former else f"{k}={v}" for k, v in call.arguments.items()]
    return ", ".join(shown + [f"{k}={v} -> (none)" for k, v in former.items() if k not in call.arguments])


def call_count(call: Call) -> str:
    """Say how often a library call was made, with the old count if that changed."""
    moved = call.old_count is not None and call.old_count != call.count
    return f"{call.old_count:,} -> {call.count:,}" if moved else f"{call.count:,}"


def verdict(document: Findings) -> str:
    """Return the one line that sums up the findings of a log."""
    statuses = Counter(finding.status for finding in document.findings)
    parts = finding_counts(with_status(document.findings, None))
    parts += finding_counts(with_status(document.findings, "new"), "new ")
    if not parts:
        none = "No new findings" if statuses["fixed"] or statuses["existing"] else "No findings"
        unread = any(gap.hides != "detail" for gap in document.gaps)
        parts = [f"{none} in what could be checked" if unread else none]
    parts += [f"{statuses[status]:,} {status}" for status in ("fixed", "existing") if statuses[status]]
    if differing := sum(call.status in ("new", "gone", "changed") for call in document.calls):
        parts.append(f"{count(differing, 'call')} {'differs' if differing == 1 else 'differ'}")
    if document.ignored:
        parts.append(f"{document.ignored:,} ignored")
    return ("" if document.complete else "Incomplete: ") + ", ".join(parts)
