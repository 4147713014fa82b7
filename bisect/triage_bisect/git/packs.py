"""Sources as git packs, for a machine that shares no disk with this one.

A pack holds a commit's files as this machine checks them out: without those that sparse patterns exclude, and
with the content that filters such as Git LFS give. The other machine needs no remote, filter or credentials.
"""

import os
import threading
from pathlib import Path

from msgspec import Struct, structs

from triage_bisect.git.checkout import borrow_objects, check_out_commit
from triage_bisect.git.mirror import open_mirror
from triage_bisect.git.repository import Repository, git, git_bytes, object_format
from triage_bisect.git.source import Source
from triage_bisect.system.folders import remove

# With these attributes, git stores and writes every file byte for byte.
NO_CONVERSION = "* -text -eol -filter -ident -working-tree-encoding\n"


class Pack(Struct, frozen=True):
    """One commit and a tree of its checked-out files, without its history."""

    commit: str
    tree: str
    data: bytes


class Packer:
    """Packs each repository whole only once. Its other commits then travel as differences."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        # For each repository, a private one that holds the trees, and the first pack.
        self._bases: dict[Repository, tuple[Path, Pack]] = {}
        self._lock = threading.Lock()

    def packs(self, source: Source) -> tuple[list[Pack], list[Pack]]:
        """Return the base and the difference of each part of the source."""
        with self._lock:
            parts = [part for _, part in source.walk()]
            differences = list(map(self._difference, parts))
            return [self._bases[part.repository][1] for part in parts], differences

    def _difference(self, part: Source) -> Pack:
        if part.repository not in self._bases:
            store = self._scratch / str(len(self._bases))
            git(
                self._scratch,
                "init",
                "--quiet",
                "--bare",
                "--template=",
                *object_format(part.commit),
                store.name,
            )
            borrow_objects(part.repository, store)
            _turn_off_conversions(store)
            self._bases[part.repository] = store, _pack(store, part.commit, self._tree(part, store))
        store, base = self._bases[part.repository]
        tree = base.tree if part.commit == base.commit else self._tree(part, store)
        return _pack(store, part.commit, tree, base.tree)

    def _tree(self, part: Source, store: Path) -> str:
        """Check the commit out, and store its files as they come."""
        folder = self._scratch / "checkout"
        check_out_commit(part, folder)
        remove(store / "index")
        location = (f"--git-dir={store}", "--work-tree=.")
        git(folder, *location, "-c", "core.sparseCheckout=false", "add", "--all", "--force")
        remove(folder)
        return git(store, "--git-dir=.", "write-tree").strip()


def _pack(store: Path, commit: str, tree: str, base: str | None = None) -> Pack:
    """With a base, the pack has only the files that the base lacks."""
    files = git(store, "--git-dir=.", "rev-list", "--objects", tree, *([f"^{base}"] if base else []), "--")
    listing = os.fsencode(f"{commit}\n{files}")
    return Pack(
        commit, tree, git_bytes(store, "--git-dir=.", "pack-objects", "-q", "--stdout", stdin=listing)
    )


def _turn_off_conversions(git_folder: Path) -> None:
    (git_folder / "info").mkdir(exist_ok=True)
    (git_folder / "info/attributes").write_text(NO_CONVERSION)


def received(source: Source, bases: list[Pack], differences: list[Pack], mirrors: Path) -> Source:
    """Unpack what a client sent, and return the same source in repositories of this machine."""
    packs = iter(zip(bases, differences, strict=True))

    def moved(part: Source) -> Source:  # in the order of Source.walk
        base, difference = next(packs)
        repository = _unpacked(base, difference, mirrors)
        submodules = {path: moved(submodule) for path, submodule in part.submodules.items()}
        return structs.replace(part, repository=repository, tree=difference.tree, submodules=submodules)

    return moved(source)


def _unpacked(base: Pack, difference: Pack, mirrors: Path) -> Repository:
    folder = mirrors / f"received-{base.tree}"
    with open_mirror(folder, object_format(base.commit)) as mirror:
        _turn_off_conversions(folder)
        shallow = folder / "shallow"
        commits = shallow.read_text().split() if shallow.exists() else []
        for part in (base, difference):
            present = (mirror.query("cat-file", "-e", name) is not None for name in (part.commit, part.tree))
            if part.commit not in commits or not all(present):
                git(folder, "--git-dir=.", "index-pack", "--stdin", stdin=part.data)
                commits.append(part.commit)
                partial = shallow.with_suffix(".partial")
                partial.write_text("".join(f"{commit}\n" for commit in commits))
                partial.replace(shallow)
    return mirror
