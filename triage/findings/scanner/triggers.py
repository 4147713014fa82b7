"""Finds the few lines of a log that are worth reading, and the forms that match each."""

import importlib
import threading
from collections.abc import Sequence
from functools import cache, lru_cache
from operator import itemgetter
from typing import cast

import hyperscan
from ahocorasick_rs import AhoCorasick, Implementation

from triage.findings.input.window import Line
from triage.findings.parsing import glog
from triage.findings.parsing.form import Form, Match
from triage.findings.producers import PRODUCERS
from triage.findings.scanner import signs

# Forms rely on these being sought, as they do on the safety net's words for errors.
_WARNING_WORDS = ("rning:", " warning ", " Warning ", "WARNING: ")
_SUCCESS = (b"_status_success", b"_STATUS_SUCCESS")


def is_harmless_word(data: bytes, end: int) -> bool:
    """Return whether the trigger that ends here is part of a harmless word, of which API traces are full."""
    if data[end - 2 : end] in glog.SHORT_TRIGGERS:
        return not glog.could_start_at(data, end - 2)
    return data.endswith(b"LastError:", 0, end) or data.startswith(_SUCCESS, max(0, end - len("_status_")))


class Triggers:
    """Searches for the trigger words of all forms at once."""

    def __init__(self, forms: Sequence[Form]) -> None:
        self._forms = forms
        self._words = sorted({word for form in forms for word in form.words})
        self._in_line = AhoCorasick(self._words, implementation=Implementation.DFA)
        self._forms_for = lru_cache(1024)(self._forms_with_words)
        self.candidates = lru_cache(1024)(self._candidates)
        self._for_safety_net = AhoCorasick(signs.TRIGGERS)
        triggers = {trigger for form in forms for trigger in form.triggers}
        triggers |= {*signs.TRIGGERS, *glog.TRIGGERS, *_WARNING_WORDS}
        literals = sorted(each.encode() for each in triggers)
        self.longest = max(map(len, literals))
        self._in_log = hyperscan.Database()
        self._in_log.compile(expressions=literals, literal=True)
        self._searching = threading.Lock()  # a database has scratch space for one search at a time

    def ends(self, data: bytes, start: int, stop: int) -> list[int]:
        """Return the offsets, counted from `start`, at which a trigger ends in `data[start:stop]`."""
        ends: set[int] = set()
        view = cast(bytes, memoryview(data)[start:stop])  # any buffer will do, whatever the stubs say
        with self._searching:
            self._in_log.scan(view, lambda _number, _start, end, _flags, _context: ends.add(end))
        return sorted(ends)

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
