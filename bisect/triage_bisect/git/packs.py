"""Sources as git packs, for a machine that shares no disk with this one.

A pack holds a commit's files as this machine checks them out: without those that sparse patterns exclude, and
with the content that filters such as Git LFS give. The other machine needs no remote, filter or credentials.
"""

import os
import threading
from pathlib import Path

from msgspec import Struct, structs

from triage_bisect.git.checkout import check_out_commit
from triage_bisect.git.mirror import open_mirror
from triage_bisect.git.repository import Repository, git, git_bytes
from triage_bisect.git.source import Source
from triage_bisect.system.folders import remove, write_atomically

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
        self._bases: dict[Repository, tuple[Repository, Pack]] = {}
        self._lock = threading.Lock()

    def packs(self, source: Source) -> tuple[list[Pack], list[Pack]]:
        """Return the base and the difference of each part of the source."""
        with self._lock:
            parts = [part for _, part in source.walk()]
            differences = list(map(self._difference, parts))
            return [self._bases[part.repository][1] for part in parts], differences

    def _difference(self, part: Source) -> Pack:
        if part.repository not in self._bases:
            store = Repository.create(self._scratch / str(len(self._bases)), part.commit, bare=True)
            store.borrow_objects(part.repository)
            _turn_off_conversions(store)
            self._bases[part.repository] = store, _pack(store, part.commit, self._tree(part, store))
        store, base = self._bases[part.repository]
        tree = base.tree if part.commit == base.commit else self._tree(part, store)
        return _pack(store, part.commit, tree, base.tree)

    def _tree(self, part: Source, store: Repository) -> str:
        """Check the commit out, and store its files as they come."""
        folder = self._scratch / "checkout"
        check_out_commit(part, folder)
        remove(Path(store.root, "index"))
        location = (f"--git-dir={store.root}", "--work-tree=.")
        git(folder, *location, "-c", "core.sparseCheckout=false", "add", "--all", "--force")
        remove(folder)
        return store.git("write-tree").strip()


def _pack(store: Repository, commit: str, tree: str, base: str | None = None) -> Pack:
    """With a base, the pack has only the files that the base lacks."""
    files = store.git("rev-list", "--objects", tree, *([f"^{base}"] if base else []), "--")
    listing = os.fsencode(f"{commit}\n{files}")
    data = git_bytes(store.root, "--git-dir=.", "pack-objects", "-q", "--stdout", stdin=listing)
    return Pack(commit, tree, data)


def _turn_off_conversions(repository: Repository) -> None:
    Path(repository.git_folder, "info").mkdir(exist_ok=True)
    Path(repository.git_folder, "info/attributes").write_text(NO_CONVERSION)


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
    with open_mirror(folder, base.commit) as mirror:
        _turn_off_conversions(mirror)
        shallow = folder / "shallow"
        commits = shallow.read_text().split() if shallow.exists() else []
        for part in (base, difference):
            present = (mirror.query("cat-file", "-e", name) is not None for name in (part.commit, part.tree))
            if part.commit not in commits or not all(present):
                mirror.git("index-pack", "--stdin", stdin=part.data)
                commits.append(part.commit)
                write_atomically(shallow, "".join(f"{commit}\n" for commit in commits))
    return mirror
