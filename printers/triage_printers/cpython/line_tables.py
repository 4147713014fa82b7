"""Decodes `co_linetable`, which maps a code object's instructions to lines."""

from __future__ import annotations

import re
from typing import Iterator

# An entry of 3.11 and later: a byte with its top bit set, and then those without it, such as b"\xd8\x04\x08".
ENTRY = re.compile(rb"[\x80-\xff][\x00-\x7f]*")
ONE_LINE_FORMS, VARINT_FORMS, NO_LOCATION = (10, 11, 12), (13, 14), 15
NO_LINE_IN_3_10 = -128


def line_at(table: bytes, first_line: int, instruction: int, minor: int) -> int | None:
    """Return the line of the instruction with this index, or None if it has none."""
    if instruction < 0:  # The function has not started yet.
        return first_line
    line, end = first_line, 0
    for length, step in _steps_of_3_10(table) if minor == 10 else _steps(table):
        line += step or 0
        end += length
        if instruction < end:
            return None if step is None else line
    return None


def _steps_of_3_10(table: bytes) -> Iterator[tuple[int, int | None]]:
    for size, byte in zip(table[::2], table[1::2]):
        step = byte - 256 if byte > 127 else byte
        yield size // 2, None if step == NO_LINE_IN_3_10 else step


def _steps(table: bytes) -> Iterator[tuple[int, int | None]]:
    """Yield each entry's number of instructions, and how far its line is from the one before."""
    for entry in ENTRY.findall(table):
        form, length = entry[0] >> 3 & 15, (entry[0] & 7) + 1
        if form == NO_LOCATION:
            yield length, None
        elif form in VARINT_FORMS:
            yield length, _signed_varint(entry[1:])
        else:
            yield length, ONE_LINE_FORMS.index(form) if form in ONE_LINE_FORMS else 0


def _signed_varint(data: bytes) -> int:
    number = 0
    for index, byte in enumerate(data):
        number |= (byte & 63) << 6 * index
        if not byte & 64:
            break
    return -(number >> 1) if number & 1 else number >> 1
