"""Reads a path or a set of members with every format."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from triage.containers import elf, walk
from triage.containers.formats import kpack
from triage.containers.member import Member
from triage.kernels.formats import all_formats, format_named
from triage.kernels.includes import Includes
from triage.kernels.merging import stages
from triage.kernels.merging.iree import without_dumped_modules
from triage.kernels.merging.missing_kernels import MissingKernels
from triage.kernels.reader import Context, Format
from triage.model.document import Gap, unreadable_gap
from triage.model.errors import Unreadable
from triage.model.kernel import Snapshot
from triage.text.progress_bar import ProgressBar

# Containers whose very start is cut or damaged are known only by their names: libx.so.1, x.tar.gz
CONTAINER_NAME = re.compile(r"\.(?:o|a|so(?:\.\d+)*|hipfb|fatbin|kpack|zip|whl|tar|tgz|gz|zst|xz|bz2)$")
# INPUT(libncurses.so.6 -ltinfo)
LINKER_SCRIPT = re.compile(r"(?:INPUT|GROUP)\s*\(")
# Named like a dump, but none: macOS's "._k.ll" holds attributes, and every PyTorch has the other.
LOOKALIKE_NAME = re.compile(r"(?:^|[/!])(?:\._[^/!]*|_inductor/output_code\.py)$")
LFS_POINTER = b"version https://git-lfs"


def _claims(member: Member) -> list[Format]:
    """Return the formats that recognise a member."""
    # Importing every reader takes longer than listing most libraries.
    if elf.machine(member.magic) == elf.EM_AMDGPU:
        return [format_named("codeobject")]
    return [format for format in all_formats() if format.recognises(member)]


def read_path(path: Path, context: Context) -> Snapshot:
    """Return all the GPU code in a file or a folder, with a gap for each part that cannot be read."""
    files = list(walk.files(path))
    with ProgressBar("reading", sum(file.blob.size for file in files if isinstance(file, Member))) as bar:
        return read_members(files, context, bar)


def read_members(
    members: Iterable[Member | Gap], context: Context, bar: ProgressBar | None = None
) -> Snapshot:
    """Return all that these files hold, with a gap for each that cannot be read."""
    context = replace(context, includes=Includes(), read_members=read_members)
    whole = Snapshot()
    including: list[tuple[Member, Format]] = []
    split: list[tuple[str, kpack.Reference]] = []
    packed: set[str | None] = set()
    missing = MissingKernels()
    for member in members:
        for leaf in [member] if isinstance(member, Gap) else _leaves(member, bar):
            if isinstance(leaf, Gap):
                whole.gaps.append(leaf)
            elif isinstance(leaf.blob, kpack.Reference):
                split.append((leaf.origin, leaf.blob))
            else:
                packed.add(leaf.split_from)
                context.includes.remember(leaf)
                format = _format_of(leaf, context)
                if isinstance(format, Gap):
                    whole.gaps.append(format)
                elif format and format.has_includes:
                    including.append((leaf, format))
                elif format:
                    whole.extend(_read(leaf, format, context, missing))
    sources = [(leaf.origin, _read(leaf, format, context, missing)) for leaf, format in including]
    for origin, found in sources:
        can_be_built_alone = found.kernels and origin.lower().endswith(".s")
        if can_be_built_alone or not context.includes.is_part_of_another(origin):
            whole.extend(found)
    for origin, reference in split:
        if reference.library not in packed:
            paths = " or ".join(reference.paths)
            cause = f"its GPU code is in a kpack that is missing ({paths}); name a folder that holds both"
            whole.gaps.append(unreadable_gap(origin, cause))
    whole = stages.merge(without_dumped_modules(whole))
    missing.note(whole.kernels)
    return whole


def _leaves(file: Member, bar: ProgressBar | None) -> Iterator[Member | Gap]:
    """Yield what a file holds, and move the bar by each member's size, but by no more than the file's."""
    end = bar.done + file.blob.size if bar else 0
    for leaf in walk.leaves(file):
        yield leaf
        if bar and isinstance(leaf, Member):
            bar.update(min(end, bar.done + leaf.blob.size))
    if bar:
        bar.update(end)


def _format_of(member: Member, context: Context) -> Format | Gap | None:
    """Return the member's format, a gap if it should have had one, or None if it holds no GPU code."""
    try:
        if context.set_aside(member):
            return None
        claims = _claims(member)
        if len(claims) > 1:
            raise Unreadable(f"it looks like both {claims[0].name} and {claims[1].name}")
        if not claims:
            _check_unrecognised(member)
    except Unreadable as error:
        return unreadable_gap(member.origin, error)
    return claims[0] if claims else None


def _read(member: Member, format: Format, context: Context, missing: MissingKernels) -> Snapshot:
    try:
        found = format.read(member, context)
    except Unreadable as error:
        return Snapshot(gaps=[unreadable_gap(member.origin, error)])
    except RecursionError:
        return Snapshot(gaps=[unreadable_gap(member.origin, "it is nested too deeply to read")])
    # A container knows the size of what it holds.
    if format.unterminated and not member.holds_code:
        missing.add_file(member.origin, format.unterminated, found.kernels + found.outside)
    return found


def _check_unrecognised(member: Member) -> None:
    """Raise Unreadable if a member that no format recognises should have held kernels."""
    if member.holds_code:
        where = f" for {member.target}" if member.target else ""
        raise Unreadable(f"its GPU code{where} is damaged, or in a format that triage cannot read")
    name = member.origin.rpartition("!")[2].rpartition("/")[2]
    if LOOKALIKE_NAME.search(member.origin):
        return
    kind = next((format.name for format in all_formats() if name.endswith(format.suffixes)), None)
    if member.magic.startswith(LFS_POINTER) and (kind or CONTAINER_NAME.search(name)):
        raise Unreadable("it is a Git LFS pointer; run `git lfs pull`")
    if kind:
        raise Unreadable("it is empty" if not member.blob.size else f"it is truncated, or is not {kind}")
    # A .so or .a of text is a linker script, and a .o of another kind of binary is another platform's.
    if CONTAINER_NAME.search(name) and member.blob.size < 512 and not LINKER_SCRIPT.search(member.head):
        raise Unreadable("it is empty" if not member.blob.size else "it is truncated")
