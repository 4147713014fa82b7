"""Delta debugging: finds a small subset of some items that still has a property."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, islice, pairwise
from typing import Generic, TypeVar

Item = TypeVar("Item")
Subset = tuple[int, ...]  # indices of items, in their order

# A chunk is tried alone only while there are this few. Smaller ones seldom compile.
MOST_CHUNKS_ALONE = 4
# With up to this many items that cannot be taken out alone, every combination of them is tried.
MOST_ENTANGLED = 5


class DeltaDebugger(Generic[Item]):
    """One search. All the items together must have the property, and none at all must lack it.

    `test` says whether a subset has the property. It returns None if that cannot be told, as for a subset
    that does not compile. It is called once at most for each subset, from up to `workers` threads at once.
    Whatever it raises ends the search, and `best` is then the smallest subset that was seen to have the
    property.
    """

    def __init__(
        self, items: Sequence[Item], test: Callable[[list[Item]], bool | None], workers: int = 1
    ) -> None:
        self._items = items
        self._test = test
        self._workers = workers
        self._best: Subset = tuple(range(len(items)))
        self._results: dict[Subset, bool | None] = {(): False, self._best: True}

    @property
    def best(self) -> list[Item]:
        """The smallest subset so far that has the property."""
        return [self._items[index] for index in self._best]

    def minimise(self, guess: Callable[[Item], bool] | None = None) -> list[Item]:
        """Return a subset from which no item can be taken. The items that `guess` picks are tried first."""
        if guess:
            self._take_first([tuple(index for index in self._best if guess(self._items[index]))])
        self._ddmin()
        while self._take_first(self._without_entangled_items()):
            self._ddmin()
        return self.best

    def entangled(self) -> list[Item]:
        """Return the items of a finished search without which the test could tell nothing."""
        return [self._items[index] for index in self._entangled()]

    def _entangled(self) -> list[int]:
        best = self._best
        return [item for item in best if self._results[tuple(each for each in best if each != item)] is None]

    def _ddmin(self) -> None:
        """Zeller's algorithm: try each chunk alone and all but each chunk, and then smaller chunks."""
        parts, resume = 2, 0
        while len(current := self._best) > 1:
            parts = min(parts, len(current))
            chunks = list(pairwise(len(current) * number // parts for number in range(parts + 1)))
            # The chunks before the one that was last taken out have just been tried, so they come last.
            chunks.sort(key=lambda chunk: current[chunk[0]] < resume)
            if parts <= MOST_CHUNKS_ALONE and self._take_first(current[start:end] for start, end in chunks):
                parts = 2
            elif self._take_first(current[:start] + current[end:] for start, end in chunks):
                parts, resume = max(parts - 1, 2), min(set(current).difference(self._best))
            elif parts == len(current):
                return
            else:
                parts *= 2

    def _without_entangled_items(self) -> Iterator[Subset]:
        """Yield subsets, smallest first, that lack several of the items that could not be taken out alone.

        A rename is such a case: its two hunks only compile together, though neither may matter.
        """
        entangled = self._entangled()
        needed = set(self._best).difference(entangled)
        for size in range(len(entangled) - 1 if len(entangled) <= MOST_ENTANGLED else 1):
            yield from (tuple(sorted({*needed, *kept})) for kept in combinations(entangled, size))

    def _take_first(self, candidates: Iterable[Subset]) -> bool:
        """Make the first candidate that has the property the best one. Return whether there was any."""
        remaining = iter(candidates)
        while batch := list(islice(remaining, self._workers)):
            self._evaluate([subset for subset in dict.fromkeys(batch) if subset not in self._results])
            for subset in batch:
                if self._results[subset]:
                    self._best = subset
                    return True
        return False

    def _evaluate(self, subsets: list[Subset]) -> None:
        chosen = [[self._items[index] for index in subset] for subset in subsets]
        if len(chosen) < 2:
            self._results.update(zip(subsets, map(self._test, chosen), strict=True))
            return
        pool = ThreadPoolExecutor(len(chosen))
        try:
            self._results.update(zip(subsets, pool.map(self._test, chosen), strict=True))
        finally:
            pool.shutdown(wait=False)  # after Ctrl-C, the caller is the one who can stop what still runs
