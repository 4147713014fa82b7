"""Names each new value and label as its old counterpart, so that one insertion does not cascade."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import count, pairwise

from triage.compare.diff import lines

# The number in "%12", ".L3" or "bb7"
NUMBER = re.compile(r"\d+(?=\D*$)")
# Of two definitions of one shape, the uses tell which is the new one.
VOTES, USE_VOTES = 2, 3
RADIUS = 4  # steps from a line to those that share a name with it

Aligned = list[tuple[int, int]]
Keys = tuple[Sequence[Hashable], Sequence[Hashable]]  # of the old lines and of the new


class Side:
    """The lines of one side, each split into its numbered names and its shape, which is the rest."""

    def __init__(self, text: list[str], numbered: re.Pattern[str]) -> None:
        self.names: list[list[str]] = []
        self.shapes: list[str] = []
        for line in text:
            self.names.append([])
            self.shapes.append(lines.substitute(numbered, self._take, line))
        backwards = zip(reversed(self.shapes), reversed(self.names), strict=True)
        self.first_shapes = {name: shape for shape, names in backwards for name in names}

    def _take(self, match: re.Match[str]) -> str:
        self.names[-1].append(match[0])
        return "\0"

    def _dataflow_hashes(self, order: Iterable[int]) -> list[int]:
        """Return a hash for each line, of its shape and of the lines on which its names were first met."""
        met: dict[str, int] = {}
        hashes = [0] * len(self.shapes)
        for index in order:
            hashes[index] = hash((self.shapes[index], *map(met.get, self.names[index])))
            for place, name in enumerate(self.names[index]):
                met.setdefault(name, hash((hashes[index], place)))
        return hashes

    def dataflow_keys(self) -> list[Sequence[Hashable]]:
        """Return keys for each line from its inputs and its users, since one edit disturbs only one
        of those.
        """
        down = range(len(self.shapes))
        inputs, users = self._dataflow_hashes(down), self._dataflow_hashes(reversed(down))
        return [[*zip(inputs, users, strict=True)], inputs, users, self.shapes]

    def neighbour_keys(self) -> list[Sequence[Hashable]]:
        """Return keys for each line from the lines near it in the data flow, with the widest reach first."""
        rings: list[Sequence[Hashable]] = [self.shapes]
        for _ in range(RADIUS):
            described = [*zip(rings[0], self.names, strict=True)]
            mentions: Counter[str] = Counter()
            for line, names in described:
                for place, name in enumerate(names):
                    mentions[name] += hash((line, place))
            rings.insert(0, [hash((line, *map(mentions.get, names))) for line, names in described])
        return rings


def _gaps(aligned: Aligned, old_length: int, new_length: int) -> Iterable[tuple[range, range]]:
    for (a, b), (c, d) in pairwise([(-1, -1), *aligned, (old_length, new_length)]):
        if c > a + 1 and d > b + 1:
            yield range(a + 1, c), range(b + 1, d)


def _align(tiers: Iterable[Keys]) -> Aligned:
    """Align two sides by several kinds of key. Each aligns the lines that those before it left over."""
    aligned: Aligned = []
    for old, new in tiers:
        found = [
            (a[x], b[y])
            for a, b in _gaps(aligned, len(old), len(new))
            for x, y in lines.matches(old[a.start : a.stop], new[b.start : b.stop])
        ]
        aligned = sorted(aligned + found)
    return aligned


def _vote_on_names(old: Side, new: Side, aligned: Aligned) -> dict[str, str]:
    votes: Counter[tuple[str, str]] = Counter()
    for a, b in aligned:
        for place, (name, old_name) in enumerate(zip(new.names[b], old.names[a], strict=False)):
            is_use = place and new.first_shapes[name] == old.first_shapes[old_name]
            votes[name, old_name] += USE_VOTES if is_use else VOTES
    # Lines that were edited in place still define the same value.
    for olds, news in _gaps(aligned, len(old.names), len(new.names)):
        for a, b in zip(olds, news, strict=True) if len(olds) == len(news) else ():
            votes.update([*zip(new.names[b][:1], old.names[a][:1], strict=False)] * VOTES)
    renamed: dict[str, str] = {}
    taken = set()
    for (name, old_name), _ in votes.most_common():
        if name not in renamed and old_name not in taken and NUMBER.sub("", name) == NUMBER.sub("", old_name):
            renamed[name] = old_name
            taken.add(old_name)
    return renamed


def _rename(text: list[str], numbered: re.Pattern[str], old: Side, renamed: dict[str, str]) -> list[str]:
    """Apply new names to a text. A name without a counterpart gets one that the old side lacks."""
    taken = set(old.first_shapes)
    numbers = count(len(taken))

    def rename(match: re.Match[str]) -> str:
        name = candidate = match[0]
        if name not in renamed:
            while candidate in taken:
                number = str(next(numbers))
                candidate = NUMBER.sub(number, name) if NUMBER.search(name) else f"{name}.{number}"
            renamed[name] = candidate
            taken.add(candidate)
        return renamed[name]

    return [lines.substitute(numbered, rename, line) for line in text]


def renumber(old: list[str], new: list[str], numbered: re.Pattern[str]) -> list[str]:
    """Return the new lines, renamed one to one. A poor guess lengthens the diff but cannot hide a change."""
    before, after = Side(old, numbered), Side(new, numbered)
    by_shape = lines.matches(before.shapes, after.shapes)
    best, kept = new, len(lines.matches(old, new))
    # In unrolled code many lines have one shape, and only the flow of values tells them apart.
    alignments: tuple[Callable[[], Aligned], ...] = (
        lambda: by_shape,
        lambda: _align(zip(before.dataflow_keys(), after.dataflow_keys(), strict=True)),
        lambda: _align(zip(before.neighbour_keys(), after.neighbour_keys(), strict=True)),
        lambda: _align([(old, best), (before.shapes, after.shapes)]),
    )
    for alignment in alignments:
        if kept == len(by_shape):
            break
        candidate = _rename(new, numbered, before, _vote_on_names(before, after, alignment()))
        if (matched := len(lines.matches(old, candidate))) > kept:
            best, kept = candidate, matched
    return best
