"""Follows each step of a slowdown through merges and into submodules."""

from collections.abc import Iterator, Sequence

from msgspec import Struct, structs

from triage.jobs.benchmark import Benchmark
from triage.jobs.bisect.device_commits import device_commits
from triage.jobs.bisect.job import Job, Range
from triage.jobs.bisect.observation import Observer
from triage.jobs.bisect.search import SearchResult
from triage.jobs.builds.revision import BuiltRevision
from triage.measure.estimate import Estimate
from triage.measure.sampler import Unmeasurable
from triage.measure.slowdowns import SlowdownSearch, shortfall
from triage.model.bisection import Step
from triage.text.counting import count
from triage_bisect.api.revisions import History, PinnedCommit
from triage_bisect.api.search import Verdict

# Sorts commits by history: the index in the outermost line, then that in each branch or submodule inside it.
Place = tuple[int, ...]
END_REASONS = ("the older end", "the newer end")
INNER_PART = 0.25  # a branch or a submodule is searched if it seems to hold this much of a step


class Found(Struct):
    """One step of a slowdown."""

    result: SearchResult
    change: Estimate
    size: float  # its part of the whole; less than its change if that was partly undone, or lies in a branch
    inside: "list[Found]" = []


class HistorySearch:
    """Searches the first-parent line, and then each branch or submodule that a step brought in."""

    def __init__(self, job: Job, observer: Observer) -> None:
        request = job.request
        self.notes: list[str] = []
        self.benchmark: Benchmark[PinnedCommit] = Benchmark(
            request.measuring,
            request.report.selection,
            observer.pool.bench,
            lambda point: observer.spec(point, self._labels[point]),
            job.progress,
            timeout=request.test_timeout or job.project.settings.timeout,
            seeks_improvement=request.fix,
        )
        self._job, self._progress, self._first_parent = job, job.progress, request.first_parent
        self._sampler = self.benchmark.sampler
        self._labels: dict[PinnedCommit, str] = {}  # each commit gets its name before it is built
        self._steps: dict[PinnedCommit, tuple[Place, Step]] = {}

    def compare_ends(self, span: Range, sought: float | None = None) -> Estimate:
        """Compare the ends of a range with fresh runs, or raise Unmeasurable."""
        self._labels |= span.labels([span.good, span.bad])
        return self._sampler.compare(span.point(span.good), span.point(span.bad), sought)

    def search(self, span: Range, whole: Estimate, bad: BuiltRevision, place: Place = ()) -> list[Found]:
        """Return the steps of a range whose ends differ by `whole`, oldest first."""
        history = History.between(span.repository, span.good, span.bad)
        line = history.path_from(span.good)
        self._labels |= span.labels(line)
        likely = device_commits(span, line, bad) if len(line) > 2 else set()
        if 0 < len(likely) < len(line) - 1:
            self._progress.step(f"looking first at {count(len(likely), 'commit')} with edits to device code")
        search = SlowdownSearch(
            self._sampler, list(map(span.point, line)), set(map(span.point, likely)), self._tell
        )
        jumps = search.jumps(whole)
        last = len(line) - 1
        self._record(span, line, search, range(*(jumps[0][:2] if jumps else (last, last))), place)
        for jump, gains in search.undone:
            others = ", ".join(span.label(line[gain.end]) for gain in gains)
            self.notes.append(
                f"{span.label(line[jump.end])} is worse than the commit before it, but is not to blame: "
                f"it only matches a change the other way at {others}."
            )
        found = []
        for jump in jumps:
            start, end, inner_place = line[jump.start], line[jump.end], (*place, jump.start)
            if not jump.has_culprit:
                between = History.between(span.repository, start, end).parents
                candidates = line[jump.start + 1 : jump.end + 1] if self._first_parent else list(between)
                result = SearchResult(
                    span, candidates, confirmed=False, doubt="skips" if jump.confirmed else "noise"
                )
                found.append(Found(result, jump.change, jump.lasting))
                continue
            step = Found(SearchResult(span, [end], start, confirmed=True), jump.change, jump.lasting)
            merged = [] if self._first_parent else history.parents[end]
            in_branches = [
                each
                for branch in self._branches(span, start, merged)
                for each in self._inside([branch], step, bad, inner_place)
            ]
            if in_branches:
                step.size = shortfall(jump.change, [each.change for each in in_branches])
                for each in (step, *in_branches):
                    each.size *= jump.lasting / jump.change.centre
                found += in_branches
            if step.size > 0:
                self._search_dependencies(span, start, end, step, bad, inner_place)
                found.append(step)
        return found

    def note_end(self, span: Range, commit: str, verdict: Verdict, reason: str = "") -> None:
        """Record an end of a range that will not be searched."""
        is_newer = commit == span.bad
        self._note(span, commit, (is_newer,), verdict, reason or END_REASONS[is_newer])

    def steps(self) -> list[Step]:
        """Return a step for each commit that was tried, in the order of the search."""
        order = {point: number for number, point in enumerate(self.benchmark.trials)}
        places = sorted(place for place, _ in self._steps.values())
        return [
            structs.replace(step, position=places.index(place), samples=self._sampler.samples.get(point, []))
            for point, (place, step) in sorted(
                self._steps.items(), key=lambda item: order.get(item[0], len(order))
            )
        ]

    def _tell(self, suspects: int) -> None:
        self._progress.step(
            f"{count(suspects, 'commit')} left" if suspects > 1 else "confirming with fresh runs"
        )

    def _branches(self, span: Range, parent: str, others: Sequence[str]) -> Iterator[Range]:
        for other in others:
            if (fork := span.repository.common_ancestor(parent, other)) and fork != other:
                yield structs.replace(span, good=fork, bad=other)

    def _search_dependencies(
        self, span: Range, parent: str, culprit: str, step: Found, bad: BuiltRevision, place: Place
    ) -> None:
        for ranges in self._job.dependency_ranges(span, parent, culprit):
            step.inside += self._inside(list(map(Range.from_merge_base, ranges)), step, bad, place)
        if step.inside:
            step.result.inside = max(step.inside, key=lambda each: each.size).result

    def _inside(self, ways: list[Range], step: Found, bad: BuiltRevision, place: Place) -> list[Found]:
        """Search the first of these ranges whose ends can be measured, if it holds a part of a step."""
        for span in ways:
            try:
                change = self.compare_ends(span, INNER_PART * step.change.centre)
            except Unmeasurable as error:
                reason = str(error)
                continue
            if not change.is_worse:
                return []
            self._progress.step(f"searching between {span.label(span.good)} and {span.label(span.bad)}")
            return self.search(span, change, bad, place)
        self._job.note_gap(f"{span.label(span.good)}..{span.bad[:12]} was not searched: {reason}")
        return []

    def _record(
        self, span: Range, line: list[str], search: SlowdownSearch[PinnedCommit], first: range, place: Place
    ) -> None:
        """Note the commits that a search ran. `first` spans its first step."""
        last = len(line) - 1
        for index in sorted({0, last, *search.placements, *search.skipped}):
            verdict: Verdict = "good" if index <= first.start else "bad"
            reason = END_REASONS[index == last]
            if index in search.skipped:
                verdict, reason = "skip", search.skipped[index]
            elif index in search.placements:
                old, new, placement = search.placements[index]
                old_name, new_name = line[old][:12], line[new][:12]
                reason = {
                    "old": f"clearly nearer to {old_name} than to {new_name}",
                    "new": f"clearly nearer to {new_name} than to {old_name}",
                    "neither": f"between {old_name} and {new_name}, unlike both",
                    "unknown": f"at the limit of runs, not clearly like {old_name} or {new_name}",
                }[placement.like]
                if first.start < index < first.stop and not placement.is_nearer_new:
                    verdict = "good"
            self._note(span, line[index], (*place, index), verdict, reason)

    def _note(self, span: Range, commit: str, place: Place, verdict: Verdict, reason: str) -> None:
        self._steps.setdefault(span.point(commit), (place, span.step(commit, verdict, reason)))
