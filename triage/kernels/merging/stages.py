"""Makes a kernel's files from one compilation one kernel.

The lowest stage gives a kernel's verdict, so a wrong merge could hide a change. In doubt, pieces stay apart.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

from msgspec.structs import replace

from triage.kernels.canonical.launches import DumpStage
from triage.kernels.canonical.settings import AdaptedStage, SettingsStage
from triage.kernels.formats import triton
from triage.kernels.merging.dump_paths import IREE_PHASES, Place, place_of
from triage.model.errors import Unreadable
from triage.model.kernel import Kernel, Resources, Snapshot, Stage

MLIR = ("mlir", *IREE_PHASES)
ORDER = (
    triton.STAGE,
    "inductor",
    *MLIR,
    "hlo",
    "ttir",
    "ttgir",
    "llvm",
    "ptx",
    "asm",
    "isa",
    "sass",
    "binary",
)
LEVELS = {name: level for level, name in enumerate(ORDER)}


@dataclass(eq=False, slots=True)
class _Piece:
    """A kernel as one file has it."""

    kernel: Kernel
    place: Place
    outside: bool

    @property
    def stage(self) -> Stage:
        return self.kernel.stages[0]

    @property
    def kind(self) -> str:
        return self.place.phase if self.place.phase and self.stage.name in MLIR else self.stage.name

    @property
    def slot(self) -> tuple[int, int]:
        return LEVELS[self.kind], self.place.step

    def named_stage(self) -> Stage:
        qualifier = self.place.qualifier
        name = "source" if qualifier == "source" else "-".join(filter(None, (self.kind, qualifier)))
        return self.stage if name == self.stage.name else AdaptedStage(name, self.stage)


def merge(snapshot: Snapshot) -> Snapshot:
    units = snapshot.kernels + snapshot.outside
    files = {(unit.origin, unit.stages[-1].name) for unit in units if unit.stages}
    places = {origin: place_of(origin) for origin, _ in files}
    snapshot = _with_host_code_outside(snapshot, places)
    busy = _busy(files, places)
    if not busy:
        return snapshot
    pieces = [
        _Piece(unit, places[unit.origin].of_stage(unit.stages[0].name), outside)
        for outside, side in ((False, snapshot.kernels), (True, snapshot.outside))
        for unit in side
        if unit.origin in busy and len(unit.stages) == 1 and unit.stages[0].name in LEVELS
    ]
    merged = [_joined(group) for group in _groups(pieces)]
    taken = {id(piece.kernel) for piece in pieces}
    kernels, outside = (
        [unit for unit in side if id(unit) not in taken] for side in (snapshot.kernels, snapshot.outside)
    )
    for piece in merged:
        (outside if piece.outside else kernels).append(piece.kernel)
    return replace(snapshot, kernels=_with_inductor_sources(kernels), outside=outside)


def _with_host_code_outside(snapshot: Snapshot, places: dict[str, Place]) -> Snapshot:
    """The functions in the host's IR only launch the kernels, if those of their compilation are here too."""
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


def _busy(files: set[tuple[str, str]], places: dict[str, Place]) -> set[str]:
    """The origins that may need work. A library's, however many kernels it has, do not."""
    forms: dict[str, set[Hashable]] = defaultdict(set)
    for origin, stage in files:
        place = places[origin]
        forms[place.compilation].add((stage, place.step, place.repeat))
    return {
        origin
        for origin, place in places.items()
        if place.producer or place.stem or len(forms[place.compilation]) > 1
    }


def _by(pieces: Iterable[_Piece], key: Callable[[_Piece], Hashable]) -> list[list[_Piece]]:
    groups: dict[Hashable, list[_Piece]] = defaultdict(list)
    for piece in pieces:
        groups[key(piece)].append(piece)
    return list(groups.values())


def _groups(pieces: list[_Piece]) -> Iterator[list[_Piece]]:
    """Each is one kernel, highest stage first."""
    compilations = _by(
        pieces, lambda piece: (piece.place.producer, piece.place.compilation, piece.kernel.scope)
    )
    for compilation in _with_iree_phases_joined(compilations):
        for group in _by(compilation, partial(_link, _emitted_symbols(compilation))):
            for one_target in _by_target(group):
                for lineage in _lineages(one_target):
                    yield from _split_where_elided(lineage)


def _emitted_symbols(compilation: list[_Piece]) -> dict[str, str]:
    """XLA names a fusion's function after the instruction that calls it."""
    stages = (
        (piece.kernel.symbol, piece.stage) for piece in sorted(compilation, key=lambda piece: piece.slot)
    )
    return {
        name: symbol for symbol, stage in stages if isinstance(stage, DumpStage) for name in stage.emitted_as
    }


def _link(symbols: dict[str, str], piece: _Piece) -> Hashable:
    symbol = piece.kernel.symbol
    return symbol if piece.kind == "hlo" else symbols.get(symbol, symbol)


def processor_of(target: str | None) -> str | None:
    """gfx90a:xnack- is built from gfx90a's IR, and sm_90a from sm_90's."""
    return target and (target.rstrip("af") if target.startswith("sm_") else target.partition(":")[0])


def _processor(piece: _Piece) -> str | None:
    return processor_of(piece.kernel.target)


def _by_target(group: list[_Piece]) -> Iterator[list[_Piece]]:
    """A piece with no target joins the others only if they have one between them."""
    one = len(set(map(_processor, group)) - {None}) <= 1
    for pieces in [group] if one else _by(group, _processor):
        clash = any(len({piece.kernel.target for piece in same}) > 1 for same in _by(pieces, _slot))
        yield from _by(pieces, lambda piece: piece.kernel.target) if clash else [pieces]


def _slot(piece: _Piece) -> Hashable:
    return piece.slot


def _lineages(group: list[_Piece]) -> Iterator[list[_Piece]]:
    slots = []
    for pieces in _by(sorted(group, key=lambda piece: (piece.slot, piece.place.repeat)), _slot):
        first, *others = pieces
        repeats = [
            piece for piece in others if piece.place.repeat and piece.kernel.origin != first.kernel.origin
        ]
        # One that should repeat the first and does not gets a verdict of its own.
        yield from ([piece] for piece in repeats if not _same(first, piece))
        slots.append([piece for piece in pieces if piece not in repeats])
    if all(len(pieces) == 1 for pieces in slots):
        yield [pieces[0] for pieces in slots]
    else:
        yield from _copies([piece for pieces in slots for piece in pieces])


def _copies(group: list[_Piece]) -> Iterator[list[_Piece]]:
    """With true copies about, only the pieces in one file, or those left over, belong together."""
    files = _by(group, lambda piece: piece.kernel.origin)
    loose = sorted((pieces[0] for pieces in files if len(pieces) == 1), key=lambda piece: piece.slot)
    for pieces in [*(pieces for pieces in files if len(pieces) > 1), loose]:
        slots = _by(pieces, _slot)
        counts = set(map(len, slots))
        # A library holds a fatbin for each source, so a kernel's nth PTX belongs to its nth cubin.
        if counts == {1} or (len(counts) == 1 and pieces is not loose):
            yield from map(list, zip(*slots, strict=True))
        else:
            yield from ([piece] for piece in pieces)


def _split_where_elided(lineage: list[_Piece]) -> Iterator[list[_Piece]]:
    """An HLO module without its large constants cannot vouch for a higher stage, which may have them."""
    while len(lineage) > 1 and _is_elided_entry(lineage[-1].stage):
        yield [lineage.pop()]
    yield lineage


def _is_elided_entry(stage: Stage) -> bool:
    return isinstance(stage, DumpStage) and stage.elided and "main" in stage.emitted_as


def _same(first: _Piece, second: _Piece) -> bool:
    try:
        a, b = first.stage, second.stage
        return a.quick_hash() == b.quick_hash() or a.fingerprint() == b.fingerprint()
    except Unreadable:
        return False


def _with_iree_phases_joined(compilations: list[list[_Piece]]) -> list[list[_Piece]]:
    """IREE's phases and executables go to folders of their own, so only equal code shows that they belong."""
    executables = [pieces for pieces in compilations if pieces[0].place.producer == "iree"]
    joined = []
    for pieces in compilations:
        if pieces[0].place.producer == "iree-phases":
            matching = [other for other in executables if _same_sources(pieces, other)]
            if matching:
                nearest = max(matching, key=partial(_shared_folders, pieces))
                executables.remove(nearest)
                nearest += pieces
                continue
        joined.append(pieces)
    return joined


def _shared_folders(first: list[_Piece], second: list[_Piece]) -> int:
    folders = zip(*(pieces[0].kernel.origin.split("/") for pieces in (first, second)), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], folders)))


def _same_sources(phases: list[_Piece], executables: list[_Piece]) -> bool:
    first, second = (
        {
            (piece.kernel.symbol, piece.kernel.target): piece
            for piece in pieces
            if piece.kind == "executable-sources" and not piece.outside
        }
        for pieces in (phases, executables)
    )
    return (
        bool(first) and first.keys() == second.keys() and all(_same(first[key], second[key]) for key in first)
    )


def _joined(group: list[_Piece]) -> _Piece:
    lowest = group[-1]
    named = next((piece for piece in reversed(group) if piece.kind == "hlo"), lowest)
    stem = named.kernel.stem or (named.place.stem(named.kernel.symbol) if named.place.stem else None)
    if len(group) == 1:
        return _Piece(replace(lowest.kernel, stem=stem), lowest.place, lowest.outside)
    targets = [piece.kernel.target for piece in group if piece.kernel.target]
    kernel = replace(
        named.kernel,
        target=targets[-1] if targets and (lowest.kernel.target or not lowest.outside) else None,
        resources=_resources(group),
        stages=tuple(piece.named_stage() for piece in group if piece.kind != triton.STAGE),
        stem=stem,
        variant=tuple(
            {name: value for piece in reversed(group) for name, value in piece.kernel.variant}.items()
        ),
    )
    if isinstance(options := group[0].stage, SettingsStage):
        kernel = triton.with_options(kernel, options.settings)
    return _Piece(kernel, lowest.place, lowest.outside)


def _resources(group: list[_Piece]) -> Resources:
    """The lowest stage that knows a number has the last word."""
    known = {
        field: value
        for piece in group
        for field in Resources.__struct_fields__
        if piece.kind != triton.STAGE and (value := getattr(piece.kernel.resources, field)) is not None
    }
    return Resources(**known)


def _with_inductor_sources(kernels: list[Kernel]) -> list[Kernel]:
    """Inductor has Triton compile a kernel once for each configuration that it tries."""
    compiled = {
        kernel.symbol for kernel in kernels if kernel.stages and kernel.stages[0].name in ("source", "ttir")
    }
    sources = [
        kernel for kernel in kernels if kernel.symbol in compiled and kernel.stages[0].name == "inductor"
    ]
    counts = Counter(kernel.symbol for kernel in sources)
    unique = {kernel.symbol: kernel for kernel in sources if counts[kernel.symbol] == 1}
    result = []
    for kernel in kernels:
        source = unique.get(kernel.symbol)
        if source and kernel.stages[0].name in ("source", "ttir"):
            result.append(replace(kernel, stages=source.stages + kernel.stages, stem=source.stem))
        elif kernel is not source:
            result.append(kernel)
    return result
