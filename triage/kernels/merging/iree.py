"""Holds IREE's rules for merging, which tie its phases, its executables and its .vmfb files together."""

import re
from collections.abc import Hashable
from functools import partial
from itertools import takewhile

from msgspec.structs import replace

from triage.containers.formats import vmfb
from triage.kernels.merging.dump_paths import place_of
from triage.kernels.merging.file_kernel import Group
from triage.model.errors import Unreadable
from triage.model.kernel import Kernel, Snapshot

# The recipe's folder for one run of iree-compile: out/iree/net_mlir_0a1b2c3d-0/phases/net.6.flow.mlir
RECIPE_CALL = re.compile(r"(.*_[0-9a-f]{8}-\d+)/(?:phases|executables)/")


def call_of(kernel: Kernel) -> str | None:
    """Return the run of iree-compile under the recipe that dumped a kernel, if one did."""
    call = RECIPE_CALL.match(kernel.origin)
    return call[1] if call else None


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


def with_phases_joined(compilations: list[Group]) -> list[Group]:
    """Join each dump of IREE's phases to the dump of its executables.

    They go to different folders, so only equal code shows that they belong together, or the folders that
    the recipe gives them.
    """
    executables = [pieces for pieces in compilations if pieces[0].place.producer == "iree"]
    joined = []
    for pieces in compilations:
        if pieces[0].place.producer == "iree-phases":
            matching = [
                other for other in executables if _same_sources(pieces, other) or _of_one_call(pieces, other)
            ]
            if matching:
                nearest = max(matching, key=partial(_shared_folders, pieces))
                executables.remove(nearest)
                nearest += pieces
                continue
        joined.append(pieces)
    return joined


def _of_one_call(phases: Group, executables: Group) -> bool:
    """Return whether two dumps lie in the recipe's folders for one call, and the second has no sources."""
    call = call_of(phases[0].kernel)
    has_sources = any(piece.kind == "executable-sources" for piece in executables)
    return call is not None and call == call_of(executables[0].kernel) and not has_sources


def _shared_folders(first: Group, second: Group) -> int:
    """Return how many leading folders the paths of two compilations share."""
    folders = zip(*(pieces[0].kernel.origin.split("/") for pieces in (first, second)), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], folders)))


def _same_sources(phases: Group, executables: Group) -> bool:
    """Return whether two dumps hold the same kernels at the phase executable-sources."""
    first, second = (
        {
            (piece.kernel.symbol, piece.kernel.target): piece
            for piece in pieces
            if piece.kind == "executable-sources" and not piece.outside
        }
        for pieces in (phases, executables)
    )
    return (
        bool(first)
        and first.keys() == second.keys()
        and all(first[key].has_code_of(second[key]) for key in first)
    )
