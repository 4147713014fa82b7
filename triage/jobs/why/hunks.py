"""Splits the difference between two revisions into hunks, and makes the files that have only some of them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from triage.compare.diff import lines
from triage.jobs.builds.file_edits import SourceDifference, add_diff
from triage.model import explanation
from triage.model.source_change import FileEdit

# tile_size, kMaxBlockSize
NAME = re.compile(rb"\b[A-Za-z_]\w+")
# // a comment
COMMENT = re.compile(rb"//.*")


class Hunk(NamedTuple):
    """Some edits of one file, which are applied together or not at all."""

    path: str
    edits: tuple[lines.Edit, ...]


class _File(NamedTuple):
    old_path: str
    old: list[bytes] | None  # its lines; None if the side lacks the file
    new: list[bytes] | None
    edits: list[lines.Edit]


class Patch:
    """The edits to some of the files in which two revisions differ."""

    def __init__(self, difference: SourceDifference, paths: Iterable[str]) -> None:
        paths = sorted(paths)
        before, after = difference.contents(paths)
        self._files = {
            path: _file(difference.old_path(path), before.get(path), after.get(path)) for path in paths
        }
        self._new_path = {file.old_path: path for path, file in self._files.items()}
        self.hunks = [
            Hunk(path, tuple(group))
            for path, file in self._files.items()
            for group in lines.hunks(file.edits)
        ]

    def files(self, hunks: Iterable[Hunk]) -> dict[str, bytes | None]:
        """Return the files of the old side with these hunks, as far as they differ from the new side's.

        None stands for a file that is absent. A file that moved is there under both of its paths.
        """
        applied = _by_path(hunks)
        files: dict[str, bytes | None] = {}
        for path, file in self._files.items():
            content = _content(file, applied[path])
            if len(applied[path]) < len(file.edits):
                files[path] = content
            if file.old_path != path:
                files[file.old_path] = content
        return files

    def clusters(self) -> list[list[Hunk]]:
        """Group the hunks that share a name which the change brings in or does away with.

        Those seldom compile apart, so a search saves many compiles if it takes them together at first.
        """
        files = self._files.values()
        changing = _names(line for file in files for line in file.old or ())
        changing ^= _names(line for file in files for line in file.new or ())
        clusters: list[tuple[set[bytes], list[Hunk]]] = []
        for hunk in self.hunks:
            file = self._files[hunk.path]
            edited = [(file.old or [])[edit.old_start : edit.old_end] for edit in hunk.edits]
            edited += [(file.new or [])[edit.new_start : edit.new_end] for edit in hunk.edits]
            names, members = changing & _names(chain(*edited)), [hunk]
            for other in [cluster for cluster in clusters if cluster[0] & names]:
                clusters.remove(other)
                names, members = names | other[0], other[1] + members
            clusters.append((names, members))
        return [sorted(members) for _, members in clusters]

    def described(self, hunks: Iterable[Hunk], entangled: Iterable[Hunk] = ()) -> list[explanation.Hunk]:
        """Return the hunks as a report shows them, with neighbours joined and with their secrets removed.

        `entangled` are those without which the rest do not compile. They come last.
        """
        described, only_compile = [], _by_path(entangled)
        for path, edits in _by_path(hunks).items():
            file = self._files[path]
            for group in lines.hunks(sorted(edits)):
                # Against the new file, the lines around the hunk have the numbers that an editor shows.
                without = _content(file, set(file.edits).difference(group))
                edit = FileEdit(path=path, status="changed")
                add_diff(edit, without or b"", b"".join(file.new or []))
                line = max(1, min(group[0].new_start + 1, len(file.new or [])))
                described.append(
                    explanation.Hunk(
                        file=path,
                        line=line,
                        diff=edit.diff or "",
                        needed_to_compile=only_compile[path].issuperset(group),
                    )
                )
        return sorted(described, key=lambda hunk: hunk.needed_to_compile)

    def on_new_side(self, old_path: str, line: int) -> tuple[str, int]:
        """Return where a line of the old side is on the new one. An edited line goes to what replaced it."""
        if (path := self._new_path.get(old_path)) is None:
            return old_path, line
        shift = 0
        for edit in self._files[path].edits:
            if line <= edit.old_start:
                break
            if line <= edit.old_end:
                return path, max(1, min(edit.new_start + line - edit.old_start, edit.new_end))
            shift = edit.new_end - edit.old_end
        return path, line + shift


def single_edits(hunks: Sequence[Hunk]) -> list[Hunk]:
    """Split hunks at their unchanged lines, since a harmless edit may lie beside the one that matters."""
    return [Hunk(hunk.path, (edit,)) for hunk in hunks for edit in hunk.edits]


def _names(code: Iterable[bytes]) -> set[bytes]:
    return {name for line in code for name in NAME.findall(COMMENT.sub(b"", line))}


def _file(old_path: str, old: bytes | None, new: bytes | None) -> _File:
    before, after = (None if content is None else content.splitlines(keepends=True) for content in (old, new))
    if old is None or new is None or b"\0" in old or b"\0" in new:
        whole = lines.Edit(0, len(before or []), 0, len(after or []))
        return _File(old_path, before, after, [] if old == new else [whole])
    return _File(old_path, before, after, lines.edits(before or [], after or []))


def _by_path(hunks: Iterable[Hunk]) -> defaultdict[str, set[lines.Edit]]:
    edits: defaultdict[str, set[lines.Edit]] = defaultdict(set)
    for hunk in hunks:
        edits[hunk.path].update(hunk.edits)
    return edits


def _content(file: _File, applied: set[lines.Edit]) -> bytes | None:
    if file.old is None or file.new is None:
        chosen = file.new if applied else file.old
        return None if chosen is None else b"".join(chosen)
    content = list(file.old)
    for edit in sorted(applied, reverse=True):
        content[edit.old_start : edit.old_end] = file.new[edit.new_start : edit.new_end]
    return b"".join(content)
