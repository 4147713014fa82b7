"""Finds every commit that changed something, by halving each stretch whose ends differ."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct, structs

from triage_bisect.git import Repository
from triage_bisect.history import History
from triage_bisect.search import spread, untried_runs


class Blame(Struct, frozen=True):
    before: str  # the commit that it was compared with
    commit: str
    names: frozenset[str]
    candidates: Sequence[str] = ()  # if skips hide which commit it was


class Attribution(Struct, frozen=True, kw_only=True):
    repository: Repository
    usable: Callable[[Sequence[str], int], Sequence[bool]]  # one round, and how many commits are left
    changed: Callable[[str, str], frozenset[str]]  # what differs between two usable commits
    jobs: int = 1
    first_parent: bool = False

    def between(self, old: str, new: str) -> Iterator[Blame]:
        """Oldest first. Both ends are usable, and the old one is an ancestor of the new one."""
        history = History.between(self.repository, old, new)
        line = history.path_from(old)
        for start, end in self._narrowed(line):
            blame = Blame(line[start], line[end], self.changed(line[start], line[end]))
            if end - start > 1:
                yield self._hidden(blame)
            elif self.first_parent:
                yield blame
            else:
                yield from self._with_branches(blame, history.parents[blame.commit])

    def _narrowed(self, line: list[str]) -> list[tuple[int, int]]:
        """The stretches whose ends differ, with only unusable commits between those."""
        usable = {line[0]: True, line[-1]: True}
        while True:
            ends = pairwise(index for index, commit in enumerate(line) if usable.get(commit))
            stretches = [(start, end) for start, end in ends if self.changed(line[start], line[end])]
            runs = [run for start, end in stretches for run in untried_runs(line[start:end], usable)]
            if not (commits := spread(runs, self.jobs)):
                return stretches
            usable.update(zip(commits, self.usable(commits, sum(map(len, runs))), strict=True))

    def _with_branches(self, blame: Blame, parents: Sequence[str]) -> Iterator[Blame]:
        """A merge answers for what none of its branches changed."""
        names, hidden = blame.names, False
        for tip in parents:
            fork = None if tip == blame.before else self.repository.fork(blame.before, tip)
            if fork is None or fork == tip:
                continue
            if not all(self.usable([fork, tip], 2)):
                hidden = True
                continue
            for inner in self.between(fork, tip):
                names -= inner.names
                yield inner
        if names:
            rest = structs.replace(blame, names=names)
            yield self._hidden(rest) if hidden else rest

    def _hidden(self, blame: Blame) -> Blame:
        history = History.between(self.repository, blame.before, blame.commit)
        candidates = history.path_from(blame.before)[1:] if self.first_parent else list(history.parents)
        return structs.replace(blame, candidates=candidates)
