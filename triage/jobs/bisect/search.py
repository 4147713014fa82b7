"""Searches for one culprit or for each change, through merges and into submodules."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal

from msgspec import Struct, structs

from triage.jobs.bisect.job import Job, Range
from triage.jobs.bisect.judge import Judge
from triage.jobs.bisect.questions.kernels import KernelChange
from triage.jobs.bisect.questions.user_test import TestFails
from triage.measure.flaky import MOST_ATTEMPTS
from triage.model.bisection import Change
from triage.text.counting import count
from triage.text.decoding import printable
from triage.text.progress_bar import ProgressBar
from triage_bisect.api.revisions import History
from triage_bisect.api.search import ChangeFinder, Verdict, find_first_bad, rounds_left


class SearchResult(Struct):
    """What a search of one range found, and what it found inside a submodule that the culprit updated."""

    span: Range
    candidates: list[str]
    parent: str | None = None  # set if the one candidate is the culprit
    inside: "SearchResult | None" = None
    confirmed: bool | None = None  # by fresh runs, for the questions that noise can get wrong
    doubt: Literal["skips", "noise"] = "skips"  # why there are only candidates, if so

    @property
    def culprit(self) -> str | None:
        """The first bad commit, or None if there are only candidates."""
        return self.candidates[0] if self.parent else None


class Search(Struct, frozen=True):
    """Drives the driver's search algorithms with the verdicts of a judge."""

    job: Job
    judge: Judge
    jobs: int  # how many commits a round tries

    def culprit(self, span: Range) -> SearchResult:
        """Find the first bad commit of a range, and go on in the submodule that it moved, if that is why."""
        history = History.between(span.repository, span.good, span.bad)
        history = history.first_parents() if self.job.request.first_parent else history
        question = self.judge.question
        if isinstance(question, TestFails):
            found = self._confirmed_first_bad(span, history, question)
        else:
            found = self._first_bad(span, history)
        if found.parent and (inner := self._inner_range(span, found.parent, found.candidates[0])):
            self.job.progress.step(f"{span.label(found.candidates[0])} moves {inner.path}; searching there")
            found.inside = self.culprit(inner)
        return found

    def _confirmed_first_bad(self, span: Range, history: History, question: TestFails) -> SearchResult:
        """Search until fresh runs confirm a culprit. Their results correct the verdicts for the next try."""
        for _ in range(MOST_ATTEMPTS):
            found = self._first_bad(span, history)
            if not (culprit := found.culprit):
                found.confirmed = False
                return found
            self.job.progress.step(f"{span.label(culprit)}: confirming with fresh runs of it and its parent")
            parents = history.parents[culprit]
            verdicts = zip(parents, self.judge.verdicts(span, parents), strict=True)
            # A branch that forked before GOOD may have a parent that cannot be tested.
            before = [parent for parent, verdict in verdicts if verdict == "good"] or [span.good]
            seen = self.judge.observation(span, culprit)
            if all(question.confirm(self.judge.observation(span, parent), seen) for parent in before):
                found.confirmed = True
                return found
            if question.ends_are_alike:
                break
            self.job.progress.step(f"{span.label(culprit)}: not confirmed; searching on")
            self.judge.forget()
        return SearchResult(span, list(history.parents), confirmed=False, doubt="noise")

    def _first_bad(self, span: Range, history: History) -> SearchResult:
        def verdicts(commits: Sequence[str], suspects: int) -> list[Verdict]:
            left = rounds_left(suspects, self.jobs)
            rounds = count(left, "step" if self.jobs == 1 else "round")
            self.job.progress.step(f"{count(suspects, 'commit')} left, about {rounds}")
            bar.update(bar.done, bar.done + left)
            results = self.judge.verdicts(span, commits)
            bar.update(bar.done + 1)
            return results

        with ProgressBar("bisecting") as bar:
            found = SearchResult(span, find_first_bad(history, verdicts, self.jobs))
        parents = history.parents[found.candidates[0]]
        if len(found.candidates) > 1 or not parents:
            return found
        # Inside a submodule, the old end may not build with the files around it.
        if parents[0] == span.good and self.judge.verdicts(span, [span.good]) == ["skip"]:
            return found
        found.parent = parents[0]
        return found

    def changes(self, span: Range) -> Iterator[Change]:
        """Yield each commit of a range that changed a kernel, oldest first."""
        question = self.judge.question
        assert isinstance(question, KernelChange)

        def usable(commits: Sequence[str], left: int) -> list[bool]:
            self.job.progress.step(f"at most {count(left, 'commit')} left")
            bar.update(max(0, commits_in_range - left), commits_in_range)
            return [verdict != "skip" for verdict in self.judge.verdicts(span, commits)]

        @cache
        def changed(old: str, new: str) -> frozenset[str]:
            sides = (self.judge.observation(span, old), self.judge.observation(span, new))
            difference = question.difference(*sides, self.judge.ends)
            self.judge.gaps += self.judge.blocking(difference.gaps)
            return frozenset(difference.statuses)

        finder = ChangeFinder(
            repository=span.repository,
            usable=usable,
            changed=changed,
            jobs=self.jobs,
            first_parent=self.job.request.first_parent,
        )
        commits_in_range = len(History.between(span.repository, span.good, span.bad).parents)
        with ProgressBar("searching") as bar:
            attributions = list(finder.between(span.good, span.bad))
        for attribution in attributions:
            commit, candidates = attribution.commit, list(attribution.candidates)
            yield Change(
                commit=commit,
                kernels=sorted(attribution.names),
                subject=span.repository.subject(commit),
                candidates=candidates,
                path=span.path and printable(span.path),
                inside=[] if candidates else list(self._changes_inside(span, attribution.before, commit)),
            )

    def _changes_inside(self, span: Range, parent: str, commit: str) -> Iterator[Change]:
        for ranges in self.job.dependency_ranges(span, parent, commit):
            for inner in map(Range.from_merge_base, ranges):
                if "skip" not in self.judge.verdicts(inner, [inner.good, inner.bad]):
                    yield from self.changes(inner)
                    break
            else:
                reason = "its two commits do not build with the same files"
                self.job.note_gap(f"{inner.path} was not searched: {reason}")

    def _inner_range(self, span: Range, parent: str, culprit: str) -> Range | None:
        """Return the range of a dependency whose update is to blame, and not the culprit's other edits."""
        for ranges in self.job.dependency_ranges(span, parent, culprit):
            baseline = self.judge.baseline(span, culprit)
            in_culprit, in_parent = (structs.replace(each, baseline=baseline) for each in ranges)
            [moved_back] = self.judge.verdicts(in_culprit, [in_culprit.good])
            if moved_back == "good":
                return in_culprit
            if (moved_alone := self.judge.verdicts(in_parent, [in_parent.bad])[0]) == "bad":
                return in_parent
            if moved_back == moved_alone == "skip":
                return in_culprit
        return None
