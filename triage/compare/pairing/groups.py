"""Groups the kernels of two sides, and strikes off those that found a partner."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from triage.model.kernel import Kernel

Item = TypeVar("Item")
Sides = tuple[list[Item], list[Item]]


def grouped(
    old: Iterable[Item], old_keys: Iterable[Hashable], new: Iterable[Item], new_keys: Iterable[Hashable]
) -> dict[Hashable, Sides[Item]]:
    """Return the old and the new items, such as kernels or findings, that have each key."""
    groups: dict[Hashable, Sides[Item]] = defaultdict(lambda: ([], []))
    for index, (side, keys) in enumerate(((old, old_keys), (new, new_keys))):
        for item, key in zip(side, keys, strict=True):
            groups[key][index].append(item)
    return groups


def unpaired(old: list[Kernel], new: list[Kernel], pairs: Sequence[tuple[Kernel, Kernel]]) -> Sides[Kernel]:
    """Return the kernels of each side that are in none of the pairs."""
    # By side, since one snapshot can stand on both.
    olds, news = {id(a) for a, _ in pairs}, {id(b) for _, b in pairs}
    return [k for k in old if id(k) not in olds], [k for k in new if id(k) not in news]
