"""Finds the few lines of a log that are worth reading, and the forms that match each."""

import importlib
import math
from collections.abc import Sequence
from functools import cache, lru_cache
from operator import itemgetter

from ahocorasick_rs import AhoCorasick, BytesAhoCorasick, Implementation, MatchKind

from triage.findings.input.window import Line
from triage.findings.parsing import glog
from triage.findings.parsing.form import Form, Match
from triage.findings.producers import PRODUCERS
from triage.findings.scanner import safety_net

# The library's SIMD filter clogs as literals are added. Run `python -m benchmarks log` after adding many.
_LITERALS_PER_PASS = 42
_FILTER_BYTES = 4
# Forms rely on these being sought, as they do on the safety net's words for errors.
_WARNING_WORDS = ("rning:", " warning ", " Warning ", "WARNING: ")
_SUCCESS = (b"_status_success", b"_STATUS_SUCCESS")


def is_harmless_word(data: bytes, end: int) -> bool:
    """Return whether the trigger that ends here is part of a harmless word, of which API traces are full."""
    if data[end - 2 : end] in glog.SHORT_TRIGGERS:
        return not glog.could_start_at(data, end - 2)
    return data.endswith(b"LastError:", 0, end) or data.startswith(_SUCCESS, max(0, end - len("_status_")))


def _filter_bucket(literal: bytes) -> list[int]:
    """Return a sort key that puts literals of one bucket of the SIMD filter in the same pass."""
    return [byte & 0xF for byte in literal[:_FILTER_BYTES]]


class Triggers:
    """Searches for the trigger words of all forms at once."""

    def __init__(self, forms: Sequence[Form]) -> None:
        self._forms = forms
        self._words = sorted({word for form in forms for word in form.words})
        self._in_line = AhoCorasick(self._words, implementation=Implementation.DFA)
        self._forms_for = lru_cache(1024)(self._forms_with_words)
        self.candidates = lru_cache(1024)(self._candidates)
        self._for_safety_net = AhoCorasick(safety_net.TRIGGERS)
        triggers = {trigger for form in forms for trigger in form.triggers}
        triggers |= {*safety_net.TRIGGERS, *glog.TRIGGERS, *_WARNING_WORDS}
        literals = sorted(
            each.encode() for each in triggers if not any(other in each for other in triggers - {each})
        )
        # The filter looks at no more bytes than the shortest literal of a pass has, so the short ones go
        # apart. Their pass takes twice as long with 17 literals as with 16.
        short, long = (
            [each for each in literals if (len(each) < _FILTER_BYTES) == is_short]
            for is_short in (True, False)
        )
        long.sort(key=_filter_bucket)
        count = math.ceil(len(long) / _LITERALS_PER_PASS)
        groups = [long[len(long) * at // count : len(long) * (at + 1) // count] for at in range(count)]
        self._passes = [BytesAhoCorasick(group, MatchKind.LeftmostFirst) for group in (short, *groups)]
        self.longest = max(map(len, literals))

    def ends(self, data: bytes, start: int, stop: int) -> list[int]:
        """Return the offsets, counted from `start`, at which a trigger ends in `data[start:stop]`."""
        view = memoryview(data)[start:stop]
        ends: list[int] = []
        for each in self._passes:
            ends += map(itemgetter(2), each.find_matches_as_indexes(view))
        ends.sort()
        return ends

    def safety_net_column(self, line: Line) -> int | None:
        """Return where the safety net's first trigger is in the line's text: 0 if in a prefix, or None."""
        hits = self._for_safety_net.find_matches_as_indexes(f"\n{line.prefix}{line.text}")
        return max(0, hits[0][1] - 1 - len(line.prefix)) if hits else 0 if glog.is_error(line) else None

    def _forms_with_words(self, numbers: frozenset[int]) -> list[Form]:
        words = {self._words[number] for number in numbers}
        return [form for form in self._forms if not words.isdisjoint(form.words)]

    def _candidates(self, text: str) -> Sequence[tuple[Form, Match]]:
        """Return the forms that match a line: the leftmost match first, and then the longest."""
        hits = self._in_line.find_matches_as_indexes("\n" + text, overlapping=True)
        forms = self._forms_for(frozenset(map(itemgetter(0), hits)))
        matches = [(form, match) for form in forms if (match := form.pattern.search(text))]
        if len(matches) > 1:
            matches.sort(key=lambda found: (found[1].start(), -found[1].end()))
        return matches


def all_forms() -> list[Form]:
    """Import every producer, and return the forms that they declare."""
    modules = [importlib.import_module(f"triage.findings.producers.{name}") for name in PRODUCERS]
    return [value for module in modules for value in vars(module).values() if isinstance(value, Form)]


@cache
def triggers() -> Triggers:
    """Return the search for all forms, which is built once."""
    return Triggers(all_forms())
