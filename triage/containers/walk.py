"""Walks from a path down through every container to the members that readers look at."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from triage.containers import elf, limits, unpacking
from triage.containers.blob import File
from triage.containers.formats import archives, bundles, compressed, fatbin, host, kpack, vmfb
from triage.containers.member import Member
from triage.model.document import Gap, unreadable_gap
from triage.model.errors import Unreadable
from triage.text.decoding import printable

CONTAINERS = (
    vmfb.VMFB,  # before ZIP, since it can be one
    archives.AR,
    archives.TAR,
    archives.ZIP,
    bundles.BUNDLE,
    bundles.TEXT_BUNDLE,
    compressed.COMPRESSED,
    fatbin.FATBIN,
    host.HOST_ELF,
    host.HOST_COFF,
    kpack.KPACK,
)
SKIPPED_FOLDERS = (".git", "__pycache__", "__MACOSX")


def files(path: Path) -> Iterator[Member | Gap]:
    """Yield the file at this path, or every file in the folder, and a gap for each that cannot be opened."""
    name = printable(path.name)
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            yield from _folder(path)
        elif stat.S_ISREG(mode):
            yield Member(name, File(path))
        else:  # a pipe, as from <(...), can be read only once
            yield Member(name, unpacking.unpack(unpacking.chunks_of(path.open("rb")), limits.MEMBER_BYTES))
    except OSError as error:
        yield unreadable_gap(printable(str(path)), error.strerror)
    except Unreadable as error:
        yield unreadable_gap(printable(str(path)), error)


def _folder(root: Path) -> Iterator[Member | Gap]:
    inside = root.resolve()
    folders = [root]
    while folders:
        folder = folders.pop()
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            yield unreadable_gap(printable(str(folder)), error.strerror)
            continue
        for entry in entries:
            path = Path(entry.path)
            origin = printable(path.relative_to(root).as_posix())
            try:
                if entry.is_symlink():
                    # A link within the folder would count its kernels twice.
                    if path.exists() and not path.resolve().is_relative_to(inside):
                        yield unreadable_gap(
                            origin, "a link that leaves the folder is not followed; name its target"
                        )
                elif entry.is_dir():
                    folders += [] if entry.name in SKIPPED_FOLDERS else [path]
                elif entry.is_file():
                    yield Member(origin, File(path))
            except (OSError, Unreadable) as error:
                yield unreadable_gap(origin, error)


def leaves(member: Member) -> Iterator[Member | Gap]:
    """Yield the members inside this one that are not containers, and a gap for each that cannot be read."""
    try:
        yield from _leaves(member, limits.Budget(member.blob.size), 0)
    except limits.PastLimit as error:
        yield unreadable_gap(member.origin, error)


def _leaves(member: Member, budget: limits.Budget, depth: int) -> Iterator[Member | Gap]:
    budget.spend(member.blob.size, depth)
    try:
        # Code objects are most members by far. An IREE module's program would be taken apart again.
        is_leaf = elf.machine(member.magic) == elf.EM_AMDGPU or isinstance(member.blob, vmfb.Program)
        candidates = () if is_leaf else CONTAINERS
        container = next((container for container in candidates if container.recognises(member)), None)
        if container is None:
            yield member
            return
        for child in container.members(member):
            if isinstance(child, Gap):
                yield child
            else:
                yield from _leaves(child, budget, depth + 1)
    except limits.PastLimit:
        raise
    except Unreadable as error:
        yield unreadable_gap(member.origin, error)
