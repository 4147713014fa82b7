"""Finds the bodies of private keys, also where a log prefixed their lines or cut them off."""

import re
from collections.abc import Iterable, Iterator

from triage.text.regex import regex

# -----BEGIN OPENSSH PRIVATE KEY-----
KEY_MARKER = regex(r"-----(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
# b3BlbnNzaC1rZXktdjEAAAAABG5vbmU=
BASE64 = regex(r"[A-Za-z0-9+/]{16,}={0,2}")
# what parts the lines of a key: "\n", or a log's prefix such as "\n2026-01-02T08:00:00.1Z "
BETWEEN_KEY_LINES = regex(r"(?:[^A-Za-z]|\\[nr]|(?<=\d)[TZ]){0,80}")
LONGEST_KEY = 32_000


def _key_lines(text: str, lines: Iterable[re.Match[str]], edge: int) -> Iterator[tuple[int, int]]:
    """Yield the consecutive lines of base64 that lead away from the edge of a BEGIN or END marker."""
    for line in lines:
        forward = line.start() >= edge
        if not BETWEEN_KEY_LINES.fullmatch(text[edge : line.start()] if forward else text[line.end() : edge]):
            return
        yield line.span()
        edge = line.end() if forward else line.start()


def private_keys(text: str) -> list[tuple[int, int]]:
    """Return the spans of the bodies of private keys. Of a key that was cut off, each line is a span."""
    stretches = []
    markers = list(KEY_MARKER.finditer(text))
    for index, marker in enumerate(markers):
        before = markers[index - 1] if index else None
        after = markers[index + 1] if index + 1 < len(markers) else None
        if marker[1] == "BEGIN":
            end = min(after.start() if after else len(text), marker.end() + LONGEST_KEY)
            if after and after[1] == "END" and end == after.start():
                stretches.append((marker.end(), end))
            else:
                stretches += _key_lines(text, BASE64.finditer(text, marker.end(), end), marker.end())
        elif not before or before[1] == "END":
            start = max(before.end() if before else 0, marker.start() - LONGEST_KEY)
            lines = list(BASE64.finditer(text, start, marker.start()))
            stretches += sorted(_key_lines(text, reversed(lines), marker.start()))
    return stretches
