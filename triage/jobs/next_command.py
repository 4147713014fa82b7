"""Chooses the command that is worth running after a comparison."""

import re
from collections.abc import Sequence

from triage.jobs.builds.definitions import plain_name
from triage.model.comparison import Comparison, KernelRow
from triage.model.document import Side


def kernel_argument(row: KernelRow, rows: Sequence[KernelRow]) -> str:
    """Return a short value for --kernel that selects this kernel, and no other one that differs."""
    name = plain_name(row.name)
    others = (other for other in rows if other.symbol != row.symbol)
    is_shared = any(name in other.name or name in other.symbol for other in others)
    return re.escape(row.symbol) if is_shared else name


def _revision(side: Side) -> str:
    return side.label if side.label == "WORKTREE" or not side.commit else side.commit[:12]


def after_compare(
    comparison: Comparison,
    build_arguments: Sequence[str],
    side_arguments: Sequence[str],
    measure_arguments: Sequence[str] = (),
) -> list[str]:
    """Return what to run after `triage compare`. The arguments are its options that shape the builds."""
    old, new = comparison.old, comparison.new
    assert old and new
    revisions = [_revision(old), _revision(new)]
    can_bisect = "WORKTREE" not in revisions and old.commit != new.commit and not side_arguments
    if new.failed and not old.failed and can_bisect:
        return ["triage", "bisect", *revisions, "--build-failure", *build_arguments]
    if comparison.measurement and comparison.measurement.effect == "worse" and can_bisect:
        return ["triage", "bisect", *revisions, *measure_arguments, *build_arguments]
    if kernel := worst_kernel(comparison):
        return ["triage", "why", *dict.fromkeys(revisions), *kernel, *side_arguments, *build_arguments]
    return []


def worst_kernel(comparison: Comparison) -> list[str]:
    """Return the arguments that select the worst of the changed kernels, or none if no kernel changed."""
    changed = [row for row in comparison.kernels if row.status == "changed"]
    worst = next((row for row in changed if row.is_regression), next(iter(changed), None))
    return ["--kernel", kernel_argument(worst, comparison.kernels)] if worst else []


def after_diff(comparison: Comparison, arguments: Sequence[str]) -> list[str]:
    """Return the command that prints the diffs. `arguments` repeat the comparison, if it was not saved."""
    changed = [row for row in comparison.kernels if row.status == "changed"]
    if not any(stage.diff for row in changed for stage in row.stages):
        return []
    if comparison.output:
        return ["triage", "report", comparison.output, "--show-diff"]
    return [*arguments, "--kernel", kernel_argument(changed[0], comparison.kernels), "--show-diff"]
