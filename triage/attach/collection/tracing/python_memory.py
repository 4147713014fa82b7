"""Finds the memory that a debugger needs to show Python frames, which lies scattered over a large heap."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress

from triage_printers import elf
from triage_printers.cpython.frames import python_threads
from triage_printers.errors import BadValue, UnknownLayout, unreadable


def _exported_symbols(starts: Mapping[str, int]) -> dict[str, int]:
    """Return the address of each symbol. As for the loader, the first file that has a name wins."""
    addresses: dict[str, int] = {}
    for path, start in starts.items():
        with suppress(OSError, elf.BadElf), elf.opened(os.fsencode(path)) as file:
            loaded = (each.address - each.offset for each in file.segments() if each.type == elf.PT_LOAD)
            shift = start - next(loaded, 0)
            for symbol in file.symbols(elf.SHT_DYNSYM):
                addresses.setdefault(symbol.name, symbol.address + shift)
    return addresses


def python_memory(read: Callable[[int, int], bytes], starts: Mapping[str, int]) -> list[tuple[int, int]]:
    """Return the address and size of all that the debugger's own walk of the frames will read.

    `starts` has the address of each file that may hold CPython, the executable first.
    """
    needed: set[tuple[int, int]] = set()

    def recording_read(address: int, size: int) -> bytes:
        with suppress(OSError, OverflowError):
            if len(data := read(address, size)) == size:
                needed.add((address, size))
                return data
        raise unreadable(address)

    with suppress(BadValue, UnknownLayout):  # the debugger will meet the same problem, and report it
        python_threads(recording_read, _exported_symbols(starts).get)
    return sorted(needed)
