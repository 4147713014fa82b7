"""Lists a shared library's functions, which GDB's Python cannot do without debug information."""

from __future__ import annotations

import mmap
import struct

ELF64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
SECTION = struct.Struct("<4xI16xQQI20x")  # type, offset, size, link
SYMBOL = struct.Struct("<IBxH16x")  # name, info, section
SHT_DYNSYM = 11
STT_FUNC = 2


def exported_functions(path: str) -> list[str]:
    """Return the functions in a library's dynamic symbol table.

    Raise OSError unless it is a 64-bit ELF file.
    """
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image:
            if image[:6] == ELF64_LITTLE_ENDIAN:
                return _functions(image)
    except (ValueError, IndexError, struct.error):
        pass
    raise OSError(f"{path} is not a 64-bit ELF file")


def _functions(image: mmap.mmap) -> list[str]:
    table, count = struct.unpack_from("<40xQ12xH", image)
    sections = list(SECTION.iter_unpack(image[table : table + count * SECTION.size]))
    names = []
    for kind, offset, size, link in sections:
        if kind == SHT_DYNSYM:
            strings = sections[link][1]
            for name, info, section in SYMBOL.iter_unpack(image[offset : offset + size]):
                if section and info & 0xF == STT_FUNC:
                    start = strings + name
                    names.append(image[start : image.find(b"\0", start)].decode(errors="replace"))
    return names
