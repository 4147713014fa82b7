"""Parses the URIs by which ROCm's runtime, rocgdb and the debug agent name a loaded code object."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import unquote

# file:///opt/app/train#offset=6477&size=10832    memory://95557#offset=0x7fd0083e7f60&size=41416
URI = re.compile(r"(file|memory)://([^#?]*)(?:[#?]offset=(\w+)&size=(\w+))?")
# 0x1f, 017, 15
NUMBER = re.compile(r"(0[xX][0-9a-fA-F]+)|(0[0-7]*)|([1-9][0-9]*)")


class CodeObjectUri(NamedTuple):
    """Where a code object's bytes are: in a file, or with no `path` in the process's memory."""

    path: str | None
    offset: int
    size: int | None  # None for all the rest of the file


def parse_uri(text: str) -> CodeObjectUri | None:
    """Return what a URI names, or None if the text is no such URI."""
    match = URI.fullmatch(text)
    if not match:
        return None
    scheme, path, *written = match.groups()
    numbers = [NUMBER.fullmatch(each) for each in written if each]
    values = [
        int(each.group(), 16 if each.group(1) else 8 if each.group(2) else 10) for each in numbers if each
    ]
    if len(values) != len(numbers) or (scheme == "memory" and not values):
        return None
    file = unquote(path, errors="surrogateescape") if scheme == "file" else None
    return CodeObjectUri(file, *values) if values else CodeObjectUri(file, 0, None)
