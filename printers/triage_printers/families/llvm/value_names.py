"""Finds a Value's name, which is in a map in LLVMContextImpl. No installed header describes that class."""

from __future__ import annotations

import struct
from contextlib import suppress
from typing import Iterator

from triage_printers.errors import BadValue
from triage_printers.memory import Memory

SEARCHED_BYTES = 2048
BUCKET = 16
MOST_PROBES = 64
LARGEST_SCAN = 1 << 22


def value_name(memory: Memory, context: int, value: int) -> str | None:
    """Return a Value's name, or None.

    Whatever looks like a DenseMap is tried. A name's entry points back at its Value, which proves a hit.
    """
    implementation = memory.word(context)
    header = memory.read(implementation, SEARCHED_BYTES)
    maps = []
    for offset in range(0, SEARCHED_BYTES - 24, 8):
        table, entries, buckets = struct.unpack_from("<QI4xI", header, offset)
        if table > 0xFFFF and 0 < entries < buckets and not buckets & (buckets - 1):
            maps.append((table, buckets))
    for search in (_probe, _scan):
        for table, buckets in maps:
            with suppress(BadValue):
                for entry in search(memory, table, buckets, value):
                    length, owner = memory.unpack("QQ", entry)
                    if owner == value:
                        return memory.string(entry + 16, length)
    return None


def _probe(memory: Memory, table: int, buckets: int, value: int) -> Iterator[int]:
    low = value & 0xFFFFFFFF
    index = low >> 4 ^ low >> 9
    for step in range(1, MOST_PROBES):
        key, entry = memory.unpack("QQ", table + index % buckets * BUCKET)
        if key == value:
            yield entry
        if key == value or key == (1 << 64) - (1 << 12) or key < 0xFFFF:
            return
        index += step


def _scan(memory: Memory, table: int, buckets: int, value: int) -> Iterator[int]:
    """Search the whole table, for releases that hash pointers in another way."""
    data = memory.read(table, min(buckets * BUCKET, LARGEST_SCAN))
    offset = data.find(struct.pack("<Q", value))
    if offset >= 0 and offset % BUCKET == 0:
        yield struct.unpack_from("<Q", data, offset + 8)[0]
