"""Reads the files of a revision without checking it out."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from msgspec import structs

from triage_bisect.git.repository import GITLINK, Entry, Repository
from triage_bisect.git.source import Edit, Source
from triage_bisect.system.text import printable

LINK, PROGRAM = "120000", "100755"  # git's modes


class SourceFiles:
    """The files of a source with its submodules and uncommitted edits, by their paths from the top."""

    def __init__(self, source: Source) -> None:
        self._files: dict[str, tuple[Source, Entry | Edit]] = {}
        for prefix, part in source.walk():
            entries = (entry for entry in part.repository.entries(part.commit) if entry.mode != GITLINK)
            self._files |= {printable(prefix + entry.path): (part, entry) for entry in entries}
            for edit in part.edits:
                self._files[printable(prefix + edit.path)] = part, edit
                if edit.is_deletion:
                    del self._files[printable(prefix + edit.path)]

    def has(self, path: str) -> bool:
        """Return whether the source has this file."""
        return path in self._files

    def versions(self) -> dict[str, str]:
        """Return the hash that git gives the content of each file."""
        return {
            path: file.hash if isinstance(file, Entry) else _blob_hash(_content_of(file), part.commit)
            for path, (part, file) in self._files.items()
        }

    def mode(self, path: str) -> str:
        """Return git's mode for a file, which tells a link and a program from a plain file."""
        file = self._files[path][1]
        return file.mode if isinstance(file, Entry) else LINK if file.link else PROGRAM * file.executable

    def contents(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Yield the path and the content of each of these files, in no fixed order."""
        committed: dict[Repository, dict[str, str]] = {}
        for path in paths:
            part, file = self._files[path]
            if isinstance(file, Edit):
                yield path, _content_of(file)
            else:
                committed.setdefault(part.repository, {})[path] = file.hash
        for repository, hashes in committed.items():
            yield from zip(hashes, repository.blobs(list(hashes.values())), strict=True)


def _content_of(edit: Edit) -> bytes:
    if edit.original:
        return Path(edit.original[0]).read_bytes()
    return edit.content if edit.content is not None else printable(edit.link or "").encode()


def _blob_hash(content: bytes, commit: str) -> str:
    algorithm = "sha1" if len(commit) == hashlib.sha1().digest_size * 2 else "sha256"
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content)).hexdigest()


def with_files(source: Source, files: Mapping[str, bytes | None], other: Source) -> Source:
    """Return a source in which these files have other contents. None deletes a file.

    Whether a file is a link or a program is taken from the other revision, if that has it.
    """
    own, others = SourceFiles(source), SourceFiles(other)
    edits = []
    for path, content in files.items():
        mode = (others if others.has(path) else own).mode(path)
        if content is not None and mode == LINK:
            edits.append(Edit(path=path, link=os.fsdecode(content)))
        else:
            edits.append(Edit(path=path, content=content, executable=mode == PROGRAM))
    return _edited(source, edits)


def _edited(source: Source, edits: list[Edit]) -> Source:
    """Give each edit to the submodule that holds its file, since a submodule is checked out by itself."""
    submodules = {}
    for name, submodule in source.submodules.items():
        inside = [edit for edit in edits if edit.path.startswith(f"{name}/")]
        edits = [edit for edit in edits if edit not in inside]
        moved = [structs.replace(edit, path=edit.path.removeprefix(f"{name}/")) for edit in inside]
        submodules[name] = _edited(submodule, moved)
    by_path = {edit.path: edit for edit in (*source.edits, *edits)}
    return structs.replace(source, submodules=submodules, edits=tuple(by_path.values()))
