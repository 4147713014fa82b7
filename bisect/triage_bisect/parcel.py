"""Sources as git packs, for a machine that shares no disk with this one."""

import os
import threading
from pathlib import Path

from msgspec import Struct, structs

from triage_bisect.checkout import object_format
from triage_bisect.git import Repository, git, git_bytes
from triage_bisect.mirror import open_mirror
from triage_bisect.source import Source


class Pack(Struct, frozen=True):
    """One commit and its files, without its history."""

    commit: str
    data: bytes


def pack(repository: Repository, commit: str, base: str | None = None) -> Pack:
    """With a base, only the files that its pack lacks."""
    without = [f"^{base}^{{tree}}"] if base else []
    files = repository.git("rev-list", "--objects", f"{commit}^{{tree}}", *without, "--")
    listing = os.fsencode(f"{commit}\n{files}")
    arguments = ("--git-dir=.", "pack-objects", "--quiet", "--stdout")
    return Pack(commit, git_bytes(repository.git_folder, *arguments, stdin=listing))


class Packer:
    """Packs each repository whole only once. Its other commits then travel as differences."""

    def __init__(self) -> None:
        self._bases: dict[Repository, Pack] = {}
        self._lock = threading.Lock()

    def packs(self, source: Source) -> tuple[list[Pack], list[Pack]]:
        """The base and the difference of each part of the source."""
        parts = [part for _, part in source.walk()]
        with self._lock:
            for part in parts:
                if part.repository not in self._bases:
                    self._bases[part.repository] = pack(part.repository, part.commit)
        bases = [self._bases[part.repository] for part in parts]
        return bases, [pack(p.repository, p.commit, b.commit) for p, b in zip(parts, bases, strict=True)]


def received(source: Source, bases: list[Pack], differences: list[Pack], mirrors: Path) -> Source:
    """The same source, in repositories of this machine."""
    repositories = (_unpacked(*packs, mirrors) for packs in zip(bases, differences, strict=True))

    def moved(part: Source) -> Source:  # in the order of Source.walk
        repository = next(repositories)
        submodules = {path: moved(submodule) for path, submodule in part.submodules.items()}
        return structs.replace(part, repository=repository, submodules=submodules)

    return moved(source)


def _unpacked(base: Pack, difference: Pack, mirrors: Path) -> Repository:
    folder = mirrors / f"received-{base.commit}"
    with open_mirror(folder, object_format(base.commit)) as mirror:
        shallow = folder / "shallow"
        commits = shallow.read_text().split() if shallow.exists() else []
        for part in (base, difference):
            if part.commit not in commits or not mirror.has(part.commit):
                git(folder, "--git-dir=.", "index-pack", "--stdin", stdin=part.data)
                commits.append(part.commit)
                partial = shallow.with_suffix(".partial")
                partial.write_text("".join(f"{commit}\n" for commit in commits))
                partial.replace(shallow)
    return mirror
