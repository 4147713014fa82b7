"""The tables of a little-endian ELF64 file, read with `struct`.

A library can hold a thousand code objects, and pyelftools builds an object for every field.
"""

import struct
from functools import cached_property, lru_cache
from typing import NamedTuple

from triage.containers.blob import Blob
from triage.model.errors import Unreadable

MAGIC = b"\x7fELF"
EM_CUDA, EM_AMDGPU = 190, 224
ET_REL, ET_CORE = 1, 4
SHT_SYMTAB, SHT_RELA, SHT_NOTE, SHT_NOBITS, SHT_REL, SHT_DYNSYM = 2, 4, 7, 8, 9, 11
SHF_WRITE, SHF_ALLOC, SHF_EXECINSTR = 1, 2, 4
STT_OBJECT, STT_FUNC, STT_SECTION = 1, 2, 3
STB_LOCAL = 0
SHN_XINDEX = 0xFFFF

HEADER = struct.Struct("<4sBBxBB7xHH4x8xQQI2xHHHHH")
SECTION = struct.Struct("<IIQQQQIIQ8x")
SYMBOL = struct.Struct("<IBBHQQ")
RELA = struct.Struct("<QIIq")
REL = struct.Struct("<QII")
NOTE = struct.Struct("<III")


class Section(NamedTuple):
    name: str
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int


class Symbol(NamedTuple):
    name: str
    type: int
    binding: int
    other: int
    section: int
    value: int
    size: int


class Relocation(NamedTuple):
    offset: int
    type: int
    symbol: int
    addend: int


def machine(magic: bytes) -> int | None:
    """The e_machine of a little-endian ELF file that begins so."""
    if magic.startswith(MAGIC) and len(magic) >= 20 and magic[5] == 1:
        return int.from_bytes(magic[18:20], "little")
    return None


def string_at(table: bytes, offset: int) -> str:
    return table[offset : table.find(0, offset)].decode(errors="backslashreplace")


@lru_cache(maxsize=8)  # the targets of a bundle have the same names
def strings_at(table: bytes, offsets: tuple[int, ...]) -> list[str]:
    if not table.isascii():
        return [string_at(table, offset) for offset in offsets]
    text = table.decode()
    return [text[offset : text.find("\0", offset)] for offset in offsets]


class Elf:
    def __init__(self, blob: Blob) -> None:
        self.blob = blob
        fields = HEADER.unpack(blob.read(0, HEADER.size))
        _, width, order, self.os_abi, self.abi_version, self.type, self.machine = fields[:7]
        segments, self._table, self.flags, segment_size, segment_count = fields[7:12]
        self._entry_size, self._count, self._names = fields[12:]
        if (width, order) != (2, 1):
            raise Unreadable("only little-endian 64-bit ELF files can be read")
        blob.slice(segments, segment_size * segment_count)  # in a cubin this table comes last

    @cached_property
    def sections(self) -> list[Section]:
        """Raises Unreadable unless every section lies inside the file."""
        if not self._table:
            return []
        if self._entry_size != SECTION.size:
            raise Unreadable("damaged ELF header")
        first = SECTION.unpack(self.blob.read(self._table, SECTION.size))
        count = self._count or first[5]
        rows = list(SECTION.iter_unpack(self.blob.read(self._table, count * SECTION.size)))
        names_index = first[6] if self._names == SHN_XINDEX else self._names
        if names_index >= count:
            raise Unreadable("damaged ELF header: no section holds the section names")
        names = self.blob.read(*rows[names_index][4:6])
        names_of = strings_at(names, tuple([row[0] for row in rows]))
        sections = [Section(name, *row[1:]) for name, row in zip(names_of, rows, strict=True)]
        self.blob.slice(
            0, max(row[4] + row[5] if row[1] not in (0, SHT_NOBITS) and row[5] else 0 for row in rows)
        )
        return sections

    def section(self, index: int) -> Section:
        if index >= len(self.sections):
            raise Unreadable(f"damaged: it refers to section {index}, which it lacks")
        return self.sections[index]

    def contents(self, section: Section) -> Blob:
        empty = section.type == SHT_NOBITS or not section.size
        return self.blob.slice(0, 0) if empty else self.blob.slice(section.offset, section.size)

    def rows(self, section: Section, layout: struct.Struct) -> list[tuple[int, ...]]:
        data = self.contents(section).read()
        if len(data) % layout.size:
            raise Unreadable(f"damaged: {section.name} ends in mid-entry")
        return list(layout.iter_unpack(data))

    def symbols(self, table: Section) -> list[Symbol]:
        rows = self.rows(table, SYMBOL)
        names = strings_at(self.contents(self.section(table.link)).read(), tuple([row[0] for row in rows]))
        new = tuple.__new__  # a third faster than Symbol(), and libraries hold millions
        return [
            new(Symbol, (name, info & 15, info >> 4, other, section, value, size))
            for name, (_, info, other, section, value, size) in zip(names, rows, strict=True)
        ]

    def symbol_table(self) -> Section | None:
        """The full table, or in a stripped file the dynamic one."""
        tables = [section for section in self.sections if section.type in (SHT_SYMTAB, SHT_DYNSYM)]
        return min(tables, key=lambda table: table.type, default=None)

    def relocations(self, table: Section) -> list[Relocation]:
        if table.type == SHT_RELA:
            return [Relocation(*row) for row in self.rows(table, RELA)]
        return [Relocation(offset, kind, symbol, 0) for offset, kind, symbol in self.rows(table, REL)]

    def notes(self) -> list[tuple[bytes, int, memoryview]]:
        """The owner, type and contents of each note."""
        notes = []
        for section in self.sections:
            data = self.contents(section).read() if section.type == SHT_NOTE else b""
            position = 0
            while position + NOTE.size <= len(data):
                owner_size, size, kind = NOTE.unpack_from(data, position)
                owner = position + NOTE.size
                start = owner + (owner_size + 3 & ~3)
                if start + size > len(data):
                    raise Unreadable(f"damaged: a note runs past the end of {section.name}")
                notes.append(
                    (
                        data[owner : owner + owner_size].rstrip(b"\0"),
                        kind,
                        memoryview(data)[start : start + size],
                    )
                )
                position = start + (size + 3 & ~3)
        return notes
