"""The tables of a little-endian ELF64 file, read with `struct`.

A library can hold a thousand code objects, and pyelftools builds an object for every field.
"""

import struct
from array import array
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from msgspec import Struct

from triage.containers import limits
from triage.containers.blob import Blob
from triage.model.errors import Unreadable

MAGIC = b"\x7fELF"
EM_CUDA, EM_INTELGT, EM_AMDGPU = 190, 205, 224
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
LOW_NIBBLE, HIGH_NIBBLE = bytes(n & 15 for n in range(256)), bytes(n >> 4 for n in range(256))


class Section(Struct, frozen=True, gc=False):
    """A row of the section header table."""

    name: str
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int


class Symbol(Struct, frozen=True, gc=False):
    """A row of a symbol table."""

    name: str
    type: int
    binding: int
    other: int
    section: int
    value: int
    size: int


class Relocation(NamedTuple):
    """A row of a relocation table. A REL table has no addends, so they are 0."""

    offset: int
    type: int
    symbol: int
    addend: int = 0


def machine(magic: bytes) -> int | None:
    """Return the e_machine of a little-endian ELF file that starts with these bytes, or else None."""
    if magic.startswith(MAGIC) and len(magic) >= 20 and magic[5] == 1:
        return int.from_bytes(magic[18:20], "little")
    return None


def _strings_at(table: bytes, offsets: Sequence[int]) -> list[str]:
    text = table.decode("latin-1")  # in this encoding the offset of a byte is that of its character
    strings: list[str] = []
    size = 0
    for first in range(0, len(offsets), 64):  # names can overlap, so a small table can stand for terabytes
        found = [text[at : text.find("\0", at)] for at in offsets[first : first + 64]]
        size += sum(map(len, found))
        limits.check_names(size, len(table))
        strings += found
    if text.isascii():
        return strings
    return [string.encode("latin-1").decode(errors="backslashreplace") for string in strings]


class Strings:
    """The names of a table's rows. Two objects with the same names are equal, and are decoded only once."""

    def __init__(self, table: bytes, offsets: "array[int]") -> None:
        self.table = table
        self._offsets = offsets

    def __hash__(self) -> int:
        return hash((len(self.table), len(self._offsets), self.table[-256:]))  # all of it takes too long

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Strings) and (self.table, self._offsets) == (other.table, other._offsets)

    @lru_cache(maxsize=8)  # noqa: B019 - the targets of a bundle, and the two sides, have the same names
    def decoded(self) -> list[str]:
        """Return the name of each row."""
        return _strings_at(self.table, self._offsets)


class SymbolColumns:
    """A symbol table by column, which needs no object for each symbol."""

    def __init__(self, data: bytes, strings: bytes) -> None:
        self.data = data
        self.names = Strings(strings, array("I", data)[0::6])
        self.sections = array("H", data)[3::12]
        words = array("Q", data)
        self.values, self.sizes = words[1::3], words[2::3]

    def rows(self) -> list[Symbol]:
        """Return the table with an object for each symbol."""
        info, other = self.data[4 :: SYMBOL.size], self.data[5 :: SYMBOL.size]
        kinds = info.translate(LOW_NIBBLE), info.translate(HIGH_NIBBLE), other
        return list(map(Symbol, self.names.decoded(), *kinds, self.sections, self.values, self.sizes))


class Elf:
    """An ELF file. Its header is read at once, and each table when it is asked for."""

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
        """Return the section headers. Raise Unreadable unless every section lies inside the file."""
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
        offsets, *columns = zip(*rows, strict=True)
        sections = list(map(Section, Strings(names, array("I", offsets)).decoded(), *columns))
        ends = [s.offset + s.size for s in sections if s.size and s.type not in (0, SHT_NOBITS)]
        self.blob.slice(0, max(ends, default=0))
        return sections

    def section(self, index: int) -> Section:
        """Return the section with this index, or raise Unreadable if there is none."""
        if index >= len(self.sections):
            raise Unreadable(f"damaged: it refers to section {index}, which it lacks")
        return self.sections[index]

    def contents(self, section: Section) -> Blob:
        """Return the bytes of a section. They are empty for a zero-filled one."""
        empty = section.type == SHT_NOBITS or not section.size
        return self.blob.slice(0, 0) if empty else self.blob.slice(section.offset, section.size)

    def without(self, omit: Callable[[Section], bool]) -> list[tuple[int, Blob]]:
        """Return the ranges of the file outside the sections that `omit` selects, each with its offset."""
        omitted = sorted(
            (s.offset, s.size) for s in self.sections if s.size and s.type != SHT_NOBITS and omit(s)
        )
        stretches = []
        position = 0
        for start, size in [*omitted, (self.blob.size, 0)]:
            if start > position:
                stretches.append((position, self.blob.slice(position, start - position)))
            position = max(position, start + size)
        return stretches

    def _entries(self, section: Section, layout: struct.Struct) -> bytes:
        data = self.contents(section).read()
        if len(data) % layout.size:
            raise Unreadable(f"damaged: {section.name} ends in mid-entry")
        return data

    def symbol_columns(self, table: Section | None) -> SymbolColumns:
        """Return a symbol table by column. None gives an empty table."""
        if table is None:
            return SymbolColumns(b"", b"")
        return SymbolColumns(self._entries(table, SYMBOL), self.contents(self.section(table.link)).read())

    def symbols(self, table: Section) -> list[Symbol]:
        """Return the symbols of a symbol table."""
        return self.symbol_columns(table).rows()

    def symbol_table(self) -> Section | None:
        """Return .symtab, or .dynsym in a stripped file."""
        tables = [section for section in self.sections if section.type in (SHT_SYMTAB, SHT_DYNSYM)]
        return min(tables, key=lambda table: table.type, default=None)

    def relocations(self, table: Section) -> list[Relocation]:
        """Return the rows of a REL or RELA section."""
        layout = RELA if table.type == SHT_RELA else REL
        return [Relocation(*row) for row in layout.iter_unpack(self._entries(table, layout))]

    def notes(self) -> list[tuple[bytes, int, memoryview]]:
        """Return the owner, the type and the contents of each note."""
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
                name = data[owner : owner + owner_size].rstrip(b"\0")
                notes.append((name, kind, memoryview(data)[start : start + size]))
                position = start + (size + 3 & ~3)
        return notes
