"""Parses the URIs by which ROCm's runtime, rocgdb and the debug agent name a loaded code object."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import unquote

# As in C: 0x1f, 017, 15
NUMBER = r"0[xX][0-9a-fA-F]+|0[0-7]*|[1-9][0-9]*"
# file:///opt/app/train#offset=6477&size=10832    memory://95557#offset=0x7fd0083e7f60&size=41416
URI = re.compile(rf"(file|memory)://([^#?]*)(?:[#?]offset=({NUMBER})&size=({NUMBER}))?")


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
    values = [int(each, 8 if each[0] == "0" and each.isdigit() else 0) for each in written if each]
    if scheme == "memory" and not values:
        return None
    file = unquote(path, errors="surrogateescape") if scheme == "file" else None
    return CodeObjectUri(file, *values) if values else CodeObjectUri(file, 0, None)
