"""Finds the few lines worth reading, and the form of each."""

import importlib
from collections.abc import Sequence
from functools import cache

from ahocorasick_rs import AhoCorasick, BytesAhoCorasick, MatchKind

from triage.findings.form import Form, Match
from triage.findings.producers import PRODUCERS

# Up to this many literals the library searches with SIMD, about five times faster than with more.
MAX_FAST_LITERALS = 64


class Triggers:
    def __init__(self, forms: Sequence[Form]) -> None:
        self._forms = forms
        triggers = sorted({trigger for form in forms for trigger in form.triggers})
        self._woken = [
            [n for n, form in enumerate(forms) if trigger in form.triggers] for trigger in triggers
        ]
        self._in_line = AhoCorasick(triggers)
        self.literals = [t for t in triggers if not any(other in t for other in triggers if other != t)]
        self._in_log = BytesAhoCorasick([t.encode() for t in self.literals], MatchKind.LeftmostFirst)
        self.longest = max(map(len, triggers))

    def ends(self, data: memoryview) -> list[int]:
        return [end for _, _, end in self._in_log.find_matches_as_indexes(data)]

    def recognise(self, text: str) -> tuple[Form, Match] | None:
        hits = self._in_line.find_matches_as_indexes("\n" + text, overlapping=True)
        best, best_rank = None, (len(text), 0)
        for number in sorted({number for trigger, _, _ in hits for number in self._woken[trigger]}):
            form = self._forms[number]
            if (match := form.pattern.search(text)) and (rank := (match.start(), -match.end())) < best_rank:
                best, best_rank = (form, match), rank
        return best


def all_forms() -> list[Form]:
    modules = [importlib.import_module(f"triage.findings.producers.{name}") for name in PRODUCERS]
    return [value for module in modules for value in vars(module).values() if isinstance(value, Form)]


@cache
def triggers() -> Triggers:
    return Triggers(all_forms())
