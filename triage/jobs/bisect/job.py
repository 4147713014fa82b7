"""What all the parts of one bisection share, and the ranges of commits that it searches."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct, structs

from triage.jobs.bisect.observation import Observation, Observer
from triage.jobs.bisect.questions.question import Endpoints
from triage.jobs.bisect.request import Request
from triage.jobs.builds.kept_logs import keep_logs
from triage.jobs.project.project import Project
from triage.model.bisection import Step
from triage.model.document import Gap
from triage.model.errors import TriageError
from triage.text.decoding import printable
from triage_bisect.api.builds import Progress
from triage_bisect.api.revisions import PinnedCommit, Repository, pin_updates, submodule_updates
from triage_bisect.api.search import Verdict


class Range(Struct, frozen=True):
    """Commits to search: the project's own, or those of a submodule or a pinned repository."""

    repository: Repository
    good: str
    bad: str
    point: Callable[[str], PinnedCommit] = PinnedCommit
    path: str | None = None
    baseline: Observation | None = None  # in place of GOOD, if a branch from before GOOD made the move

    def label(self, commit: str) -> str:
        """Return how a commit of this range is named in messages."""
        return f"{self.path} at {commit[:12]}" if self.path else commit[:12]

    def labels(self, commits: Sequence[str]) -> dict[PinnedCommit, str]:
        """Return what to build for each of these commits, with its name."""
        return {self.point(commit): self.label(commit) for commit in commits}

    def from_merge_base(self) -> "Range":
        """Return the range that starts where the ends forked, which is GOOD if that is an ancestor of BAD."""
        return structs.replace(self, good=self.repository.common_ancestor(self.good, self.bad) or self.good)

    def observe_ends(self, observer: Observer) -> Endpoints:
        """Build and test GOOD and BAD."""
        good, bad = observer.observe(self.labels([self.good, self.bad]))
        if not (isinstance(good, Observation) and isinstance(bad, Observation)):
            raise TriageError(f"GOOD: {good}" if isinstance(good, str) else f"BAD: {bad}")
        return Endpoints(good, bad)

    def step(self, commit: str, verdict: Verdict, reason: str) -> Step:
        """Return the report's record of a commit that was tried."""
        subject, path = self.repository.subject(commit), self.path and printable(self.path)
        return Step(commit=commit, verdict=verdict, cached=False, subject=subject, reason=reason, path=path)


class Job(Struct, frozen=True):
    """One run of `triage bisect`."""

    request: Request
    project: Project
    span: Range
    progress: Progress
    folder: Path  # for the reports
    gaps: list[Gap] = []  # what could not be searched

    def keep_log_of_end(self, name: str, seen: Observation) -> str:
        """Save the logs of GOOD or of BAD, and return a line that says where they are."""
        return f"Its build log: {keep_logs(seen.built, self.folder, 'old' if name == 'GOOD' else 'new')}"

    def dependency_ranges(self, span: Range, parent: str, commit: str) -> Iterator[list[Range]]:
        """Yield two ranges for each submodule or pinned repository that a commit moved forward.

        They have the same commits, among the files of this commit and among those of its parent.
        """
        sources, old, new = self.project.sources, span.point(parent), span.point(commit)
        moves = list(submodule_updates(sources, old, new, span.path))
        for pin in self.project.pins if span.path is None else ():
            moves += pin_updates(sources, old, new, pin.file, pin.repository)
        for move in moves:
            if isinstance(move, str):
                self.note_gap(move)
            elif move.repository.common_ancestor(move.old.commit, move.new.commit) in (None, move.new.commit):
                self.note_gap(f"{move.path} was not searched: it moved back, or to an unrelated history")
            else:
                ends = move.repository, move.old.commit, move.new.commit
                yield [Range(*ends, partial(move.point, side), move.path) for side in (move.new, move.old)]

    def note_gap(self, message: str) -> None:
        """Record that something was not searched."""
        self.gaps.append(Gap(printable(message), "detail"))
