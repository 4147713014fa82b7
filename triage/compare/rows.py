"""Turns pairs of kernels into the rows of a report, before any diff is made."""

from collections.abc import Hashable, Iterable

from triage.compare.equality import differs, shared_stages
from triage.compare.first_pass import early_end
from triage.compare.pairing.pairs import Pair
from triage.model.comparison import KernelRow, StageDiff
from triage.model.document import Gap
from triage.model.errors import Unreadable
from triage.model.kernel import COUNTS, Kernel, Resources, Stage


def _result_key(pair: Pair) -> Hashable:
    """Return a key that is equal for copies of a kernel that may share a row."""
    sides = [kernel for kernel in (pair.old, pair.new) if kernel]
    if pair.status == "unchanged":
        return pair.status, pair.latest.resources
    try:
        code = tuple(stage.fingerprint() for kernel in sides for stage in kernel.stages[-1:])
    except Unreadable:
        return id(pair)
    return pair.status, code, tuple((kernel.symbol, kernel.resources) for kernel in sides)


def merge_copies(pairs: Iterable[Pair]) -> list[tuple[Pair, int]]:
    """Return one pair for each distinct result, with its number of copies."""
    by_kernel: dict[Hashable, list[Pair]] = {}
    for pair in pairs:
        kernel = pair.latest
        by_kernel.setdefault((kernel.symbol, kernel.target, kernel.scope, kernel.variant), []).append(pair)
    results = []
    for copies in by_kernel.values():
        if len(copies) == 1:
            results.append((copies[0], 1))
            continue
        by_result: dict[Hashable, list[Pair]] = {}
        for pair in copies:
            by_result.setdefault(_result_key(pair), []).append(pair)
        # The copy with the most stages explains the most.
        results += [
            (max(same, key=lambda pair: len(stage_pairs(pair))), len(same)) for same in by_result.values()
        ]
    return results


def stage_pairs(pair: Pair) -> list[tuple[Stage | None, Stage | None]]:
    """Return the old and the new code at each stage, in the order of the row's stages."""
    if pair.old and pair.new:
        return list(shared_stages(pair.old, pair.new))
    return [(stage, None) if pair.old else (None, stage) for stage in pair.latest.stages]


def _absence(pair: Pair) -> Gap | None:
    for kernel, other, which in ((pair.old, pair.new, "old"), (pair.new, pair.old, "new")):
        assert kernel and other
        for stage in other.stages:
            if stage.name in kernel.absent_from:
                cause = (
                    f"the {stage.name} file beside {kernel.origin} lacks kernels that the other side's has"
                )
                return Gap(f"{which}: {cause}; it is truncated or stale", "kernels")
    return None


def _blind_spot(old: Kernel, new: Kernel) -> Gap | None:
    """Return what could still differ between two kernels whose lowest shared stage is equal."""
    if old.stages[-1].name == new.stages[-1].name:
        omission = new.stages[-1].omission() or old.stages[-1].omission()
        return Gap(f"{new.origin}: {omission}", "change") if omission else None
    # Their lowest stages differ, so at least one side has code that the verdict did not look at.
    deciding = shared_stages(old, new)[-1][0].name
    which, lacking, other = ("new", new, old) if old.stages[-1].name != deciding else ("old", old, new)
    cause = f"the {other.stages[-1].name} code that the other side has is missing or truncated"
    return Gap(f"{which}: {lacking.origin}: {cause}; dump the same stages on both sides", "change")


def gap_of(pair: Pair) -> Gap | None:
    """Return why a pair's verdict is not to be trusted, if it is not."""
    if pair.problem:
        return Gap(pair.problem, "kernels")
    if not pair.old or not pair.new:
        return None
    early = early_end(pair.old, pair.new)
    if pair.status != "changed":
        absence = _absence(pair) if pair.old.absent_from or pair.new.absent_from else None
        return absence or (Gap(early, "change") if early else _blind_spot(pair.old, pair.new))
    if not shared_stages(pair.old, pair.new):
        old, new = (
            " and ".join(stage.name for stage in side.stages) or "no code" for side in (pair.old, pair.new)
        )
        return Gap(
            f"some kernels cannot be compared: the old side has {old}, and the new side {new}", "kernels"
        )
    return Gap(early, "detail") if early else None


def _differs(old: Stage, new: Stage) -> bool:
    try:
        return differs(old, new)
    except Unreadable:
        return True


def _resource_edit(old: Resources, new: Resources) -> str:
    """Describe how the resources changed. Rows that get no diff are grouped by this."""
    if old == new:
        return "resources:"
    changes = ((field, getattr(old, field), getattr(new, field)) for field in COUNTS)
    return "resources:" + ",".join(
        f"{field}{b - a:+}" for field, a, b in changes if None not in (a, b) and a != b
    )


def _note_old_identity(row: KernelRow, old: Kernel, new: Kernel) -> None:
    if old.symbol != new.symbol:
        row.old_symbol = old.symbol
        row.old_name = old.name if old.name != new.name or row.status == "renamed" else None
    if old.target != new.target:
        row.old_target = old.target
    if old.variant != new.variant:
        row.old_variant = dict(old.variant)


def row_of(pair: Pair, copies: int) -> KernelRow:
    """Return the row for a pair of kernels."""
    old, new, kernel = pair.old, pair.new, pair.latest
    row = KernelRow(
        name=kernel.name, symbol=kernel.symbol, target=kernel.target, origin=kernel.origin, status=pair.status
    )
    row.old, row.new = old.resources if old else None, new.resources if new else None
    row.copies, row.scope = copies, kernel.scope
    if kernel.variant:
        row.variant = dict(kernel.variant)
    if not old or not new:
        row.stages = [StageDiff(name=stage.name, differs=True) for stage in kernel.stages]
        return row
    for before, after in shared_stages(old, new):
        row.stages.append(stage := StageDiff(name=after.name, differs=_differs(before, after)))
        # A difference that is gone at a lower stage explains nothing.
        row.first_difference = (row.first_difference or stage.name) if stage.differs else None
    _note_old_identity(row, old, new)
    if pair.status == "changed":
        row.edit = _resource_edit(old.resources, new.resources)
    return row
