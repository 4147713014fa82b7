"""Diffs the source files of two revisions, and finds the commits that touched each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from triage.compare.diff import lines
from triage.model.source_change import Commit, FileEdit
from triage.redaction.process import redactor
from triage.text.counting import count
from triage.text.decoding import decode, printable
from triage_bisect.api.revisions import Source, SourceFiles

FILES_SHOWN = 50
LARGEST_FILE = 2 << 20
DIFF_LINES = 200  # for each file
COMMITS_LISTED = 10  # for each file


class SourceDifference:
    """The files in which two revisions differ, submodules and uncommitted edits included."""

    def __init__(self, old: Source, new: Source, renames: Mapping[str, str] | None = None) -> None:
        """`renames` gives the new path of each moved file by its old path."""
        self._old, self._new = old, new
        self.old_files, self.new_files = SourceFiles(old), SourceFiles(new)
        self._before, self._after = self.old_files.versions(), self.new_files.versions()
        self._new_path = {
            source: target
            for source, target in (renames or {}).items()
            if source in self._before and source not in self._after and target in self._after
        }
        self._old_path = {target: source for source, target in self._new_path.items()}

    @cached_property
    def paths(self) -> set[str]:
        """The path of each file whose content differs. A moved file goes by its new path."""
        before = {self.new_path(path): version for path, version in self._before.items()}
        return {path for path, _ in before.items() ^ self._after.items()}

    def new_path(self, old_path: str) -> str:
        """Return where a file of the old side is on the new side."""
        return self._new_path.get(old_path, old_path)

    def old_path(self, path: str) -> str:
        """Return where a file of the new side was on the old side."""
        return self._old_path.get(path, path)

    def contents(self, paths: Sequence[str]) -> tuple[dict[str, bytes], dict[str, bytes]]:
        """Return the old and the new contents of these files, by their new paths. A side may lack some."""
        before = self.old_files.contents(filter(self.old_files.has, map(self.old_path, paths)))
        after = self.new_files.contents(filter(self.new_files.has, paths))
        return {self.new_path(path): content for path, content in before}, dict(after)

    def among(self, old_paths: Iterable[str], new_paths: Iterable[str]) -> list[str]:
        """Return those of some files of the old side and of the new that were edited, by their new paths."""
        return sorted(self.paths.intersection([*map(self.new_path, old_paths), *new_paths]))

    def first_edits(self, files: Sequence[str]) -> tuple[list[FileEdit], int]:
        """Return the diff and the commits of as many files as a report shows, and how many are left out."""
        paths = files[:FILES_SHOWN]
        before, after = self.contents(paths)
        commits, uncommitted = self._commits(paths), {*_uncommitted(self._old), *_uncommitted(self._new)}
        edits = []
        for path in paths:
            edit = FileEdit(
                path=path,
                status="added" if path not in before else "changed" if path in after else "removed",
                old_path=self._old_path.get(path),
                commits=commits[path][:COMMITS_LISTED],
                more_commits=len(commits[path][COMMITS_LISTED:]),
                uncommitted=path in uncommitted,
            )
            add_diff(edit, before.get(path, b""), after.get(path, b""))
            edits.append(edit)
        return edits, len(files) - len(paths)

    def _commits(self, paths: Sequence[str]) -> dict[str, list[Commit]]:
        """Return, for each file, the commits that touched it and that only one side has."""
        found: dict[str, list[Commit]] = defaultdict(list)
        old_parts = dict(self._old.walk())
        for prefix, part in self._new.walk():
            inside = [f":(literal){path.removeprefix(prefix)}" for path in paths if path.startswith(prefix)]
            old = old_parts.get(prefix)
            if not inside or not old or old.commit == part.commit or not part.repository.has(old.commit):
                continue
            log = part.repository.edited_files(f"{old.commit}...{part.commit}", "--", *inside)
            for commit, subject, names in log:
                for name in names:
                    found[prefix + name].append(Commit(commit, subject))
        return found


def _uncommitted(source: Source) -> Iterator[str]:
    return (printable(prefix + edit.path) for prefix, part in source.walk() for edit in part.edits)


def shown_lines(content: bytes) -> list[str]:
    """Return the lines of a source file without its secrets.

    The whole file is redacted, since a line may hold a secret without the line that shows it to be one.
    """
    return _lines(redactor().text(decode(content)))


def add_diff(edit: FileEdit, old: bytes, new: bytes) -> None:
    """Give an edit the diff between two contents of its file, or a note that says why there is none."""
    if max(len(old), len(new)) > LARGEST_FILE:
        edit.note = "The file is too large to show."
        return
    texts = decode(old), decode(new)
    if any("\0" in text for text in texts):
        edit.note = "The file is binary."
        return
    before, after = shown_lines(old), shown_lines(new)
    changes = lines.edits(before, after)
    if not changes:
        same = _lines(texts[0]) == _lines(texts[1])
        edit.note = "Only its encoding or line endings differ." if same else "Only redacted text differs."
        return
    edit.line = max(1, min(changes[0].new_start + 1, len(after)))
    body = []
    for hunk in lines.hunks(changes):
        span, text = lines.hunk_lines(before, after, hunk)
        body += [lines.hunk_header(span), *text]
    if len(body) > DIFF_LINES:
        edit.note = f"The diff has {count(len(body) - DIFF_LINES, 'more line')}."
    header = [f"--- a/{edit.old_path or edit.path}", f"+++ b/{edit.path}"]
    edit.diff = "".join(f"{line}\n" for line in (*header, *body[:DIFF_LINES]))


def _lines(text: str) -> list[str]:
    """Split at line feeds only, as git does. Python's splitlines would also split at a form feed."""
    return text.removesuffix("\n").split("\n") if text else []
