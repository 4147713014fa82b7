"""The commits between two revisions, as a graph."""

from collections.abc import Mapping, Sequence

from triage_bisect.git.repository import Repository


class History:
    """The commits that the tip has and the good commit lacks, with their parents."""

    def __init__(self, parents: Mapping[str, Sequence[str]]) -> None:
        """Parents come before their children, so the tip is last. A parent may lie outside."""
        self.parents = parents
        self.tip = next(reversed(list(parents)))
        self._ancestors: dict[str, set[str]] = {}

    @classmethod
    def between(cls, repository: Repository, good: str, bad: str) -> "History":
        """Read the commits that `bad` has and `good` lacks."""
        listing = repository.git("rev-list", "--parents", "--topo-order", "--reverse", bad, f"^{good}", "--")
        return cls({commit: parents for commit, *parents in map(str.split, listing.splitlines())})

    def first_parents(self) -> "History":
        """Return the history without the branches that were merged into it."""
        return History(
            {commit: self.parents[commit][:1] for commit in self.line(self.tip, set(self.parents))}
        )

    def ancestors(self, commit: str) -> set[str]:
        """Return a commit and all its ancestors in this history."""
        if commit not in self._ancestors:
            found, waiting = set(), [commit]
            while waiting:
                if (latest := waiting.pop()) in self.parents and latest not in found:
                    found.add(latest)
                    waiting += self.parents[latest]
            self._ancestors[commit] = found
        return self._ancestors[commit]

    def line(self, tip: str, within: set[str]) -> list[str]:
        """Return the first-parent line that ends at the tip, oldest first."""
        line = [tip]
        while (parents := self.parents[line[-1]]) and parents[0] in within:
            line.append(parents[0])
        return line[::-1]

    def path_from(self, start: str) -> list[str]:
        """Return a path to the tip from an ancestor just outside the history, preferring first parents."""
        descendants = {start}
        for commit, parents in self.parents.items():
            if descendants.intersection(parents):
                descendants.add(commit)
        path = [self.tip]
        while path[-1] != start:
            path.append(next(parent for parent in self.parents[path[-1]] if parent in descendants))
        return path[::-1]

    def in_order(self, commits: set[str]) -> list[str]:
        """Return these commits with parents before their children."""
        return [commit for commit in self.parents if commit in commits]
