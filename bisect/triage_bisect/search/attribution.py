"""Finds every commit that changed something, by halving each range whose ends differ."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct, structs

from triage_bisect.git.history import History
from triage_bisect.git.repository import Repository
from triage_bisect.search.bisection import split_points, untried_runs


class Attribution(Struct, frozen=True):
    """A commit, with the names of the things that it changed."""

    before: str  # the commit that it was compared with
    commit: str
    names: frozenset[str]
    candidates: Sequence[str] = ()  # if skips hide which commit it was


class ChangeFinder(Struct, frozen=True, kw_only=True):
    """Attributes each difference between two commits to the commits that made it."""

    repository: Repository
    usable: Callable[[Sequence[str], int], Sequence[bool]]  # one round, and how many commits are left
    changed: Callable[[str, str], frozenset[str]]  # what differs between two usable commits
    jobs: int = 1
    first_parent: bool = False

    def between(self, old: str, new: str) -> Iterator[Attribution]:
        """Yield the changes, oldest first. Both ends must be usable, and `old` an ancestor of `new`."""
        history = History.between(self.repository, old, new)
        line = history.path_from(old)
        for start, end in self._narrowed(line):
            attribution = Attribution(line[start], line[end], self.changed(line[start], line[end]))
            if end - start > 1:
                yield self._hidden(attribution)
            elif self.first_parent:
                yield attribution
            else:
                yield from self._with_branches(attribution, history.parents[attribution.commit])

    def _narrowed(self, line: list[str]) -> list[tuple[int, int]]:
        """Return the smallest ranges whose ends differ. Only unusable commits lie inside them."""
        usable = {line[0]: True, line[-1]: True}
        while True:
            ends = pairwise(index for index, commit in enumerate(line) if usable.get(commit))
            stretches = [(start, end) for start, end in ends if self.changed(line[start], line[end])]
            runs = [run for start, end in stretches for run in untried_runs(line[start:end], usable)]
            if not (commits := split_points(runs, self.jobs)):
                return stretches
            usable.update(zip(commits, self.usable(commits, sum(map(len, runs))), strict=True))

    def _with_branches(self, attribution: Attribution, parents: Sequence[str]) -> Iterator[Attribution]:
        """Search the branches of a merge. The merge itself gets what none of them changed."""
        names, hidden = attribution.names, False
        for tip in parents:
            fork = self.repository.common_ancestor(attribution.before, tip)
            if fork is None or fork == tip:
                continue
            if not all(self.usable([fork, tip], 2)):
                hidden = True
                continue
            for inner in self.between(fork, tip):
                names -= inner.names
                yield inner
        if names:
            rest = structs.replace(attribution, names=names)
            yield self._hidden(rest) if hidden else rest

    def _hidden(self, attribution: Attribution) -> Attribution:
        history = History.between(self.repository, attribution.before, attribution.commit)
        candidates = history.path_from(attribution.before)[1:] if self.first_parent else list(history.parents)
        return structs.replace(attribution, candidates=candidates)
