"""Leaves out the .vmfb files that IREE's dumps beside them already describe."""

from collections.abc import Hashable

from msgspec.structs import replace

from triage.containers.formats import vmfb
from triage.kernels.merging.dump_paths import place_of
from triage.model.errors import Unreadable
from triage.model.kernel import Kernel, Snapshot


def _code(kernel: Kernel) -> Hashable:
    try:
        return kernel.symbol, kernel.stages[-1].name, kernel.stages[-1].fingerprint()
    except Unreadable:
        return id(kernel)


def without_dumped_modules(snapshot: Snapshot) -> Snapshot:
    """Drop the modules if each has a dump of its last phase, and the dumps hold all of their kernels.

    That phase shows the launch code as text. A module's bytes also change when a source line only moves.
    """
    modules = {code.origin for code in snapshot.unread if code.format == vmfb.PROGRAM}
    if not modules:
        return snapshot
    others = [kernel for kernel in snapshot.kernels if kernel.origin not in modules]
    dumps = {unit.origin for unit in (*snapshot.outside, *others) if place_of(unit.origin).phase == "vm"}
    inside = (kernel for kernel in snapshot.kernels if kernel.origin in modules)
    if len(dumps) < len(modules) or not set(map(_code, inside)) <= set(map(_code, others)):
        return snapshot
    unread = [code for code in snapshot.unread if code.origin not in modules]
    return replace(snapshot, kernels=others, unread=unread)
