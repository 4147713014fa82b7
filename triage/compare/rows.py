"""Pairs to rows: the verdict on each kernel, before any diff is made."""

from collections.abc import Hashable, Iterable

from triage.compare import ranking
from triage.compare.pairing import Pair
from triage.compare.sameness import differs, shared_stages
from triage.model.comparison import KernelRow, StageDiff
from triage.model.document import Gap
from triage.model.errors import Unreadable
from triage.model.kernel import COUNTS, Kernel, Resources


def _result(pair: Pair) -> Hashable:
    """Copies of a kernel share a row if this is equal."""
    sides = [kernel for kernel in (pair.old, pair.new) if kernel]
    if pair.status == "unchanged":
        return pair.status, pair.latest.resources
    try:
        code = tuple(stage.fingerprint() for kernel in sides for stage in kernel.stages[-1:])
    except Unreadable:
        return id(pair)
    return pair.status, code, tuple((kernel.symbol, kernel.resources) for kernel in sides)


def merged(pairs: Iterable[Pair]) -> list[tuple[Pair, int]]:
    """One pair for each distinct result, with its number of copies."""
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
            by_result.setdefault(_result(pair), []).append(pair)
        # The copy with the most stages explains the most.
        results += [(max(same, key=_stage_count), len(same)) for same in by_result.values()]
    return results


def _stage_count(pair: Pair) -> int:
    return len(shared_stages(pair.old, pair.new)) if pair.old and pair.new else len(pair.latest.stages)


def gap_of(pair: Pair) -> Gap | None:
    """Why a pair's verdict is not to be trusted."""
    if pair.problem:
        return Gap(pair.problem, "kernels")
    if pair.status == "changed" and pair.old and pair.new and not shared_stages(pair.old, pair.new):
        old, new = (
            " and ".join(stage.name for stage in side.stages) or "no code" for side in (pair.old, pair.new)
        )
        return Gap(
            f"some kernels cannot be compared: the old side has {old}, and the new side {new}", "kernels"
        )
    return None


def _stages(pair: Pair) -> list[StageDiff]:
    if not pair.old or not pair.new:
        return [StageDiff(name=stage.name, differs=True) for stage in pair.latest.stages]
    stages = []
    for old, new in shared_stages(pair.old, pair.new):
        try:
            stages.append(StageDiff(name=new.name, differs=differs(old, new)))
        except Unreadable:
            stages.append(StageDiff(name=new.name, differs=True))
    return stages


def _resource_edit(old: Resources, new: Resources) -> str:
    """Groups the rows that get no diff."""
    if old == new:
        return "resources:"
    changes = ((field, getattr(old, field), getattr(new, field)) for field in COUNTS)
    return "resources:" + ",".join(
        f"{field}{b - a:+}" for field, a, b in changes if None not in (a, b) and a != b
    )


def _note_former(row: KernelRow, old: Kernel, new: Kernel) -> None:
    if old.symbol != new.symbol:
        row.old_symbol = old.symbol
        row.old_name = old.name if old.name != new.name or row.status == "renamed" else None
    if old.target != new.target:
        row.old_target = old.target
    if old.variant != new.variant:
        row.old_variant = dict(old.variant)


def row_of(pair: Pair, copies: int) -> KernelRow:
    old, new, kernel = pair.old, pair.new, pair.latest
    row = KernelRow(
        name=kernel.name,
        symbol=kernel.symbol,
        target=kernel.target,
        origin=kernel.origin,
        status=pair.status,
        old=old.resources if old else None,
        new=new.resources if new else None,
        stages=_stages(pair),
        copies=copies,
        scope=kernel.scope,
        variant=dict(kernel.variant),
    )
    if old and new:
        _note_former(row, old, new)
        row.first_difference = next((stage.name for stage in row.stages if stage.differs), None)
        if pair.status == "changed":
            row.regressions = ranking.regressions(old.resources, new.resources)
            row.edit = _resource_edit(old.resources, new.resources)
    return row
