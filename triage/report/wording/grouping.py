"""Groups the kernels that changed in the same way, so that a list shows each kind of change once."""

import re
from collections.abc import Hashable, Sequence

from triage.model.groups import group_by
from triage.report.wording import changes
from triage.report.wording.changes import KernelChange
from triage.text.counting import count, some

SMALLEST_GROUP = 3  # two kernels take hardly more room than one and a line about the other
SHORT_NAME = 40
# "<64, float>(float*)" in "sort<64, float>(float*)"
ARGUMENTS = re.compile(r"(?<=\w)[<(].*")
# "_3" in "loop_add_fusion_3", ".12" in "fusion.12"
ORDINAL = re.compile(r"[._]\d+(?![A-Za-z0-9])")


def _family(change: KernelChange) -> str:
    """Return what the instances of a template, or the numbered fusions of one kind, share in their names."""
    return ORDINAL.sub("", ARGUMENTS.sub("", change.worst.name))


def _kind_of_change(change: KernelChange) -> Hashable:
    row = change.worst
    if row.time_share or row.flagged:  # the user asked about these, so each keeps its own numbers
        return id(change)
    signals = frozenset((signal.kind, signal.effect) for signal in row.signals)
    return (
        _family(change),
        row.status,
        row.effect,
        signals,
        row.first_pass and row.first_pass.name,
        frozenset(row.regressions if not row.effect else ()),
    )


def alike(kernels: Sequence[KernelChange], limit: int) -> list[list[KernelChange]]:
    """Group the instances of one template that have the same signals, keeping the order of the first ones.

    If more than `limit` groups remain, single kernels without signals are also grouped by their edit.
    """
    by_kind = group_by(kernels, _kind_of_change)
    groups = [group for group in by_kind if len(group) >= SMALLEST_GROUP]
    single = [change for group in by_kind if len(group) < SMALLEST_GROUP for change in group]
    is_long = len(groups) + len(single) > limit + 1
    groups += changes.by_edit(change for change in single if is_long and _is_unremarkable(change))
    groups += [[change] for change in single if not (is_long and _is_unremarkable(change))]
    position = {id(change): index for index, change in enumerate(kernels)}
    return sorted(groups, key=lambda group: position[id(group[0])])


def _is_unremarkable(change: KernelChange) -> bool:
    row = change.worst
    return row.status == "changed" and not (row.signals or row.is_regression or row.time_share or row.flagged)


def rest_of(group: Sequence[KernelChange]) -> str:
    """Describe a group's kernels after the first."""
    if len(group) < 2 or len(set(map(_kind_of_change, group))) > 1:
        return changes.rest_of_group(group)
    row, others = group[0].worst, [change.label for change in group[1:]]
    same = "with the same signals" if row.signals else f"also {row.effect or row.status}"
    names = f": {some(others, 3)}" if all(len(label) <= SHORT_NAME for label in others[:4]) else ""
    noun = "more instance" if "<" in row.name or row.variant else "more such kernel"
    return f"and {count(len(others), noun)}, {same}{names}"
