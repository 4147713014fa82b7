"""Finds the calls, shapes or algorithms that differ between two API traces."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from msgspec.structs import replace

from triage.model.finding import Call

_MAX_CANDIDATES = 200


def _key(call: Call) -> Hashable:
    return call.library, call.function, frozenset(call.arguments.items())


def _differences(old: Call, new: Call) -> dict[str, str]:
    """Return the former values of the arguments that differ, with empty text for one that was not there."""
    names = dict.fromkeys([*new.arguments, *old.arguments])
    return {n: old.arguments.get(n, "") for n in names if old.arguments.get(n) != new.arguments.get(n)}


def _pair(gone: list[Call], fresh: list[Call]) -> list[Call]:
    """Pair one function's unmatched calls. The most alike become changes, the nearest in the trace first."""
    reach = max(2, _MAX_CANDIDATES * _MAX_CANDIDATES // max(len(fresh), _MAX_CANDIDATES) // 2)
    candidates = sorted(
        (len(_differences(gone[o], call)), abs(o - n), o, n)
        for n, call in enumerate(fresh)
        for o in range(max(0, n - reach), min(len(gone), n + reach))
    )
    olds, news = dict(enumerate(gone)), dict(enumerate(fresh))
    rows = []
    for _, _, o, n in candidates:
        if o in olds and n in news:
            old, new = olds.pop(o), news.pop(n)
            rows.append(
                replace(new, status="changed", old_count=old.count, old_arguments=_differences(old, new))
            )
    rows += [replace(call, status="new", old_count=0) for call in news.values()]
    return rows + [replace(call, status="gone", count=0, old_count=call.count) for call in olds.values()]


def compare_calls(old: Sequence[Call], new: Sequence[Call]) -> list[Call]:
    """Return the calls with their status and old count. Those that differ come first."""
    unmatched = {_key(call): call for call in old}
    by_function: defaultdict[Hashable, tuple[list[Call], list[Call]]] = defaultdict(lambda: ([], []))
    same = []
    for call in new:
        if before := unmatched.pop(_key(call), None):
            same.append(replace(call, status="same", old_count=before.count))
        else:
            by_function[call.library, call.function][1].append(call)
    for call in unmatched.values():
        by_function[call.library, call.function][0].append(call)
    return [row for gone, fresh in by_function.values() for row in _pair(gone, fresh)] + same
