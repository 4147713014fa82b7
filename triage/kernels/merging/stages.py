"""Joins the files of one compilation, so that each kernel has all of its stages.

The lowest stage gives a kernel's verdict, so a wrong merge could hide a change. In doubt, stages stay apart.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from msgspec.structs import replace

from triage.containers.targets import processor_of
from triage.kernels.canonical.settings import SettingsStage
from triage.kernels.formats import triton
from triage.kernels.merging import inductor, iree, xla
from triage.kernels.merging.dump_paths import Place, place_of
from triage.kernels.merging.file_kernel import FileKernel, Group
from triage.model.groups import group_by
from triage.model.kernel import Kernel, Resources, Snapshot


def merge(snapshot: Snapshot) -> Snapshot:
    """Return the snapshot with the stages of each kernel joined, which were read from separate files."""
    units = snapshot.kernels + snapshot.outside
    files = {(unit.origin, unit.stages[-1].name) for unit in units if unit.stages}
    places = {origin: place_of(origin) for origin, _ in files}
    snapshot = _with_host_code_outside(snapshot, places)
    mergeable = _mergeable_origins(files, places)
    if not mergeable:
        return snapshot
    pieces = [
        FileKernel(unit, places[unit.origin].of_stage(unit.stages[0].name), outside)
        for outside, side in ((False, snapshot.kernels), (True, snapshot.outside))
        for unit in side
        if unit.origin in mergeable and len(unit.stages) == 1
    ]
    merged = [_joined(group) for group in _groups(pieces)]
    taken = {id(piece.kernel) for piece in pieces}
    kernels, outside = (
        [unit for unit in side if id(unit) not in taken] for side in (snapshot.kernels, snapshot.outside)
    )
    for piece in merged:
        (outside if piece.outside else kernels).append(piece.kernel)
    return replace(snapshot, kernels=inductor.with_inductor_sources(kernels), outside=outside)


def _with_host_code_outside(snapshot: Snapshot, places: dict[str, Place]) -> Snapshot:
    """Count the functions of the host's IR as no kernels, if the same compilation's device code is here."""
    with_kernels = {place.compilation for place in places.values() if not place.is_host}
    hosts = {
        origin for origin, place in places.items() if place.is_host and place.compilation in with_kernels
    }
    if not hosts:
        return snapshot
    kernels: list[Kernel] = []
    outside = [*snapshot.outside]
    for unit in snapshot.kernels:
        (outside if unit.origin in hosts and unit.stages[-1].name == "llvm" else kernels).append(unit)
    return replace(snapshot, kernels=kernels, outside=outside)


def _mergeable_origins(files: set[tuple[str, str]], places: dict[str, Place]) -> set[str]:
    """Return the files that may have something to merge. This spares a library's many kernels the work."""
    forms: dict[str, set[Hashable]] = defaultdict(set)
    for origin, stage in files:
        place = places[origin]
        forms[place.compilation].add((stage, place.step, place.repeat))
    return {
        origin
        for origin, place in places.items()
        if place.producer or place.stem or len(forms[place.compilation]) > 1
    }


def _groups(pieces: Group) -> Iterator[Group]:
    """Yield the stages of each kernel, highest first."""
    compilations = group_by(
        pieces, lambda piece: (piece.place.producer, piece.place.compilation, piece.kernel.scope)
    )
    for compilation in iree.with_phases_joined(compilations):
        for group in xla.group_by_symbol(compilation):
            for one_target in _by_target(group):
                for pipeline in _pipelines(one_target):
                    yield from xla.split_where_elided(pipeline)


def _by_target(group: Group) -> Iterator[Group]:
    """Split the stages of one symbol by target.

    A stage with no target joins the others only if they agree on one.
    """
    one = len({processor_of(piece.kernel.target) for piece in group} - {""}) <= 1
    for pieces in [group] if one else group_by(group, lambda piece: processor_of(piece.kernel.target)):
        clash = any(
            len({piece.kernel.target for piece in same}) > 1 for same in group_by(pieces, FileKernel.position)
        )
        yield from group_by(pieces, lambda piece: piece.kernel.target) if clash else [pieces]


def _pipelines(group: Group) -> Iterator[Group]:
    """Split the stages of one symbol and target into groups with at most one stage at each position."""
    positions = []
    for pieces in group_by(
        sorted(group, key=lambda piece: (piece.position(), piece.place.repeat)), FileKernel.position
    ):
        first, *others = pieces
        repeats = [
            piece for piece in others if piece.place.repeat and piece.kernel.origin != first.kernel.origin
        ]
        # One that should repeat the first and does not gets a verdict of its own.
        yield from ([piece] for piece in repeats if not first.has_code_of(piece))
        positions.append([piece for piece in pieces if piece not in repeats])
    if all(len(pieces) == 1 for pieces in positions):
        yield [pieces[0] for pieces in positions]
    else:
        yield from _copies([piece for pieces in positions for piece in pieces])


def _copies(group: Group) -> Iterator[Group]:
    """Pair the stages of a kernel that was compiled more than once.

    Only those in one file, or those left over, belong together.
    """
    files = group_by(group, lambda piece: piece.kernel.origin)
    loose = sorted((pieces[0] for pieces in files if len(pieces) == 1), key=FileKernel.position)
    for pieces in [*(pieces for pieces in files if len(pieces) > 1), loose]:
        positions = group_by(pieces, FileKernel.position)
        counts = set(map(len, positions))
        # A library holds a fatbin for each source, so a kernel's nth PTX belongs to its nth cubin.
        if counts == {1} or (len(counts) == 1 and pieces is not loose):
            yield from map(list, zip(*positions, strict=True))
        else:
            yield from ([piece] for piece in pieces)


def _joined(group: Group) -> FileKernel:
    """Return one kernel that has all of these stages."""
    lowest = group[-1]
    named = next((piece for piece in reversed(group) if xla.is_hlo(piece)), lowest)
    stem = named.kernel.stem or (named.place.stem(named.kernel.symbol) if named.place.stem else None)
    if len(group) == 1:
        return FileKernel(replace(lowest.kernel, stem=stem), lowest.place, lowest.outside)
    targets = [piece.kernel.target for piece in group if piece.kernel.target]
    kernel = replace(
        named.kernel,
        target=targets[-1] if targets and (lowest.kernel.target or not lowest.outside) else None,
        resources=_resources(group),
        stages=tuple(piece.named_stage() for piece in group if piece.kind != triton.STAGE),
        stem=stem,
        dumps=tuple((piece.named_stage().name, read) for piece in group for _, read in piece.kernel.dumps),
        variant=tuple(
            {name: value for piece in reversed(group) for name, value in piece.kernel.variant}.items()
        ),
    )
    if isinstance(options := group[0].stage, SettingsStage):
        kernel = triton.with_options(kernel, options.settings)
    return FileKernel(kernel, lowest.place, lowest.outside)


def _resources(group: Group) -> Resources:
    """Return the kernel's resources, each from the lowest stage that knows it."""
    known = {
        field: value
        for piece in group
        for field in Resources.__struct_fields__
        if piece.kind != triton.STAGE and (value := getattr(piece.kernel.resources, field)) not in (None, ())
    }
    return Resources(**known)
