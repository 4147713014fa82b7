"""Reads the tables of a 64-bit little-endian ELF file, which may lie in a file or in a program's memory."""

from __future__ import annotations

import os
import struct
from contextlib import contextmanager
from typing import Any, Callable, Iterator, NamedTuple

MAGIC = b"\x7fELF\x02\x01"
EM_AMDGPU = 224
PT_LOAD, PT_NOTE = 1, 4
SHT_SYMTAB, SHT_DYNSYM = 2, 11
SHF_EXECINSTR = 4
STT_FUNC = 2
LARGEST_TABLE = 1 << 30

HEADER = struct.Struct("<6s12xH12xQQ8xH2xH2x")  # magic, machine, and the two tables' offsets and counts
SEGMENT = struct.Struct("<I4xQQ8xQ16x")
SECTION = struct.Struct("<4xIQQQQI20x")
SYMBOL = struct.Struct("<IBxHQQ")  # name, info, section, address, size
NOTE = struct.Struct("<III")  # the sizes of the owner's name and of the contents, and the type

Read = Callable[[int, int], bytes]  # takes an offset and a size


class BadElf(Exception):
    """The bytes are not a whole 64-bit ELF file."""


class Segment(NamedTuple):
    """A row of the program header table. `size` is that in the file."""

    type: int
    offset: int
    address: int
    size: int


class Section(NamedTuple):
    """A row of the section header table."""

    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int


class Symbol(NamedTuple):
    """A symbol that the file defines."""

    name: str
    is_function: bool
    address: int
    size: int


class Elf:
    """An ELF file. Its header is read at once, and each table when it is asked for."""

    def __init__(self, read: Read) -> None:
        self._read = read
        magic, self.machine, *tables = HEADER.unpack(self._bytes(0, HEADER.size))
        if magic != MAGIC:
            raise BadElf("it is not a 64-bit ELF file")
        self._segments_at, self._sections_at, self._segment_count, self._section_count = tables

    def _bytes(self, offset: int, size: int) -> bytes:
        data = self._read(offset, size) if 0 < size <= LARGEST_TABLE and offset < 1 << 62 else b""
        if len(data) != size:
            raise BadElf("it is damaged or cut short")
        return data

    def _rows(self, layout: struct.Struct, offset: int, count: int) -> Iterator[tuple[Any, ...]]:
        return layout.iter_unpack(self._bytes(offset, count * layout.size))

    def segments(self) -> list[Segment]:
        """Return the program headers."""
        return [Segment(*row) for row in self._rows(SEGMENT, self._segments_at, self._segment_count)]

    def sections(self) -> list[Section]:
        """Return the section headers."""
        return [Section(*row) for row in self._rows(SECTION, self._sections_at, self._section_count)]

    def code_sections(self) -> list[Section]:
        """Return the sections that hold instructions."""
        return [section for section in self.sections() if section.flags & SHF_EXECINSTR]

    def symbols(self, *table_types: int) -> Iterator[Symbol]:
        """Yield what the symbol tables of these types define."""
        sections = self.sections()
        for table in sections:
            if table.type in table_types and table.link < len(sections):
                names = self._bytes(sections[table.link].offset, sections[table.link].size)
                rows = self._rows(SYMBOL, table.offset, table.size // SYMBOL.size)
                for start, info, section, address, size in rows:
                    if section:
                        name = names[start : names.find(b"\0", start)].decode(errors="replace")
                        yield Symbol(name, info & 0xF == STT_FUNC, address, size)

    def notes(self) -> Iterator[tuple[int, bytes]]:
        """Yield the type and the contents of each note."""
        for segment in self.segments():
            data = self._bytes(segment.offset, segment.size) if segment.type == PT_NOTE else b""
            position = 0
            while position + NOTE.size <= len(data):
                owner_size, size, kind = NOTE.unpack_from(data, position)
                start = position + NOTE.size + (owner_size + 3 & ~3)
                yield kind, data[start : start + size]
                position = start + (size + 3 & ~3)


def shifted(read: Read, start: int) -> Read:
    """Return the reader of a file that lies at `start` in something larger."""
    return lambda offset, size: read(start + offset, size)


def from_bytes(image: bytes) -> Elf:
    """Return the ELF file that these bytes are, or raise BadElf."""
    return Elf(lambda offset, size: image[offset : offset + size])


@contextmanager
def opened(path: str | bytes) -> Iterator[Elf]:
    """Open an ELF file, or raise OSError or BadElf."""
    with open(path, "rb") as file:
        yield Elf(lambda offset, size: os.pread(file.fileno(), size, offset))
