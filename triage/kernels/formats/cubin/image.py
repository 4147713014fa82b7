"""The tables of a cubin: which sections and attributes belong to which function."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from triage.containers import elf
from triage.containers.blob import Blob
from triage.kernels.canonical.caching import cached_method
from triage.model.errors import Unreadable
from triage.model.groups import by_key
from triage.model.kernel import Resources

STO_ENTRY = 0x10
SHF_INFO_LINK = 0x40
# Format, attribute, and a value or the length of what follows.
RECORD = struct.Struct("<BBH")
SIZED = 4
FRAME_SIZE, MIN_STACK_SIZE, REGCOUNT = 0x11, 0x12, 0x2F
UNBOUNDED_STACK = 0xFFFFFFFF
ACCELERATED_FLAG, ACCELERATED_RECORD = 0x800, 0x09  # the "a" of sm_90a, before and since ABI version 8
# From sm_90 on, a kernel's shared memory begins with this much for the system.
RESERVED_SHARED_BYTES = 1024
# The same code again, in the form from which the driver makes it for later chips.
MERCURY = (".nv.merc.", ".nv.capmerc.")


class Record(NamedTuple):
    """An entry of a .nv.info section."""

    attribute: int
    value: bytes


def records(data: bytes) -> Iterator[Record]:
    """Yield the entries of a .nv.info section."""
    position = 0
    while position < len(data):
        end = position + RECORD.size
        if end > len(data):
            raise Unreadable("damaged: a table of attributes ends in mid-entry")
        form, attribute, length = RECORD.unpack_from(data, position)
        yield Record(attribute, data[end : end + length] if form == SIZED else data[end - 2 : end])
        position = end + length if form == SIZED else end


class Image:
    """The sections and symbols of a cubin."""

    def __init__(self, blob: Blob) -> None:
        self.file = file = elf.Elf(blob)
        self.sections = file.sections
        table = file.symbol_table()
        if table is None:
            raise Unreadable("damaged: the cubin has no symbol table")
        self.symbols = file.symbols(table)
        self.version = (file.flags >> 8 if file.abi_version >= 8 else file.flags) & 0xFF
        self.named = {section.name: index for index, section in enumerate(self.sections)}
        # The sections that describe each one: its relocations, and a function's attributes and memory.
        self.attached: defaultdict[int, list[int]] = defaultdict(list)
        for index, section in enumerate(self.sections):
            is_attached = section.flags & SHF_INFO_LINK or section.type in (elf.SHT_REL, elf.SHT_RELA)
            if (is_attached or section.name.startswith(".nv.info.")) and not section.name.startswith(MERCURY):
                self.attached[section.info].append(index)

    def contents(self, index: int) -> bytes:
        """Return the bytes of the section with this index."""
        return self.file.contents(self.file.section(index)).read()

    def symbol(self, index: int) -> elf.Symbol:
        """Return the symbol with this index, or raise Unreadable if there is none."""
        if index >= len(self.symbols):
            raise Unreadable(f"damaged: it refers to symbol {index}, which it lacks")
        return self.symbols[index]

    def is_code(self, index: int) -> bool:
        """Return whether the section with this index holds instructions."""
        return 0 < index < len(self.sections) and bool(self.sections[index].flags & elf.SHF_EXECINSTR)

    @cached_method
    def relocations(self, index: int) -> list[elf.Relocation]:
        """Return the relocations that apply to a section, in order of offset."""
        tables = (self.sections[table] for table in self.attached.get(index, ()))
        kinds = (elf.SHT_REL, elf.SHT_RELA)
        return sorted(row for table in tables if table.type in kinds for row in self.file.relocations(table))

    def _records(self, name: str) -> Iterator[Record]:
        return records(self.contents(self.named[name]) if name in self.named else b"")

    @cached_property
    def target(self) -> str:
        """Return the target, such as sm_90a."""
        if self.file.abi_version >= 8:
            accelerated = Record(ACCELERATED_RECORD, b"\1\0") in self._records(".nv.compat")
        else:
            accelerated = bool(self.file.flags & ACCELERATED_FLAG)
        return f"sm_{self.version}{'a' if accelerated else ''}"

    @cached_property
    def counts(self) -> dict[int, dict[int, int]]:
        """Return the register counts and stack sizes of the functions, by symbol and then by attribute."""
        counts: dict[int, dict[int, int]] = {}
        for attribute, value in self._records(".nv.info"):
            if len(value) == 8:
                symbol, count = struct.unpack("<II", value)
                counts.setdefault(symbol, {})[attribute] = count
        return counts

    @cached_property
    def objects(self) -> dict[int, list[int]]:
        """Return the symbols of the variables in each section, in order of address."""
        symbols, others = self.symbols, (elf.STT_FUNC, elf.STT_SECTION)
        found = [
            n for n, each in enumerate(symbols) if each.type not in others and each.size and each.section
        ]
        return by_key(sorted(found, key=lambda n: symbols[n].value), lambda n: symbols[n].section)

    @cached_property
    def _reserves_shared(self) -> bool:
        return self.file.type != elf.ET_REL and any("reservedSmem" in symbol.name for symbol in self.symbols)

    def memory(self, code: int, prefix: str) -> int:
        """Return the total size of a function's own sections whose names start with the prefix."""
        sections = (self.sections[index] for index in self.attached.get(code, ()))
        return sum(section.size for section in sections if section.name.startswith(prefix))

    def shared_bytes(self, code: int) -> int:
        """Return a function's static shared memory, without the part that the system reserves."""
        size = self.memory(code, ".nv.shared.")
        return (
            size - RESERVED_SHARED_BYTES if size >= RESERVED_SHARED_BYTES and self._reserves_shared else size
        )

    def resources(self, index: int) -> Resources:
        """Return the registers, shared memory, local memory and code size of a function."""
        symbol, counts = self.symbols[index], self.counts.get(index, {})
        if not self.is_code(symbol.section):
            return Resources()
        section = self.sections[symbol.section]
        stack = counts.get(MIN_STACK_SIZE, UNBOUNDED_STACK)
        stack = counts.get(FRAME_SIZE, 0) if stack == UNBOUNDED_STACK else stack
        return Resources(
            vgpr=counts.get(REGCOUNT, section.info >> 24 or None),
            lds=self.shared_bytes(symbol.section),
            scratch=stack + self.memory(symbol.section, ".nv.local."),
            code_bytes=section.size,
        )
