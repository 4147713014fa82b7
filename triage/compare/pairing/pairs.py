"""Pairs kernels by one key after another, from the surest to the weakest."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import starmap
from operator import attrgetter

from msgspec import Struct
from rapidfuzz.distance import Prefix

from triage.compare.equality import same_code
from triage.compare.pairing import similarity
from triage.compare.pairing.groups import grouped, unpaired
from triage.model.comparison import Status
from triage.model.errors import Unreadable
from triage.model.kernel import Kernel

SEPARATOR = re.compile(r"[/!]")

Key = Callable[[Kernel], Hashable]
Choose = Callable[[list[Kernel], list[Kernel]], Iterable[tuple[Kernel, Kernel]]]

_copy = attrgetter("symbol", "target", "origin")


class Pair(Struct, gc=False):
    """One kernel on both sides, or on the one side that has it."""

    old: Kernel | None
    new: Kernel | None
    status: Status
    problem: str | None = None  # why its code could not be compared

    @property
    def latest(self) -> Kernel:
        """The new kernel, or the old one if it was removed."""
        kernel = self.new or self.old
        assert kernel
        return kernel


def _stem(kernel: Kernel) -> str:
    return kernel.stem or kernel.symbol


def _code(kernel: Kernel, level: int = -1) -> Hashable:
    try:
        return kernel.stages[level].name, kernel.stages[level].fingerprint()
    except (Unreadable, IndexError):
        return id(kernel)  # equal to nothing; `_with_status` reports it


def _in_order(old: list[Kernel], new: list[Kernel]) -> Iterable[tuple[Kernel, Kernel]]:
    return zip(old, new, strict=False)


def _equal_first(old: list[Kernel], new: list[Kernel]) -> Iterable[tuple[Kernel, Kernel]]:
    """Copies in one file have only their order and their code to tell them apart."""
    if len(old) == len(new) and all(
        _with_status(a, b).status == "unchanged" for a, b in zip(old, new, strict=True)
    ):
        return _in_order(old, new)
    pool = _Unpaired(old, new)
    pool.match(_code, _in_order)
    return [*pool.pairs, *_in_order(pool.old, pool.new)]


class _Unpaired:
    """The kernels that have no partner yet."""

    def __init__(self, old: list[Kernel], new: list[Kernel]) -> None:
        self.old = old
        self.new = new
        self.pairs: list[tuple[Kernel, Kernel]] = []

    def match(self, key: Key, choose: Choose, among: Key | None = None) -> None:
        """Pair the kernels within each group of equal key; None is no key.

        `among` spares the rest a costly key.
        """
        old, new = self.old, self.new
        if among:
            shared = set(map(among, old)) & set(map(among, new))
            old, new = ([kernel for kernel in side if among(kernel) in shared] for side in (old, new))
        if not old or not new:
            return
        groups = grouped(old, map(key, old), new, map(key, new))
        groups.pop(None, None)
        found: list[tuple[Kernel, Kernel]] = []
        for olds, news in groups.values():
            if len(olds) == len(news) == 1:
                found.append((olds[0], news[0]))
            elif olds and news:
                found += choose(olds, news)
        self.take(found)

    def take(self, found: list[tuple[Kernel, Kernel]]) -> None:
        self.pairs += found
        self.old, self.new = unpaired(self.old, self.new, found)


def _quick_hash(kernel: Kernel) -> Hashable:
    try:
        return kernel.stages[-1].quick_hash() if kernel.stages else id(kernel)
    except Unreadable:
        return id(kernel)


def _pair_within_target(old: list[Kernel], new: list[Kernel], places: Mapping[str, str]) -> list[Pair]:
    pool = _Unpaired(old, new)
    # A name with a generated part can mean another kernel on the other side, so there the code goes first.
    pool.match(lambda k: None if k.stem else (k.symbol, k.variant, places[k.origin]), _equal_first)
    pool.match(
        lambda k: (k.symbol, k.variant, places[k.origin], _code(k)),
        _in_order,
        among=lambda k: (k.symbol, places[k.origin]),
    )
    pool.match(
        lambda k: (k.symbol, k.variant, _quick_hash(k)), similarity.by_origin, among=lambda k: k.symbol
    )
    pool.match(lambda k: (k.symbol, k.variant, _code(k)), similarity.by_origin, among=lambda k: k.symbol)
    pool.match(lambda k: (_stem(k), k.variant, _code(k)), similarity.by_origin, among=_stem)
    # Lower stages can hold offsets that move with the ordinal; the highest still says which kernel it is.
    pool.match(
        lambda k: (k.stem, _code(k, 0)) if k.stem and k.stages[1:] else None,
        similarity.by_origin,
        among=_stem,
    )
    pool.match(lambda k: (k.symbol, k.variant, places[k.origin]), _in_order)
    pool.match(lambda k: (k.symbol, k.variant), similarity.by_origin)
    pool.match(lambda k: (_stem(k), k.variant), similarity.by_body)
    pool.match(lambda k: (_stem(k), _code(k)), similarity.by_variant, among=_stem)
    pool.match(_stem, similarity.by_variant)
    pool.match(lambda k: (similarity.function_name(k.name), _code(k)), similarity.by_name)
    pool.match(_code, similarity.by_name)
    pool.match(lambda k: similarity.function_name(k.name), similarity.by_arguments)
    if pool.old and pool.new:
        pool.take(similarity.clearly_closest(pool.old, pool.new))
    return [
        *(_with_status(a, b) for a, b in pool.pairs),
        *(Pair(kernel, None, "removed") for kernel in pool.old),
        *(Pair(None, kernel, "added") for kernel in pool.new),
    ]


def _with_status(old: Kernel, new: Kernel) -> Pair:
    try:
        if not same_code(old, new):
            return Pair(old, new, "changed")
    except Unreadable as error:
        return Pair(old, new, "changed", str(error))
    same_name = old.symbol == new.symbol or _stem(old) == _stem(new)
    return Pair(old, new, "unchanged" if same_name else "renamed")


def _places(old: Sequence[Kernel], new: Sequence[Kernel]) -> dict[str, str]:
    """Strip each side's own name from the origins, so that a.whl!lib/x.so and b.whl!lib/x.so are
    one place.
    """
    origins = [{kernel.origin for kernel in side} for side in (old, new)]
    if origins[0] & origins[1]:
        return {origin: origin for origin in origins[0] | origins[1]}
    places: dict[str, str] = {}
    for side in origins:
        steps = {origin: SEPARATOR.split(origin) for origin in side}
        shared = Prefix.similarity(min(steps.values(), default=[]), max(steps.values(), default=[]))
        places |= {origin: "/".join(names[shared:]) for origin, names in steps.items()}
    return places


def _pair_in_order(
    old: Sequence[Kernel], new: Sequence[Kernel], places: Mapping[str, str]
) -> list[Pair] | None:
    """Pair two lists of the same kernels in the same order, the usual and quick case.

    Return None for others.
    """
    for a, b in zip(old, new, strict=True):
        if (
            a.symbol != b.symbol
            or a.target != b.target
            or a.stem
            or a.scope
            or a.variant
            or b.scope
            or b.variant
        ):
            return None
        if places[a.origin] != places[b.origin]:
            return None
    pairs = list(map(_with_status, old, new))
    # Two copies of a kernel in one file may only have swapped places.
    changed = Counter(_copy(b) for b, pair in zip(new, pairs, strict=True) if pair.status != "unchanged")
    if max(changed.values(), default=0) < 2:
        return pairs
    copies: dict[Hashable, list[Pair]] = defaultdict(list)
    settled: list[Pair] = []
    for key, pair in zip(map(_copy, new), pairs, strict=True):
        (copies[key] if changed.get(key, 0) > 1 else settled).append(pair)
    for same in copies.values():
        chosen = _equal_first([p.old for p in same if p.old], [p.latest for p in same])
        settled += starmap(_with_status, chosen)
    return settled


def one_target_each(old: Sequence[Kernel], new: Sequence[Kernel]) -> bool:
    """Return whether each side has a single target, in which case kernels pair across targets."""
    return all(len({kernel.target for kernel in side} - {None}) <= 1 for side in (old, new))


def pair_kernels(
    old: Sequence[Kernel], new: Sequence[Kernel], across_targets: bool | None = None
) -> list[Pair]:
    """Return pairs such that every kernel of both sides is in exactly one."""
    across_targets = one_target_each(old, new) if across_targets is None else across_targets
    places = _places(old, new)
    if len(old) == len(new) and (pairs := _pair_in_order(old, new, places)):
        return pairs

    def key(kernel: Kernel) -> Hashable:
        return kernel.scope, None if across_targets else kernel.target

    groups = grouped(old, map(key, old), new, map(key, new))
    return [pair for olds, news in groups.values() for pair in _pair_within_target(olds, news, places)]
