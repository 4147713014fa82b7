"""Finds the submodules and pinned repositories that a commit updated, so that a search can go into them."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct, structs

from triage_bisect.git.repository import Repository
from triage_bisect.git.source import Edit, Source, Sources
from triage_bisect.git.submodules import fetch
from triage_bisect.system.errors import DriverError

# 'LLVM_COMMIT = "0f8a2c41d9"'
HASH = re.compile(rb"(?<![0-9A-Za-z])[0-9a-fA-F]{7,64}(?![0-9A-Za-z])")
MOST_HASHES = 20


class PinnedCommit(Struct, frozen=True):
    """A commit of the project, perhaps with submodules or pin files set to other commits."""

    commit: str
    submodules: tuple[tuple[str, str], ...] = ()
    edits: tuple[Edit, ...] = ()

    def source(self, sources: Sources, patches: Sequence[bytes] = ()) -> Source:
        """Return the source to build for this commit, with these patches on top."""
        source = sources.at(self.commit, dict(self.submodules))
        return structs.replace(source, edits=self.edits, patches=tuple(patches))


class UpdateSide(Struct, frozen=True):
    """The state before or after a dependency was updated."""

    point: PinnedCommit
    commit: str  # of the other repository
    pin: tuple[bytes, str] | None = None  # a pin file's content, and the hash as it is spelled there


class DependencyUpdate(Struct, frozen=True):
    """A submodule or a pin file that went from one commit of another repository to another."""

    path: str
    repository: Repository
    old: UpdateSide
    new: UpdateSide

    def point(self, around: UpdateSide, commit: str) -> PinnedCommit:
        """Return one side's files, with the dependency set to this commit."""
        point = around.point
        if commit == around.commit:
            return point
        if around.pin is None:
            return structs.replace(point, submodules=(*point.submodules, (self.path, commit)))
        content, spelling = around.pin
        edit = Edit(path=self.path, content=content.replace(spelling.encode(), commit.encode()))
        return structs.replace(point, edits=(*point.edits, edit))


def submodule_updates(
    sources: Sources, old: PinnedCommit, new: PinnedCommit, inside: str | None
) -> Iterator[DependencyUpdate | str]:
    """Yield the updated submodules of the project, or of the submodule at `inside`.

    For one that cannot be searched, yield the reason.
    """
    prefix = f"{inside}/" if inside else ""
    before, after = (dict(point.source(sources).walk()).get(prefix) for point in (old, new))
    if not before or not after:
        return
    for name in sorted(before.submodules.keys() & after.submodules.keys()):
        was, now = before.submodules[name], after.submodules[name]
        if was.commit == now.commit:
            continue
        holders = (r for r in (now.repository, was.repository) if r.has(was.commit) and r.has(now.commit))
        if holder := next(holders, None):
            sides = UpdateSide(old, was.commit), UpdateSide(new, now.commit)
            yield DependencyUpdate(prefix + name, holder, *sides)
        else:
            yield f"{prefix}{name} was not searched: no clone has both of its commits; run `git fetch` in it"


def pin_updates(
    sources: Sources, old: PinnedCommit, new: PinnedCommit, file: str, address: str
) -> Iterator[DependencyUpdate | str]:
    """Yield the update of the commit hash in a pin file, or the reason why it cannot be searched.

    `address` is the URL of the pinned repository, or its path from the top of the project.
    """
    file = os.path.normpath(file)
    before, after = (_content(sources.repository, point.commit, file) for point in (old, new))
    gone, added = _only_in(before, after), _only_in(after, before)
    if not gone or not added:
        return
    try:
        for spelling in added:
            pinned = _repository_with(sources, address, [spelling, *gone])
            if pinned and pinned.has(spelling) and (former := next(filter(pinned.has, gone), None)):
                was = UpdateSide(old, pinned.resolve(former), (before, former))
                now = UpdateSide(new, pinned.resolve(spelling), (after, spelling))
                yield DependencyUpdate(file, pinned, was, now)
                return
        yield f"{file} was not searched: {address} does not have the commits that it names"
    except DriverError as error:
        yield f"{file} was not searched: {error}"


def _content(repository: Repository, commit: str, file: str) -> bytes:
    hashes = [entry.hash for entry in repository.entries(commit, [file]) if entry.path == file]
    return b"".join(repository.blobs(hashes))


def _only_in(content: bytes, other: bytes) -> list[str]:
    others = set(HASH.findall(other))
    return [each.decode() for each in dict.fromkeys(HASH.findall(content)) if each not in others][
        :MOST_HASHES
    ]


def _repository_with(sources: Sources, address: str, hashes: Sequence[str]) -> Repository | None:
    folder = Path(sources.repository.root, os.path.expanduser(address))
    if folder.is_dir():
        return Repository.around(folder)
    if ":" not in address:
        raise DriverError(f"there is no folder {folder}")
    mirrors = [fetch(address, spelling, sources.mirrors) for spelling in hashes]
    return mirrors[0]
