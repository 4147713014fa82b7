"""Compares the code that is not a kernel and that no kernel reaches, such as exported device functions."""

from collections import Counter

from triage.compare import details, rows
from triage.compare.budget import chosen_for_diffs
from triage.compare.pairing.pairs import pair_kernels
from triage.compare.selection import Selection
from triage.model.comparison import OutsideDiff
from triage.model.document import Gap
from triage.model.errors import Unreadable
from triage.model.kernel import Kernel, Snapshot


def _units_that_may_differ(old: Snapshot, new: Snapshot) -> tuple[list[Kernel], list[Kernel], list[Gap]]:
    """Return each side's functions and data, without those of the modules that are equal on both sides."""
    found: tuple[list[Kernel], list[Kernel]] = (list(old.outside), list(new.outside))
    try:
        quick_hashes = [[module.quick_hash() for module in side.unreached] for side in (old, new)]
        shared = Counter(quick_hashes[0]) & Counter(quick_hashes[1])
    except Unreadable as error:
        return *found, [Gap(str(error), "kernels")]
    gaps = []
    for side, keys, kernels in zip((old, new), quick_hashes, found, strict=True):
        left = shared.copy()
        for module, key in zip(side.unreached, keys, strict=True):
            left[key] -= 1
            try:
                kernels += module.units() if left[key] < 0 else []
            except Unreadable as error:
                gaps.append(Gap(str(error), "kernels"))
    return *found, gaps


def compare_outside(
    old: Snapshot, new: Snapshot, selection: Selection, limit: int | None
) -> tuple[list[OutsideDiff], list[Gap]]:
    """Return the differences outside the kernels, of which at most `limit` get a diff, and any gaps."""
    old_units, new_units, gaps = _units_that_may_differ(old, new)
    selected = [
        pair
        for pair in pair_kernels(old_units, new_units)
        if any(selection.keeps(unit) for unit in (pair.old, pair.new) if unit)
    ]
    gaps += filter(None, map(rows.gap_of, selected))
    pairs = [pair for pair in selected if pair.status != "unchanged"]
    entries = [(rows.row_of(pair, copies), pair) for pair, copies in rows.merge_copies(pairs)]
    chosen = chosen_for_diffs(entries, limit)
    diff_gaps = details.examine(chosen, details.Work(diff=True))
    if len(chosen) < len(entries) and limit != 0:
        gaps.append(
            Gap(
                f"{len(entries) - len(chosen):,} changes outside kernels have no diff; use --diffs all",
                "detail",
            )
        )
    differences = [
        OutsideDiff(
            name=row.name,
            diff=next((stage.diff for stage in reversed(row.stages) if stage.diff), None),
            status=row.status,
            target=row.target,
            origin=row.origin,
        )
        for row, _ in entries
    ]
    return differences, gaps + diff_gaps
