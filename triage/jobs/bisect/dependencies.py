"""Finds the submodules and pinned repositories that a search can go on in."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from triage.jobs.bisect.judge import Range
from triage.jobs.project.config import Pin
from triage.model.document import Gap
from triage.text.decoding import printable
from triage_bisect.api.revisions import DependencyUpdate, Sources, pin_updates, submodule_updates


class Dependencies(Struct, frozen=True):
    """The dependencies of a project. `gaps` collects what could not be searched."""

    sources: Sources
    pins: Sequence[Pin]
    gaps: list[Gap] = []

    def updates(self, span: Range, parent: str, commit: str) -> Iterator[DependencyUpdate]:
        """Yield the dependencies that a commit moved forward."""
        old, new = span.point(parent), span.point(commit)
        moves = list(submodule_updates(self.sources, old, new, span.path))
        for pin in self.pins if span.path is None else ():
            moves += pin_updates(self.sources, old, new, pin.file, pin.repository)
        for move in moves:
            if isinstance(move, str):
                self.note(move)
            elif move.repository.common_ancestor(move.old.commit, move.new.commit) in (None, move.new.commit):
                self.note(f"{move.path} was not searched: it moved back, or to an unrelated history")
            else:
                yield move

    def note(self, message: str) -> None:
        """Record that something was not searched."""
        self.gaps.append(Gap(printable(message), "detail"))
