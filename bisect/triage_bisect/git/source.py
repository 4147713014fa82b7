"""Exactly what gets built: a commit, its submodules, and any edits on top."""

import os
from collections.abc import Container, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from msgspec import Struct, structs

from triage_bisect.git.repository import GITLINK, Entry, Repository
from triage_bisect.git.submodules import Submodules
from triage_bisect.system.errors import DriverError
from triage_bisect.system.folders import links_above
from triage_bisect.system.stamps import content_stamp, digest, is_under
from triage_bisect.system.text import printable

LARGEST_INLINE_EDIT = 1 << 20


class Edit(Struct, frozen=True, kw_only=True):
    """A file that differs from the commit. With no content, link or original, it is deleted."""

    path: str
    content: bytes | None = None
    link: str | None = None
    original: tuple[str, str] | None = None  # a large file to copy, and the stamp of its content
    executable: bool = False

    @property
    def is_deletion(self) -> bool:
        """Whether the edit removes the file."""
        return self.content is None and self.link is None and self.original is None


class Source(Struct, frozen=True, kw_only=True):
    """One revision to build: a commit, the sources of its submodules, and edits and patches on top."""

    repository: Repository
    commit: str
    tree: str | None = None  # on a cluster's worker, the commit's files as the client checked them out
    submodules: dict[str, "Source"] = {}
    missing: dict[str, str] = {}  # the submodules that could not be had, and their commits
    edits: tuple[Edit, ...] = ()
    patches: tuple[bytes, ...] = ()  # each is applied if it fits

    @property
    def files(self) -> str:
        """The name under which git has the files: the commit, or the tree that stands for it."""
        return self.tree or self.commit

    def walk(self, prefix: str = "") -> Iterator[tuple[str, "Source"]]:
        """Yield this source and its submodules at any depth, each with its prefix: "" or "third_party/x/"."""
        yield prefix, self
        for path, submodule in self.submodules.items():
            yield from submodule.walk(f"{prefix}{path}/")

    def all_missing(self) -> dict[str, str]:
        """Return the commit of each submodule, at any depth, that could not be fetched."""
        return {
            prefix + path: commit for prefix, part in self.walk() for path, commit in part.missing.items()
        }

    def identity(self, paths: Sequence[str] = ()) -> str:
        """Return a digest of all that a build can read here.

        That includes the commits, which `git describe` can put into the code. With `paths`, the user has
        said that only those files count.
        """
        files: list[object] = [self.patches, sorted(self.all_missing().items())]
        for prefix, part in self.walk():
            files += [] if paths else [prefix, part.commit]
            entries = (e for e in part.repository.entries(part.files) if e.mode != GITLINK)
            files += [
                (prefix + e.path, e.mode, e.hash) for e in entries if path_matches(prefix + e.path, paths)
            ]
            files += [
                (prefix, structs.astuple(e)) for e in part.edits if path_matches(prefix + e.path, paths)
            ]
        return digest(files)


def path_matches(path: str, patterns: Sequence[str]) -> bool:
    """Return whether a path is in one of these folders or fits one of these globs. With none, any does."""
    return not patterns or any(
        (plain := os.path.normpath(pattern)) == "." or is_under(path, plain) or fnmatchcase(path, plain)
        for pattern in patterns
    )


class Sources(Struct, frozen=True):
    """Makes a `Source` for any revision of one repository."""

    repository: Repository
    mirrors: Path  # where to keep the submodules that have to be fetched
    skipped: Sequence[str] = ()

    def at(self, revision: str, pins: Mapping[str, str] | None = None) -> Source:
        """Return the source of a revision. `pins` sets submodules, named from the top, to other commits."""
        return self._source(self.repository, self.repository.resolve(revision), "", pins or {}, live=False)

    def worktree(self) -> Source:
        """Return HEAD with all that is not committed yet, untracked files included."""
        if self.repository.bare:
            raise DriverError(f"{self.repository.root} is a bare repository, so it has no WORKTREE")
        return self._source(self.repository, self.repository.resolve("HEAD"), "", {}, live=True)

    def _source(
        self, repository: Repository, commit: str, prefix: str, pins: Mapping[str, str], live: bool
    ) -> Source:
        entries = _index(repository) if live else repository.entries(commit)
        finder = Submodules(repository, commit, self.mirrors)
        submodules, missing = {}, {}
        for entry in entries:
            path = prefix + entry.path
            if entry.mode != GITLINK or (self.skipped and path_matches(path, self.skipped)):
                continue
            if repository.outside_sparse_checkout(entry.path):
                continue
            if live and links_above(Path(repository.root, entry.path), Path(repository.root)):
                continue  # to git it is deleted, and the link is an edit
            wanted = pins.get(path, entry.hash)
            if live and (own := finder.checked_out(entry.path)):
                submodules[entry.path] = self._source(own, own.resolve("HEAD"), f"{path}/", pins, live=True)
            elif holder := finder.repository_with(entry.path, wanted):
                submodules[entry.path] = self._source(holder, wanted, f"{path}/", pins, live=False)
            else:
                missing[entry.path] = wanted
        edits = _edits(repository) if live else ()
        return Source(
            repository=repository, commit=commit, submodules=submodules, missing=missing, edits=edits
        )


def renamed_files(old: Source, new: Source, checked_out: Container[str]) -> dict[str, str]:
    """Return the new path of each checked-out file that moved, by its old path, in submodules too."""

    def is_checked_out(prefix: str, path: str) -> bool:
        return printable(prefix + path) in checked_out

    moved: dict[str, str] = {}
    old_parts = dict(old.walk())
    for prefix, part in new.walk():
        if (before := old_parts.get(prefix)) and part.repository.has(before.commit):
            found = part.repository.renamed_files(before.commit, part.commit, partial(is_checked_out, prefix))
            moved |= {prefix + source: prefix + target for source, target in found.items()}
    forward = _uncommitted_renames(new)
    backward = {target: source for source, target in _uncommitted_renames(old).items()}
    return forward | backward | {source: forward.get(target, target) for source, target in moved.items()}


def _uncommitted_renames(source: Source) -> dict[str, str]:
    """Pair each deleted file with a new one that git sees as its rename, or that holds the same bytes."""
    deleted = [edit.path for edit in source.edits if edit.is_deletion]
    if not deleted:
        return {}
    repository = source.repository
    fields = repository.git("diff-index", "-z", "-M", "--name-status", "--diff-filter=R", "HEAD").split("\0")
    by_content = {edit.content: edit.path for edit in source.edits if edit.content}
    former = [entry for entry in repository.entries(source.commit, deleted) if entry.mode != GITLINK]
    contents = zip(former, repository.blobs([entry.hash for entry in former]), strict=True)
    same = {entry.path: by_content[content] for entry, content in contents if content in by_content}
    return same | dict(zip(fields[1::3], fields[2::3], strict=False))


def _index(repository: Repository) -> list[Entry]:
    rows = (row.split("\t", 1) for row in repository.git("ls-files", "--stage", "-z").split("\0") if row)
    return [Entry(about[:6], about.split()[1], path) for about, path in rows]


def _edits(repository: Repository) -> tuple[Edit, ...]:
    status = repository.git("status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=all")
    paths = {row[3:] for row in status.split("\0") if row}
    # git status keeps quiet about files marked assume-unchanged (lower case) or skip-worktree (S).
    for row in repository.git("ls-files", "-v", "-z").split("\0"):
        if row[:1].islower() or (row[:1] == "S" and os.path.lexists(Path(repository.root, row[2:]))):
            paths.add(row[2:])
    # An untracked repository inside this one is listed as a folder.
    for nested in [path for path in paths if path.endswith("/")]:
        inner = Repository.around(Path(repository.root, nested))
        listing = inner.git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        paths = (paths - {nested}) | {nested + path for path in listing.split("\0") if path}
    return tuple(_edit(Path(repository.root, path), path) for path in sorted(paths))


def _edit(file: Path, path: str) -> Edit:
    if file.is_symlink():
        return Edit(path=path, link=os.readlink(file))
    if not file.is_file():
        return Edit(path=path)
    status = file.stat()
    executable = bool(status.st_mode & 0o100)
    if status.st_size > LARGEST_INLINE_EDIT:
        return Edit(path=path, original=(str(file), content_stamp(str(file))), executable=executable)
    return Edit(path=path, content=file.read_bytes(), executable=executable)
