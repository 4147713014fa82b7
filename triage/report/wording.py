"""The sentences that every format shares, so that they all say the same."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import get_args

from triage.model.bisection import Bisection, Change, Step, Submodule
from triage.model.comparison import Comparison, Inventory
from triage.model.document import Document, Gap, Hides, Side
from triage.model.explanation import Explanation
from triage.model.finding import Call, DroppedResults, Finding, Findings
from triage.model.reduction import Reduction
from triage.report import effects, explanations, measurements, reductions
from triage.report.causes import problems
from triage.text.counting import count, some

GAP_LABELS = {hides: f"hides {hides}" for hides in get_args(Hides)} | {
    "change": "may hide a change",
    "regression": "may hide a regression",
}


def assignments(values: Mapping[str, str], separator: str = ", ") -> str:
    """Join names and values, as in "BLOCK_M=64, num_warps=4"."""
    return separator.join(f"{name}={value}" for name, value in values.items())


def commit(full: str, subject: str | None = None) -> str:
    """Return a commit's short hash and its subject."""
    return f"{full[:12]} {subject or ''}".rstrip()


def side(side: Side) -> str:
    """Describe one side of a comparison by its commit and the name that the user gave it."""
    if not side.commit:
        return side.label
    label = "" if side.commit.startswith(side.label) else f" ({side.label})"
    return f"{side.commit[:12]}{label} {side.subject or ''}".rstrip()


def _build_kind(side: Side) -> str:
    """Describe how a side was built, as in "Release, device code at -O3"."""
    levels = f"device code at {' and '.join(side.optimization)}" if side.optimization else ""
    return ", ".join(filter(None, [side.build_type, levels]))


def _optimization_caveat(comparison: Comparison) -> str:
    """Say so if device code was not optimised, since an edit can then cost nothing that shows."""
    levels = {level for side in (comparison.old, comparison.new) if side for level in side.optimization}
    if "-O0" not in levels:
        return ""
    return f"; {'some ' if len(levels) > 1 else ''}device code is not optimised (-O0)"


def toolchains(comparison: Comparison | Explanation) -> list[tuple[str, str]]:
    """Return labelled facts on how the sides were built: each once if they agree, and otherwise for
    each side.
    """
    new = comparison.new or Side(label="")
    old = comparison.old or (new if isinstance(comparison, Explanation) else Side(label=""))
    settings = [assignments(each.environment, " ") for each in (old, new)]
    targets = [", ".join(each.targets) for each in (old, new)]
    if not any(targets):
        targets = [", ".join(sorted({row.target for row in comparison.kernels if row.target}))] * 2
    facts = []
    compilers = [each.compiler or "" for each in (old, new)]
    builds = [_build_kind(each) for each in (old, new)]
    flags = [" ".join(each.flags) for each in (old, new)]
    labelled = {"compiler": compilers, "build": builds, "flags": flags, "targets": targets, "env": settings}
    for label, (before, after) in labelled.items():
        pairs = [(label, after)] if before == after else [(f"old {label}", before), (f"new {label}", after)]
        facts += [(name, value) for name, value in pairs if value]
    return facts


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
    """Group ignored results by their type, most frequent first, under titles such as "hipError_t:
    41 in 9 files".
    """
    types: dict[str, list[DroppedResults]] = {}
    for group in sorted(groups, key=lambda group: -sum(group.files.values())):
        types.setdefault(group.dropped_type or "other types", []).append(group)
    totals = {
        name: sum((Counter(group.files) for group in each), Counter[str]()) for name, each in types.items()
    }
    order = sorted(types, key=lambda name: -totals[name].total())
    return [
        (f"{name}: {totals[name].total():,} in {count(len(totals[name]), 'file')}", types[name])
        for name in order
    ]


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


def step_verdict(step: Step, fix: bool) -> str:
    """Return the word for a bisection step's result. In a search for a fix it is "broken" or "fixed"."""
    return {"good": "broken", "bad": "fixed"}.get(step.verdict, step.verdict) if fix else step.verdict


def step_style(step: Step, fix: bool) -> str:
    """Return how to colour a step: "good", "bad" or "skip".

    In a search for a fix, "bad" commits are the fixed ones.
    """
    return {"good": "bad", "bad": "good"}.get(step.verdict, step.verdict) if fix else step.verdict


def other_candidates(change: Change) -> list[str]:
    """Return the short hashes of the skipped commits that could have made the change instead."""
    return [commit(other) for other in change.candidates if other != change.commit]


def step_note(step: Step) -> str:
    """Say why a bisection step got its verdict, and whether it came from the cache."""
    runs = ", ".join(
        f"{times} {outcome}" for outcome, times in step.runs.items() if sum(step.runs.values()) > 1
    )
    return "; ".join(filter(None, [step.reason, runs and f"runs: {runs}", "cached" if step.cached else ""]))


def kernel_total(comparison: Comparison) -> int:
    """Count all the kernels of a comparison, whether or not they are listed."""
    summary = comparison.summary
    return summary.changed + summary.added + summary.removed + summary.renamed + summary.unchanged


def _comparison_verdict(comparison: Comparison) -> str:
    summary, total = comparison.summary, kernel_total(comparison)
    others = {name: getattr(summary, name) for name in ("regressed", "added", "removed", "renamed")}
    judged = effects.effect_counts(comparison) if summary.changed else ""
    if judged:
        del others["regressed"]
    parts = [f"{number:,} {name}" for name, number in others.items() if number]
    if summary.flagged:
        parts.append(f"{summary.flagged:,} flagged by --fail-when")
    if comparison.outside_kernels:
        parts.append(f"{count(len(comparison.outside_kernels), 'change')} outside kernels")
    parts += finding_counts(with_status(comparison.findings, "new"), "new ")
    compared_so_far = comparison.kernels and any(
        side and side.failed for side in (comparison.old, comparison.new)
    )
    if not comparison.complete and not (
        summary.changed or summary.renamed or summary.unchanged or compared_so_far
    ):
        return "; ".join(["Could not tell: no kernels could be compared", *parts])
    if summary.changed or parts:
        if total and (summary.changed or comparison.complete):
            parts.insert(
                0, f"{summary.changed:,} of {count(total, 'kernel')} changed" + (judged and f" ({judged})")
            )
        return ", ".join(parts) if comparison.complete else f"Incomplete: {', '.join(parts)}"
    if comparison.complete and comparison.left_out_sources:
        compared = f" in {count(total, 'kernel')}" if total else ""
        identical = count(comparison.left_out_sources, "identical source")
        return f"No changes{compared}; {identical} left out (device code only)"
    if comparison.complete and total:
        return f"No changes in {count(total, 'kernel')} (device code only)"
    if comparison.complete and comparison.unread_formats:
        return "No changes: the GPU code, which triage does not read, has the same bytes"
    if total and not any(gap.hides == "kernels" for gap in comparison.gaps):
        return f"Could not tell: what was compared of {count(total, 'kernel')} is the same, but see the gaps"
    if total:
        return f"Could not tell: only {count(total, 'kernel')} could be compared"
    return "Could not tell: no kernels could be compared"


def _findings_verdict(document: Findings) -> str:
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


def _inventory_verdict(inventory: Inventory) -> str:
    rows = inventory.kernels
    kernels = len(rows) or sum(total.kernels for total in next(iter(inventory.totals.values()), []))
    targets = sorted({row.target for row in rows if row.target})
    where = f" for {targets[0] if len(targets) == 1 else count(len(targets), 'target')}" if targets else ""
    return ("" if inventory.complete else "Incomplete: ") + count(kernels, "kernel") + where


def _bisection_verdict(bisection: Bisection) -> str:
    if bisection.changes:
        kernels = {kernel for change in bisection.changes for kernel in change.kernels}
        return f"{count(len(bisection.changes), 'commit')} changed {count(len(kernels), 'kernel')}"
    if bisection.culprit:
        several = f" (the largest of {len(bisection.slowdowns)} steps)" * (len(bisection.slowdowns) > 1)
        title = "Fixed by" if bisection.fix else "Culprit"
        return f"{title}{several}: {commit(bisection.culprit, bisection.subject)}"
    if bisection.doubt == "noise":
        return f"Not confirmed: fresh runs blame none of the {count(len(bisection.candidates), 'candidate')}"
    if bisection.candidates:
        return (
            f"The {'fix' if bisection.fix else 'culprit'} is one of "
            f"{count(len(bisection.candidates), 'commit')}; skipped commits hide which"
        )
    return "Could not search" if bisection.gaps or not bisection.complete else "No culprit was found"


def verdict(document: Document) -> str:
    """Return the one line that sums up a document."""
    if isinstance(document, Comparison):
        unchecked = document.complete and any(gap.hides == "findings" for gap in document.gaps)
        caveats = _optimization_caveat(document) + ("; warnings not fully checked" if unchecked else "")
        measured = f"; {measurements.effect(document.measurement)}" if document.measurement else ""
        return _comparison_verdict(document) + measured + caveats
    if isinstance(document, Findings):
        return _findings_verdict(document)
    if isinstance(document, Inventory):
        return _inventory_verdict(document)
    if isinstance(document, Explanation):
        return explanations.verdict(document)
    if isinstance(document, Reduction):
        return reductions.verdict(document)
    assert isinstance(document, Bisection)
    return _bisection_verdict(document)


def verdict_style(document: Document) -> str:
    """Return how to colour the verdict: "bad", "changed" or "good"."""
    if not document.complete or isinstance(document, Bisection):
        return "bad"
    if isinstance(document, Explanation | Reduction):
        return {"answered": "good", "partial": "changed", "none": "bad"}[document.outcome]
    if isinstance(document, Inventory):
        return "good"
    assert isinstance(document, Comparison | Findings)
    fresh = new_findings(document.findings)
    if any(finding.severity == "error" for finding in fresh):
        return "bad"
    if isinstance(document, Comparison):
        if document.summary.regressed or (document.measurement and document.measurement.effect == "worse"):
            return "bad"
        if document.outside_kernels or kernel_total(document) > document.summary.unchanged:
            return "changed"
    return "changed" if fresh or any(gap.hides == "findings" for gap in document.gaps) else "good"


def gap_lines(gaps: Iterable[Gap]) -> list[tuple[str, str]]:
    """Return what each gap hides, and its message. The gravest gaps come first."""
    gaps = sorted(gaps, key=lambda gap: get_args(Hides).index(gap.hides))
    return [(GAP_LABELS[gap.hides] + (", allowed" if gap.allowed else ""), gap.message) for gap in gaps]


def _left_out(comparison: Comparison) -> list[tuple[str, str]]:
    if comparison.why_all_were_built:
        return [("sources", f"all were built, because {comparison.why_all_were_built}")]
    number = comparison.left_out_sources
    return [("sources", f"{number:,} left out as identical on both sides")] if number else []


def _host_edits(comparison: Comparison) -> list[tuple[str, str]]:
    if not comparison.host_edits:
        return []
    edited = some(comparison.host_edits, 3)
    return [("host code", f"not compared, so check edits such as a launch's grid size in {edited}")]


def header_facts(document: Document) -> list[tuple[str, str]]:
    """Return labelled facts about what was examined, for the top of a report."""
    if isinstance(document, Reduction):
        return reductions.facts(document)
    if isinstance(document, Comparison | Explanation):
        sides = [(name, side(each)) for name, each in (("old", document.old), ("new", document.new)) if each]
        if isinstance(document, Explanation):
            return sides + toolchains(document)
        return (
            sides
            + toolchains(document)
            + _left_out(document)
            + _host_edits(document)
            + effects.profile_facts(document.profiles)
        )
    if isinstance(document, Bisection):
        old, new = ("broken", "fixed") if document.fix else ("good", "bad")
        facts = {"question": document.question, old: document.good, new: document.bad}
    elif isinstance(document, Findings):
        facts = {"logs": some(document.logs, 3)}
    else:
        assert isinstance(document, Inventory)
        facts = {"paths": some(document.paths, 3), **dict(effects.profile_facts(document.profiles))}
    return [(label, value) for label, value in facts.items() if value]


def submodule_result(submodule: Submodule) -> str:
    """Say which commit inside a submodule is the culprit."""
    if submodule.culprit:
        deeper = f". {submodule_result(submodule.submodule)}" if submodule.submodule else ""
        return f"Inside {submodule.path}: {commit(submodule.culprit, submodule.subject)}{deeper}"
    candidates = ", ".join(map(commit, submodule.candidates))
    return f"Inside {submodule.path}: " + (f"one of {candidates}" if candidates else "not found")


def changes_of(parent: Bisection | Change) -> list[Change]:
    """List the commits that `--each` found, each followed by those inside the submodules that it moved."""
    changes = parent.changes if isinstance(parent, Bisection) else parent.inside
    return [each for change in changes for each in (change, *changes_of(change))]


def commit_with_path(entry: Step | Change) -> str:
    """Return a commit's short hash and subject, after the path of its submodule if it is in one."""
    return (f"{entry.path}: " if entry.path else "") + commit(entry.commit, entry.subject)


def other_findings(comparison: Comparison) -> list[str]:
    """Count the findings that are not new: the fixed, the existing and the ignored.

    The errors of a failed build are left out, since its gap names the first, and the rest often follow from
    that.
    """
    existing = with_status(comparison.findings, "existing")
    if comparison.new and comparison.new.failed:
        existing = [finding for finding in existing if finding.severity != "error"]
    counts = finding_counts(with_status(comparison.findings, "fixed"), "fixed ")
    counts += finding_counts(existing, "existing ")
    if dropped := sum(finding.category == "nodiscard" for finding in existing):
        counts[-1] += " (nodiscard)" if dropped == len(existing) else f" ({dropped:,} nodiscard)"
    return counts + ([f"{count(comparison.ignored, 'finding')} ignored"] if comparison.ignored else [])
