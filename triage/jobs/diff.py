"""`triage diff`: compares two sides that are already built."""

from pathlib import Path

from msgspec import structs

from triage.compare.snapshots import Options, compare
from triage.model.comparison import Comparison
from triage.model.document import Gap, Side
from triage.model.kernel import Snapshot
from triage.report.kernel_files import KernelFiles


def diff_sides(old: Snapshot, new: Snapshot, options: Options, folder: Path | None = None) -> Comparison:
    """Compare two sides, and save the diffs in `folder`.

    For two saved builds, also find the edits that neither build read.
    """
    if _is_one_build(old.side, new.side):
        # What the flags hide on one side they hide on the other, so none of it can be new.
        shared = {gap for gap in old.gaps if gap.hides == "findings" and gap in new.gaps}
        for side in (old, new):
            side.gaps = [Gap(gap.message, "detail") if gap in shared else gap for gap in side.gaps]
    comparison = compare(old, new, options, KernelFiles(folder) if folder else None)
    if old.coverage and new.coverage and not old.failed and not new.failed:
        from triage.jobs.builds.edits import (
            add_uncovered_edits,  # it loads the driver, which plain files never need
        )

        add_uncovered_edits(comparison, old.coverage, new.coverage)
    return comparison


def _is_one_build(old: Side | None, new: Side | None) -> bool:
    """Return whether both sides are one commit, built with the same commands, variables and compiler."""
    if not old or not new or not old.commit or "WORKTREE" in (old.label, new.label):
        return False
    return structs.replace(old, label=new.label) == new
