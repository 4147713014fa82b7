"""A code object as the loader would see it: sections at addresses, and what relocations point to."""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

from msgspec.structs import replace

from triage.containers import elf
from triage.containers.elf import Elf, Section, Symbol
from triage.model.errors import Unreadable

# SHT_PROGBITS, SHT_NOBITS, SHT_INIT_ARRAY, SHT_FINI_ARRAY
CODE_OR_DATA = (1, 8, 14, 15)
R_ABS64, R_REL64, R_REL32_LO, R_REL32_HI, R_RELATIVE64, R_REL16 = 3, 5, 10, 11, 13, 14
WIDTHS = {R_ABS64: 8, R_REL64: 8, R_RELATIVE64: 8, R_REL16: 2}
# In these the addend makes up for the distance to s_getpc_b64; it is no offset into the symbol.
GOT_RELATIVE = (7, 8, 9)


class Pointer(NamedTuple):
    """A field that the linker or loader fills in."""

    at: int
    size: int
    address: int | None  # None if its symbol is undefined
    note: str  # all else that decides its value


class Memory:
    """The sections and symbols of a code object at their addresses, with its relocations resolved."""

    def __init__(self, file: Elf) -> None:
        self.file = file
        self._bases = self._lay_out()
        placed = (replace(file.sections[index], address=base) for index, base in self._bases.items())
        self.sections = sorted((section for section in placed if section.size), key=lambda s: s.address)
        self._starts = [section.address for section in self.sections]
        self._contents: dict[int, bytes | bytearray] = {}
        table = file.symbol_table()
        self.symbols = (
            [symbol for symbol in self._symbols(table) if symbol.section in self._bases] if table else []
        )
        self._pointers = sorted(self._relocate(), key=lambda pointer: pointer.at)
        self.relocated = [pointer.at for pointer in self._pointers]

    def _lay_out(self) -> dict[int, int]:
        """Return the address of each section of code or data. An unlinked object is given addresses here."""
        bases = {}
        free = 0x1000
        for index, section in enumerate(self.file.sections):
            if section.flags & elf.SHF_ALLOC and section.type in CODE_OR_DATA:
                if section.name in (".eh_frame", ".eh_frame_hdr", ".relro_padding"):
                    continue
                bases[index] = free if self.file.type == elf.ET_REL else section.address
                free += section.size + 0x1FF & ~0xFF
        return bases

    def _symbols(self, table: Section) -> list[Symbol]:
        symbols = self.file.symbols(table)
        if self.file.type != elf.ET_REL:
            return symbols
        return [
            replace(symbol, value=symbol.value + self._bases.get(symbol.section, 0)) for symbol in symbols
        ]

    def _relocate(self) -> list[Pointer]:
        pointers = []
        unlinked = self.file.type == elf.ET_REL
        for table in self.file.sections:
            applies = table.info in self._bases if unlinked else table.flags & elf.SHF_ALLOC
            if table.type not in (elf.SHT_RELA, elf.SHT_REL) or not applies:
                continue
            symbols = self._symbols(self.file.section(table.link)) if table.link else []
            for offset, kind, index, addend in self.file.relocations(table):
                if index >= max(len(symbols), 1):
                    raise Unreadable("damaged: a relocation names a symbol that it lacks")
                at = offset + (self._bases[table.info] if unlinked else 0)
                size = WIDTHS.get(kind, 4)
                if table.type == elf.SHT_REL:
                    addend = int.from_bytes(self.read(at, size), "little", signed=True)
                symbol = symbols[index] if index else None
                if symbol and symbol.section not in self._bases:
                    where = f"{symbol.name}{addend:+}" + (f"={symbol.value}" if symbol.section else "")
                    pointers.append(Pointer(at, size, None, f"{where}@{kind}"))
                    continue
                base = symbol.value if symbol else 0
                if kind in (R_REL32_LO, R_REL32_HI):
                    self._write(at, (base + addend - at) >> (32 if kind == R_REL32_HI else 0))
                elif kind in GOT_RELATIVE:
                    pointers.append(Pointer(at, size, base, f"@got{kind}{addend:+}"))
                else:
                    plain = kind in (R_ABS64, R_RELATIVE64)
                    pointers.append(Pointer(at, size, base + addend, "" if plain else f"@{kind}"))
        return pointers

    def section_at(self, address: int) -> Section | None:
        """Return the section that holds an address, if one does."""
        index = bisect_right(self._starts, address) - 1
        if index >= 0 and address < self._starts[index] + self.sections[index].size:
            return self.sections[index]
        return None

    def contents(self, section: Section) -> bytes | bytearray:
        """Return the bytes of a section. They are empty for a zero-filled one."""
        if section.address not in self._contents:
            self._contents[section.address] = self.file.contents(section).read()
        return self._contents[section.address]

    def _data(self, address: int, size: int) -> tuple[bytes | bytearray, int]:
        section = self.section_at(address)
        if section is None or address + size > section.address + section.size:
            raise Unreadable(f"damaged: it refers to {size} bytes at {address:#x}, outside its sections")
        return self.contents(section), address - section.address

    def read(self, address: int, size: int) -> bytes:
        """Return the bytes at an address, or raise Unreadable if they are not in one section."""
        data, offset = self._data(address, size)
        return bytes(data[offset : offset + size])

    def read_each(self, addresses: list[int], size: int) -> list[bytes]:
        """Do as `read` does for many addresses, which is quick if they all lie in one section."""
        first, last = min(addresses, default=0), max(addresses, default=0)
        if not addresses or self.section_at(first) is not self.section_at(last):
            return [self.read(address, size) for address in addresses]
        data = self.read(first, last + size - first)
        return [data[address - first : address - first + size] for address in addresses]

    def _write(self, address: int, value: int) -> None:
        data, offset = self._data(address, 4)
        if isinstance(data, bytes):
            data = self._contents[address - offset] = bytearray(data)
        data[offset : offset + 4] = (value & 0xFFFFFFFF).to_bytes(4, "little")

    def pointers(self, start: int, end: int) -> list[Pointer]:
        """Return the relocated fields in a range of addresses."""
        return self._pointers[bisect_left(self.relocated, start) : bisect_left(self.relocated, end)]
