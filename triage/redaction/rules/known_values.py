"""Finds secrets whose values are known, wherever they appear."""

import base64
import json
import os
import re
import shlex
from collections.abc import Iterator
from urllib.parse import quote, quote_plus

from triage.redaction.rules.assignments import Span
from triage.redaction.rules.forms import Form
from triage.redaction.rules.names import looks_random
from triage.text.regex import regex

SHORTEST = 6
SHORTEST_START = 10
# 3f9a8c7b6d5e4f3a, the last part of a UUID, or the middle of tr0ub4dor&3x
UNLIKE_CODE = regex(r"(?=[a-zA-Z]{0,40}\d)(?=\d{0,40}[a-zA-Z])[a-zA-Z0-9]{12}|\w[!#$%&*?@^~]+\w")
# /run/secrets/token, ~/.ssh/id_ed25519; not /K7MDENG+bPxRfiCY
PATH = regex(r"[~.]{0,2}(?:/[\w.-]+)+/?")
# kernel, 123456: text that also occurs inside other words and numbers
PLAIN = regex(r"[A-Za-z][a-z_-]*|[\d.]+")
# These may well be someone's password, but taking them out everywhere would ruin the rest.
COMMON_WORD = regex(
    r"password|secret|default|enabled|disabled|required|kernel|warning|device|global|shared|tensor|vector"
    r"|stream|target|module|private|public|double|python|triton|amdgpu|ubuntu|docker|gfx\w+",
    re.IGNORECASE,
)


def is_distinctive(value: str) -> bool:
    """Return whether a secret's value is distinct enough to be taken out where its name is not beside it."""
    is_path = PATH.fullmatch(value) and (os.path.lexists(value) or not looks_random(value))
    return len(value) >= SHORTEST and not is_path and not COMMON_WORD.fullmatch(value)


def is_unmistakable(value: str) -> bool:
    """Return whether the value is so random that it cannot be a word of IR or a kernel's name by chance."""
    return len(value) >= 8 and (looks_random(value) or bool(UNLIKE_CODE.search(value)))


def spellings(value: str) -> set[str]:
    """Return the value as it is, and as a URL, JSON, a shell or base64 writes it."""
    found = {
        value,
        quote(value, safe="", errors="replace"),
        quote_plus(value, errors="replace"),
        json.dumps(value)[1:-1],
        shlex.quote(value)[1:-1] if "'" in value else value,
    }
    if len(value) >= SHORTEST_START:
        # The last group of four depends on what follows the value, such as a newline.
        data = os.fsencode(value)
        found.add(base64.b64encode(data[: len(data) // 3 * 3]).decode())
    return found


def _is_inside_a_word(text: str, start: int, end: int) -> bool:
    return any(
        each.isalnum() or each in ("_", "-") for each in (text[start - 1 : start], text[end : end + 1])
    )


def form_of(value: str, everywhere: bool = False) -> Form:
    """Return the form that finds the value.

    A plain word or number counts only on its own, unless `everywhere` is set.
    """
    whole_word = not everywhere and len(value) < 12 and PLAIN.fullmatch(value)
    # A message that was cut short can end in the first part of a token.
    sought = value[:SHORTEST_START] if looks_random(value[:SHORTEST_START]) else value

    def find(text: str) -> Iterator[Span]:
        start = text.find(sought)
        while start >= 0:
            end = start + len(sought)
            while end - start < len(value) and text[end : end + 1] == value[end - start]:
                end += 1
            is_another = end - start < len(value) and text[end : end + 1].isalnum()
            if not is_another and not (whole_word and _is_inside_a_word(text, start, end)):
                yield start, end
            start = text.find(sought, end)

    return Form("known secret", (sought.lower(),), find)
