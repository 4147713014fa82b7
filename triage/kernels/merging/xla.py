"""Holds XLA's rules for merging, which tie a fusion's HLO to the function that is emitted for it."""

from collections.abc import Iterator

from triage.kernels.canonical.launches import DumpStage
from triage.kernels.merging.file_kernel import FileKernel, Group
from triage.model.groups import group_by


def is_hlo(piece: FileKernel) -> bool:
    """Return whether this is HLO, whose name the merged kernel keeps."""
    return piece.kind == "hlo"


def group_by_symbol(compilation: Group) -> list[Group]:
    """Group the kernels by symbol. XLA names a fusion's function after the instruction that calls it."""
    fusions = {
        name: piece.kernel.symbol
        for piece in sorted(compilation, key=FileKernel.position)
        if isinstance(piece.stage, DumpStage)
        for name in piece.stage.emitted_as
    }

    def symbol(piece: FileKernel) -> str:
        own = piece.kernel.symbol
        return own if is_hlo(piece) else fusions.get(own, own)

    return group_by(compilation, symbol)


def split_where_elided(stages: Group) -> Iterator[Group]:
    """Split off an entry computation that lacks its large constants, since a higher stage may have them."""
    while len(stages) > 1 and _is_elided_entry(stages[-1]):
        yield [stages.pop()]
    yield stages


def _is_elided_entry(piece: FileKernel) -> bool:
    return isinstance(piece.stage, DumpStage) and piece.stage.elided and "main" in piece.stage.emitted_as
