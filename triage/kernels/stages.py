"""Makes a kernel's files from one compilation one kernel."""

import posixpath

from msgspec.structs import replace

from triage.model.kernel import Kernel, Snapshot

ORDER = ("ttir", "ttgir", "llvm", "ptx", "asm", "isa", "sass")


def merge(snapshot: Snapshot) -> Snapshot:
    if len({stage.name for kernel in snapshot.kernels for stage in kernel.stages}) < 2:
        return snapshot
    groups: dict[tuple[str, str], list[Kernel]] = {}
    for kernel in snapshot.kernels:
        groups.setdefault((posixpath.splitext(kernel.origin)[0], kernel.symbol), []).append(kernel)
    return replace(snapshot, kernels=[kernel for group in groups.values() for kernel in _joined(group)])


def _joined(group: list[Kernel]) -> list[Kernel]:
    stages = {stage.name: stage for kernel in group for stage in kernel.stages}
    targets = {kernel.target for kernel in group} - {None}
    if len(stages) != len(group) or len(targets) > 1 or not stages.keys() <= set(ORDER):
        return group
    lowest = max(group, key=lambda kernel: ORDER.index(kernel.stages[-1].name))
    return [replace(lowest, stages=tuple(stages[name] for name in ORDER if name in stages))]
