"""The submodules and pinned repositories that a commit moved, and the sources in between."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct, structs

from triage_bisect.errors import DriverError
from triage_bisect.git import Repository, git_bytes
from triage_bisect.source import Edit, Source, Sources
from triage_bisect.submodules import fetch

# 'LLVM_COMMIT = "0f8a2c41d9"'
HASH = re.compile(rb"(?<![0-9A-Za-z])[0-9a-fA-F]{7,64}(?![0-9A-Za-z])")
MOST_HASHES = 20


class Point(Struct, frozen=True):
    """A commit of the project, perhaps with submodules or pin files set to other commits."""

    commit: str
    submodules: tuple[tuple[str, str], ...] = ()
    edits: tuple[Edit, ...] = ()

    def source(self, sources: Sources, patches: Sequence[bytes] = ()) -> Source:
        source = sources.at(self.commit, dict(self.submodules))
        return structs.replace(source, edits=self.edits, patches=tuple(patches))


class End(Struct, frozen=True):
    """One side of a move."""

    point: Point
    commit: str  # of the other repository
    pin: tuple[bytes, bytes] | None = None  # a pin file's content, and the hash as it is spelled there


class Move(Struct, frozen=True):
    path: str
    repository: Repository
    old: End
    new: End

    def point(self, around: End, commit: str) -> Point:
        """That end's files, with the other repository at this commit."""
        point = around.point
        if commit == around.commit:
            return point
        if around.pin is None:
            return structs.replace(point, submodules=(*point.submodules, (self.path, commit)))
        content, spelling = around.pin
        edit = Edit(path=self.path, content=content.replace(spelling, commit.encode()))
        return structs.replace(point, edits=(*point.edits, edit))


def submodule_moves(sources: Sources, old: Point, new: Point, inside: str | None) -> Iterator[Move | str]:
    """Those of the project, or of the submodule at `inside`. A text says why one cannot be followed."""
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
            yield Move(prefix + name, holder, End(old, was.commit), End(new, now.commit))
        else:
            yield f"{prefix}{name} was not searched: no clone has both of its commits; run `git fetch` in it"


def pin_moves(sources: Sources, old: Point, new: Point, file: str, address: str) -> Iterator[Move | str]:
    """`address` is a URL, or a path from the top of the project."""
    file = os.path.normpath(file)
    before, after = (_content(sources.repository, point.commit, file) for point in (old, new))
    gone, added = _only_in(before, after), _only_in(after, before)
    if not gone or not added:
        return
    try:
        for spelling in added:
            holder = _holder(sources, address, [spelling, *gone])
            former = holder and holder.has(spelling.decode()) and [h for h in gone if holder.has(h.decode())]
            if holder and former:
                was = End(old, holder.resolve(former[0].decode()), (before, former[0]))
                yield Move(file, holder, was, End(new, holder.resolve(spelling.decode()), (after, spelling)))
                return
        yield f"{file} was not searched: {address} does not have the commits that it names"
    except DriverError as error:
        yield f"{file} was not searched: {error}"


def _content(repository: Repository, commit: str, file: str) -> bytes:
    entry = next((entry for entry in repository.entries(commit, [file]) if entry.path == file), None)
    return git_bytes(repository.git_folder, "--git-dir=.", "cat-file", "blob", entry.hash) if entry else b""


def _only_in(content: bytes, other: bytes) -> list[bytes]:
    others = set(HASH.findall(other))
    return [found for found in dict.fromkeys(HASH.findall(content)) if found not in others][:MOST_HASHES]


def _holder(sources: Sources, address: str, hashes: Sequence[bytes]) -> Repository | None:
    folder = Path(sources.repository.root, os.path.expanduser(address))
    if folder.is_dir():
        return Repository.around(folder)
    if ":" not in address:
        raise DriverError(f"there is no folder {folder}")
    mirrors = [fetch(address, spelling.decode(), sources.mirrors) for spelling in hashes]
    return mirrors[0]
