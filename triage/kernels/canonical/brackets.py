"""Matches brackets while stepping over strings and comments, in linear time and without recursion."""

import re
from functools import cached_property

from triage.model.errors import Unreadable

# "a \"b\"": the closing quote is optional, so that a damaged line is still scanned only once
STRING = r'"[^"\\\n]*+(?:(?>\\.[^"\\\n]*+))*+"?'
# 'a \'b\''
QUOTED = STRING.replace('"', "'")
# Far beyond any compiler's output. Without it, 100 MB of brackets would take minutes to refuse.
MAX_DEPTH = 100_000


class Unclosed(Exception):
    """The text ends inside brackets."""


class Brackets:
    """Matches the brackets of one language."""

    def __init__(self, opaque: str, starts: str, opening: str = "([{", closing: str = ")]}") -> None:
        """`opaque` matches what to step over, and `starts` holds each character that it can start with."""
        self._opaque = opaque
        self._starts = starts
        self._opening = opening
        self._closing = closing
        self._skips: dict[str, re.Pattern[str]] = {}

    def _skip(self, stops: str) -> re.Pattern[str]:
        """Return a pattern that matches up to a bracket or a stop.

        It passes a group with no nested brackets whole, which saves most steps in Python.
        """
        if stops not in self._skips:
            opening, closing = re.escape(self._opening), re.escape(self._closing)
            starts = re.escape(self._starts)
            special = opening + closing + starts
            flat = "" if set(stops) & set(self._opening) else f"|[{opening}][^{special}]*+[{closing}]"
            plain = f"[^{special}{re.escape(stops)}]++"
            # The bound keeps the regex engine's stack small on a huge constant.
            self._skips[stops] = re.compile(f"(?:{plain}|{self._opaque}|[{starts}]{flat}){{0,1000}}")
        return self._skips[stops]

    @cached_property
    def _inside(self) -> re.Pattern[str]:
        return self._skip("")

    def find(self, text: str, start: int, stops: str = "") -> int:
        """Return the position of the first stop or unmatched closing bracket outside all brackets.

        Return the length of the text if there is none, and raise Unclosed if the text ends inside brackets.
        """
        outside, depth, at = self._skip(stops), 0, start
        while at < len(text):
            skipped = (self._inside if depth else outside).match(text, at)
            if skipped and skipped.end() > at:
                at = skipped.end()
                continue
            if not depth and (text[at] in stops or text[at] in self._closing):
                return at
            depth += (text[at] in self._opening) - (text[at] in self._closing)
            if depth > MAX_DEPTH:
                raise Unreadable(f"its brackets are nested more than {MAX_DEPTH:,} deep")
            at += 1
        if depth:
            raise Unclosed
        return len(text)

    def end(self, text: str, opening: int) -> int:
        """Return the position just past the bracket that closes the one at `opening`, or raise Unclosed."""
        at = self.find(text, opening + 1)
        if at == len(text):
            raise Unclosed
        return at + 1

    def split(self, text: str, separator: str = ",") -> list[str]:
        """Split the text at the separators outside all brackets, and return the non-empty pieces stripped."""
        pieces, start, at = [], 0, 0
        while at <= len(text):
            at = self.find(text, at, separator)
            if at == len(text) or text[at] == separator:
                pieces.append(text[start:at].strip())
                start = at + 1
            at += 1
        return [piece for piece in pieces if piece]


def skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    """Return the position after what the pattern matches at `at`, or `at` if it does not match."""
    match = pattern.match(text, at)
    return match.end() if match else at
