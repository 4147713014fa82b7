"""Tells the GPU code among the files of a build, and counts each kernel once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from triage.containers import walk
from triage.containers.member import Member
from triage.containers.targets import processor_of
from triage.jobs.programs import programs
from triage.kernels.formats.llvm import is_host
from triage.kernels.reader import Context
from triage.kernels.snapshot import read_members
from triage.model.document import Gap
from triage.model.errors import Unreadable
from triage.model.kernel import Kernel, Stage

CUDA_STAGES = ("ptx", "sass")
OBJECT_SUFFIXES = (".o", ".obj")


def list_kernels(path: Path) -> list[str] | None:
    """Return the symbols of a file's kernels, or None if it holds no GPU code. A damaged one may."""
    snapshot = read_members(_without_host_ir(path), Context(programs))
    damaged = any(gap.hides == "kernels" for gap in snapshot.gaps)
    if snapshot.kernels or snapshot.outside or snapshot.unreached or snapshot.unread or damaged:
        return sorted({kernel.symbol for kernel in snapshot.kernels})
    return None


def _without_host_ir(path: Path) -> Iterator[Member | Gap]:
    for file in walk.files(path):
        for leaf in [file] if isinstance(file, Gap) else walk.leaves(file):
            try:
                if isinstance(leaf, Gap) or not is_host(leaf):
                    yield leaf
            except Unreadable:
                yield leaf  # its reader says why


def file_of(kernel: Kernel) -> str:
    """Return the file that a kernel was read from, without any member inside it."""
    return kernel.origin.partition("!")[0]


def without_linked_copies(kernels: list[Kernel]) -> list[Kernel]:
    """Drop the copies of a kernel in the libraries and programs that link its object file.

    The object's copy stays, since it tells the source. With relocatable device code the object holds only
    bitcode, so there the linked copy stays.
    """
    groups: dict[tuple[str, str | None], list[Kernel]] = defaultdict(list)
    for kernel in kernels:
        groups[kernel.symbol, kernel.target].append(kernel)
    dropped = {id(kernel) for copies in groups.values() if len(copies) > 1 for kernel in _redundant(copies)}
    return [kernel for kernel in kernels if id(kernel) not in dropped]


def _redundant(copies: list[Kernel]) -> list[Kernel]:
    linked = any(kernel.stages[-1].name == "isa" for kernel in copies)
    unlinked = [
        k
        for k in copies
        if linked and k.stages[-1].name == "llvm" and file_of(k).endswith((*OBJECT_SUFFIXES, ".a"))
    ]
    objects = [kernel for kernel in copies if file_of(kernel).endswith(OBJECT_SUFFIXES)]
    others = (kernel for kernel in copies if not file_of(kernel).endswith(OBJECT_SUFFIXES))
    return unlinked + [kernel for kernel in others if any(_same(kernel, original) for original in objects)]


def without_kept_copies(kernels: list[Kernel], recipes: Iterable[str]) -> list[Kernel]:
    """Drop the copies of a kernel that `nvcc --keep` left, where the build's own output holds it too.

    The output's copy stays, and gets the PTX if it has none. A kept kernel with other code stays as well.
    """
    folders = tuple(f"out/{name}/" for name in recipes)
    groups: dict[tuple[str, str], list[Kernel]] = defaultdict(list)
    for kernel in kernels if folders else ():
        if kernel.stages[-1].name in CUDA_STAGES and kernel.scope is None:
            groups[kernel.symbol, processor_of(kernel.target)].append(kernel)
    fates: dict[int, Kernel | None] = {}
    for copies in groups.values():
        kept = [kernel for kernel in copies if kernel.origin.startswith(folders)]
        for output in (kernel for kernel in copies if not kernel.origin.startswith(folders)):
            equal = [kernel for kernel in kept if any(_equal(kernel.stages[-1], s) for s in output.stages)]
            # With -cubin, the output is the cubin itself, and only the PTX is kept.
            if len(kept) == 1 and [s.name for s in (*kept[0].stages, *output.stages)] == list(CUDA_STAGES):
                equal = kept
            fates |= dict.fromkeys(map(id, equal))
            if equal and equal[0].stages[0].name == "ptx" and output.stages[0].name == "sass":
                fates[id(output)] = replace(output, stages=(equal[0].stages[0], *output.stages))
    return [fate for kernel in kernels if (fate := fates.get(id(kernel), kernel))] if fates else kernels


def _same(first: Kernel, second: Kernel) -> bool:
    return len(first.stages) == len(second.stages) and all(map(_equal, first.stages, second.stages))


def _equal(first: Stage, second: Stage) -> bool:
    try:
        return (first.name, first.quick_hash()) == (second.name, second.quick_hash())
    except Unreadable:
        return False
