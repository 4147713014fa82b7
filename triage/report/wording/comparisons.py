"""Words a comparison as a whole: its two sides, how they were built, and its verdict."""

from collections.abc import Mapping

from triage.model.comparison import Comparison
from triage.model.document import Side
from triage.model.explanation import Explanation
from triage.report.wording import effects, logs, measurements
from triage.text.counting import count, some


def assignments(values: Mapping[str, str], separator: str = ", ") -> str:
    """Join names and values, as in "BLOCK_M=64, num_warps=4"."""
    return separator.join(f"{name}={value}" for name, value in values.items())


def _revision(side: Side) -> str:
    """Describe one side of a comparison by its commit and the name that the user gave it."""
    if not side.commit:
        return side.label
    label = "" if side.commit.startswith(side.label) else f" ({side.label})"
    return f"{side.commit[:12]}{label} {side.subject or ''}".rstrip()


def _build_kind(side: Side) -> str:
    """Describe how a side was built, as in "Release, device code at -O3"."""
    levels = f"device code at {' and '.join(side.optimization)}" if side.optimization else ""
    return ", ".join(filter(None, [side.build_type, levels]))


def side_facts(comparison: Comparison | Explanation) -> list[tuple[str, str]]:
    """Return labelled facts on the two sides and how they were built. What they share is said once."""
    new = comparison.new or Side(label="")
    old = comparison.old or (new if isinstance(comparison, Explanation) else Side(label=""))
    settings = [assignments(each.environment, " ") for each in (old, new)]
    targets = [", ".join(each.targets) for each in (old, new)]
    if not any(targets):
        targets = [", ".join(sorted({row.target for row in comparison.kernels if row.target}))] * 2
    sides = {"old": comparison.old, "new": comparison.new}
    facts = [(name, _revision(side)) for name, side in sides.items() if side]
    compilers = [each.compiler or "" for each in (old, new)]
    builds = [_build_kind(each) for each in (old, new)]
    flags = [" ".join(each.flags) for each in (old, new)]
    labelled = {"compiler": compilers, "build": builds, "flags": flags, "targets": targets, "env": settings}
    for label, (before, after) in labelled.items():
        pairs = [(label, after)] if before == after else [(f"old {label}", before), (f"new {label}", after)]
        facts += [(name, value) for name, value in pairs if value]
    return facts


def facts(comparison: Comparison) -> list[tuple[str, str]]:
    """Return labelled facts on the two sides, on what was left out, and on the profiles."""
    found = side_facts(comparison)
    if comparison.why_all_were_built:
        found.append(("sources", f"all were built, because {comparison.why_all_were_built}"))
    elif comparison.left_out_sources:
        found.append(("sources", f"{comparison.left_out_sources:,} left out as identical on both sides"))
    if edited := some(comparison.host_edits, 3):
        found.append(("host code", f"not compared, so check edits such as a launch's grid size in {edited}"))
    return found + effects.profile_facts(comparison.profiles)


def kernel_total(comparison: Comparison) -> int:
    """Count all the kernels of a comparison, whether or not they are listed."""
    summary = comparison.summary
    return summary.changed + summary.added + summary.removed + summary.renamed + summary.unchanged


def gap_caveat(comparison: Comparison) -> str:
    """Warn that a kernel which only one side has may just be unread on the other, if a gap allows that."""
    is_doubtful = not comparison.complete and (comparison.summary.added or comparison.summary.removed)
    return "A kernel that is listed as added or removed may only be hidden by a gap." if is_doubtful else ""


def _optimization_caveat(comparison: Comparison) -> str:
    """Say so if device code was not optimised, since an edit can then cost nothing that shows."""
    levels = {level for side in (comparison.old, comparison.new) if side for level in side.optimization}
    if "-O0" not in levels:
        return ""
    return f"; {'some ' if len(levels) > 1 else ''}device code is not optimised (-O0)"


def _what_changed(comparison: Comparison) -> str:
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
    parts += logs.finding_counts(logs.with_status(comparison.findings, "new"), "new ")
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


def verdict(comparison: Comparison) -> str:
    """Return the one line that sums up a comparison."""
    measured = f"; {measurements.effect(comparison.measurement)}" if comparison.measurement else ""
    is_unchecked = comparison.complete and any(gap.hides == "findings" for gap in comparison.gaps)
    caveats = _optimization_caveat(comparison) + ("; warnings not fully checked" if is_unchecked else "")
    return _what_changed(comparison) + measured + caveats


def other_findings(comparison: Comparison) -> list[str]:
    """Count the findings that are not new: the fixed, the existing and the ignored.

    The errors of a failed build are left out, since its gap names the first and the rest often follow.
    """
    existing = logs.with_status(comparison.findings, "existing")
    if comparison.new and comparison.new.failed:
        existing = [finding for finding in existing if finding.severity != "error"]
    counts = logs.finding_counts(logs.with_status(comparison.findings, "fixed"), "fixed ")
    counts += logs.finding_counts(existing, "existing ")
    if dropped := sum(finding.category == "nodiscard" for finding in existing):
        counts[-1] += " (nodiscard)" if dropped == len(existing) else f" ({dropped:,} nodiscard)"
    return counts + ([f"{count(comparison.ignored, 'finding')} ignored"] if comparison.ignored else [])
