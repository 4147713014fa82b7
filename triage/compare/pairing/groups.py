"""Groups the kernels of two sides, and strikes off those that found a partner."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from triage.model.kernel import Kernel

Sides = tuple[list[Kernel], list[Kernel]]


def grouped(
    old: Iterable[Kernel], old_keys: Iterable[Hashable], new: Iterable[Kernel], new_keys: Iterable[Hashable]
) -> dict[Hashable, Sides]:
    """Return the old and the new kernels that have each key."""
    groups: dict[Hashable, Sides] = defaultdict(lambda: ([], []))
    for index, (side, keys) in enumerate(((old, old_keys), (new, new_keys))):
        for kernel, key in zip(side, keys, strict=True):
            groups[key][index].append(kernel)
    return groups


def unpaired(old: list[Kernel], new: list[Kernel], pairs: Sequence[tuple[Kernel, Kernel]]) -> Sides:
    """Return the kernels of each side that are in none of the pairs."""
    # By side, since one snapshot can stand on both.
    olds, news = {id(a) for a, _ in pairs}, {id(b) for _, b in pairs}
    return [k for k in old if id(k) not in olds], [k for k in new if id(k) not in news]
