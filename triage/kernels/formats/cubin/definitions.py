"""The canonical form of a cubin's functions and variables."""

import struct
from bisect import bisect_left
from collections.abc import Hashable, Iterator
from functools import cached_property

from triage.containers import elf
from triage.kernels.canonical.graph import REFERENCE, Definition, digest
from triage.kernels.formats.cubin.banks import Banks
from triage.kernels.formats.cubin.image import Image, Record, records
from triage.kernels.naming.mangling import without_hashes
from triage.kernels.naming.nvidia import name_counts
from triage.kernels.reader import Context
from triage.model.kernel import PartKind

# As nvdisasm names them, after EIATTR_.
ATTRIBUTES = {
    0x05: "MAX_THREADS",
    0x0A: "PARAM_CBANK",
    0x0F: "EXTERNS",
    0x10: "REQNTID",
    0x11: "FRAME_SIZE",
    0x12: "MIN_STACK_SIZE",
    0x17: "KPARAM_INFO",
    0x19: "CBANK_PARAM_SIZE",
    0x1B: "MAXREG_COUNT",
    0x1E: "CRS_STACK_SIZE",
    0x23: "MAX_STACK_SIZE",
    0x2F: "REGCOUNT",
    0x4C: "NUM_BARRIERS",
}
PARAM_CBANK, EXTERNS = 0x0A, 0x0F
# The toolkit's version, and lists of where certain instructions are, which follow from the code.
IGNORED_ATTRIBUTES = frozenset({0x37, 0x1C, 0x1D, 0x28, 0x31, 0x46})
ROW_BYTES = 16
MAX_ROWS = 4096


def hex_rows(data: bytes) -> list[str]:
    """Return the lines that show data in hexadecimal. Very long data is one line."""
    if len(data) > ROW_BYTES * MAX_ROWS:
        return [data.hex(" ", -4)]
    return [data[at : at + ROW_BYTES].hex(" ", -4) for at in range(0, len(data), ROW_BYTES)]


def attribute_line(attribute: int, value: object) -> str:
    """Return the line that shows an attribute of .nv.info, by name if it is a known one."""
    return f"{ATTRIBUTES.get(attribute, f'attribute {attribute:#x}')} {value}"


class Definitions:
    """Makes the definitions of a cubin's graph, whose keys are indices in the symbol table."""

    def __init__(self, image: Image, context: Context) -> None:
        self._image = image
        self._context = context

    @cached_property
    def banks(self) -> Banks:
        """Return the cubin's constant banks."""
        return Banks(self._image)

    def define(self, key: Hashable) -> Definition:
        """Return the definition of a function or variable. That of a function holds a hash of its code."""
        assert isinstance(key, int)
        symbol = self._image.symbol(key)
        label = without_hashes(symbol.name)
        if not 0 < symbol.section < len(self._image.sections):
            return Definition("variable", label, f"defined elsewhere as {label}, {symbol.size} bytes")
        if self._image.is_code(symbol.section):
            return self._function(key, symbol)
        return self._variable(symbol)

    def _function(self, index: int, symbol: elf.Symbol) -> Definition:
        """Return the definition of a function's whole section, with the private copies of its callees."""
        code, uses = self.banks.resolve(symbol.section)
        lines = [f"{digest(code)} from {symbol.value}"]
        lines += (f"{use.position} {REFERENCE}{use.note}" for use in uses)
        references = [use.symbol for use in uses]
        for section in [symbol.section, *self._own_sections(symbol.section)]:
            for row in self._image.relocations(section):
                lines.append(f"{row.offset} {row.type} {REFERENCE}+{row.addend}")
                references.append(row.symbol)
        attributes = "\n".join(self._attributes(index, symbol.section))
        return Definition("callee", without_hashes(symbol.name), "\n".join(lines), references, (), attributes)

    def _own_sections(self, code: int) -> list[int]:
        sections = self._image.sections
        return sorted(self._image.attached.get(code, ()), key=lambda index: sections[index].name[:13])

    def _attributes(self, index: int, code: int) -> Iterator[str]:
        image = self._image
        yield f"shared memory {image.shared_bytes(code)}"
        # Older cubins keep the numbers of barriers and registers here.
        yield f"section flags {image.sections[code].flags:#x}, registers {image.sections[code].info >> 24}"
        yield from (attribute_line(*count) for count in sorted(image.counts.get(index, {}).items()))
        for attached in self._own_sections(code):
            section = image.sections[attached]
            kind = ".".join(section.name.split(".")[:3])
            if kind == ".nv.info":
                kept = (r for r in records(image.contents(attached)) if r.attribute not in IGNORED_ATTRIBUTES)
                yield from map(self._attribute, kept)
            elif kind != ".nv.shared" and section.type not in (elf.SHT_REL, elf.SHT_RELA):
                data = image.contents(attached)
                yield f"{kind}, {section.size} bytes"
                yield from hex_rows(data) if data.strip(b"\0") else ()

    def _attribute(self, record: Record) -> str:
        attribute, value = record
        if attribute == PARAM_CBANK:
            value = value[4:]  # after the number of the bank's symbol
        if len(value) % 4:
            return attribute_line(
                attribute, int.from_bytes(value, "little") if len(value) == 2 else value.hex()
            )
        words = [word for (word,) in struct.iter_unpack("<I", value)]
        if attribute == EXTERNS:
            names = sorted(without_hashes(self._image.symbol(word).name) for word in words)
            return attribute_line(attribute, " ".join(names))
        return attribute_line(attribute, " ".join(map(str, words)))

    def _variable(self, symbol: elf.Symbol) -> Definition:
        section = self._image.sections[symbol.section]
        space = ".".join(section.name.split(".")[:3])
        start, size = (0, section.size) if symbol.type == elf.STT_SECTION else (symbol.value, symbol.size)
        rows = self._relocations_within(symbol.section, start, size)
        # Since sm_90, shared memory has a type of its own in objects that are not linked yet.
        is_shared = space in (".nv.shared", ".nv_debug.shared")
        is_stored = section.type != elf.SHT_NOBITS and not is_shared
        data = self._image.file.contents(section).read(start, size) if is_stored else b""
        data = data if rows else self._context.bytes_without_roots(data)
        is_named = (
            symbol.type != elf.STT_SECTION and not is_shared and name_counts(symbol.name, not any(data))
        )
        label = without_hashes(symbol.name)
        lines = [f"{label if is_named else 'unnamed'} in {space}, {len(data) or size} bytes", *hex_rows(data)]
        lines += (f"at {row.offset - start}, type {row.type}: {REFERENCE}+{row.addend}" for row in rows)
        kind: PartKind = "table" if "constant" in space else "variable"
        return Definition(kind, label, "\n".join(lines), [row.symbol for row in rows])

    def _relocations_within(self, section: int, start: int, size: int) -> list[elf.Relocation]:
        rows = self._image.relocations(section)
        return rows[bisect_left(rows, (start,)) : bisect_left(rows, (start + size,))]
