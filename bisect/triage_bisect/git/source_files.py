"""Reads the files of a revision without checking it out."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from msgspec import structs

from triage_bisect.git.repository import GITLINK
from triage_bisect.git.source import Edit, Source
from triage_bisect.system.text import printable

LINK, PROGRAM = "120000", "100755"  # git's modes


class SourceFiles:
    """The files of a source with its submodules and uncommitted edits, by their paths from the top."""

    def __init__(self, source: Source) -> None:
        self._files: dict[str, tuple[Source, str | Edit]] = {}
        for prefix, part in source.walk():
            entries = (entry for entry in part.repository.entries(part.commit) if entry.mode != GITLINK)
            self._files |= {printable(prefix + entry.path): (part, entry.hash) for entry in entries}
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
            path: version if isinstance(version, str) else _blob_hash(_content_of(version), part.commit)
            for path, (part, version) in self._files.items()
        }

    def contents(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Yield the path and the content of each of these files, in no fixed order."""
        committed: dict[str, tuple[Source, dict[str, str]]] = {}
        for path in paths:
            part, version = self._files[path]
            if isinstance(version, Edit):
                yield path, _content_of(version)
            else:
                committed.setdefault(part.repository.git_folder, (part, {}))[1][path] = version
        for part, hashes in committed.values():
            yield from zip(hashes, part.repository.blobs(list(hashes.values())), strict=True)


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
    modes = _modes(source) | _modes(other)
    edits = []
    for path, content in files.items():
        if content is not None and modes[path] == LINK:
            edits.append(Edit(path=path, link=os.fsdecode(content)))
        else:
            edits.append(Edit(path=path, content=content, executable=modes[path] == PROGRAM))
    return _edited(source, edits)


def _modes(source: Source) -> dict[str, str]:
    modes: dict[str, str] = {}
    for prefix, part in source.walk():
        modes |= {
            printable(prefix + entry.path): entry.mode for entry in part.repository.entries(part.commit)
        }
        for edit in part.edits:
            modes[printable(prefix + edit.path)] = LINK if edit.link else PROGRAM if edit.executable else ""
    return modes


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
