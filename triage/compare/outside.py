"""Differences in code that is no kernel, and that no kernel reaches."""

from collections import Counter

from triage.compare import details, pairing, rows
from triage.compare.selection import Selection
from triage.model.comparison import OutsideDiff
from triage.model.document import Gap
from triage.model.errors import Unreadable
from triage.model.kernel import Kernel, Snapshot


def units(old: Snapshot, new: Snapshot) -> tuple[list[Kernel], list[Kernel], list[Gap]]:
    """Each side's units, less those of the modules that both sides have."""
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
    old_units, new_units, gaps = units(old, new)
    selected = [
        pair
        for pair in pairing.pair(old_units, new_units)
        if any(selection.keeps(unit) for unit in (pair.old, pair.new) if unit)
    ]
    gaps += filter(None, map(rows.gap_of, selected))
    pairs = [pair for pair in selected if pair.status != "unchanged"]
    entries = [(rows.row_of(pair, copies), pair) for pair, copies in rows.merged(pairs)]
    chosen = details.affordable(entries, limit)
    diff_gaps = details.add_diffs(chosen)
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
