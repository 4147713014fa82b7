"""Reads the sizes of a kernel's arguments and of its LDS from the metadata note of a code object."""

from __future__ import annotations

import struct
from functools import cached_property
from io import BytesIO
from typing import Any, Iterator, NamedTuple

from triage_printers import elf
from triage_printers.errors import BadValue

NT_AMDGPU_METADATA = 32
BUNDLE_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
BUNDLE_ENTRY = struct.Struct("<QQQ")  # its offset, its size, and the length of the id that follows
MOST_BUNDLE_ENTRIES = 256

# MessagePack's first bytes, and the layout of the number or the length that follows each.
CONSTANTS = {0xC0: None, 0xC2: False, 0xC3: True}
NUMBERS = dict(zip(range(0xCA, 0xD4), "fdBHIQbhiq"))
STRINGS = {0xC4: "B", 0xC5: "H", 0xC6: "I", 0xD9: "B", 0xDA: "H", 0xDB: "I"}
ARRAYS, MAPS = {0xDC: "H", 0xDD: "I"}, {0xDE: "H", 0xDF: "I"}


class Slot(NamedTuple):
    """The place of an argument among those that a kernel is given."""

    offset: int
    size: int
    is_pointer: bool


class KernelMetadata(NamedTuple):
    """A kernel's own arguments, and its static LDS if that is the same on all targets."""

    slots: list[Slot]
    static_lds: int | None


class Module:
    """The metadata of a code object or an uncompressed bundle. Any other image has none.

    The notes are copied at once, since a program may free the image as soon as it is loaded.
    """

    def __init__(self, read: elf.Read) -> None:
        try:
            self._notes = [
                data
                for file in _code_objects(read)
                for kind, data in file.notes()
                if kind == NT_AMDGPU_METADATA
            ]
        except (BadValue, elf.BadElf, struct.error, OverflowError):
            self._notes = []

    @cached_property
    def _kernels(self) -> list[dict[str, Any]]:
        return [kernel for note in self._notes for kernel in _unpack(BytesIO(note))["amdhsa.kernels"]]

    def kernel(self, symbol: str) -> KernelMetadata | None:
        """Return what the notes say of the kernel, or None."""
        try:
            copies = [each for each in self._kernels if each[".symbol"] == f"{symbol}.kd"]
            slots = [
                Slot(each[".offset"], each[".size"], each[".value_kind"] == "global_buffer")
                for each in copies[0].get(".args", ())
                if not each[".value_kind"].startswith("hidden_")
            ]
            sizes = {each[".group_segment_fixed_size"] for each in copies}
        except (LookupError, TypeError, AttributeError, struct.error, RecursionError):
            return None
        return KernelMetadata(slots, sizes.pop() if len(sizes) == 1 else None)


def _code_objects(read: elf.Read) -> Iterator[elf.Elf]:
    if read(0, len(BUNDLE_MAGIC)) != BUNDLE_MAGIC:
        yield elf.Elf(read)
        return
    (count,) = struct.unpack("<Q", read(len(BUNDLE_MAGIC), 8))
    position = len(BUNDLE_MAGIC) + 8
    for _ in range(min(count, MOST_BUNDLE_ENTRIES)):
        start, size, id_length = BUNDLE_ENTRY.unpack(read(position, BUNDLE_ENTRY.size))
        position += BUNDLE_ENTRY.size + id_length
        if size and read(start, len(elf.MAGIC)) == elf.MAGIC:
            yield elf.Elf(elf.shifted(read, start))


def _unpack(stream: BytesIO) -> Any:
    """Decode one value of MessagePack. The debugger's Python has no library for it."""

    def number(code: str) -> Any:
        return struct.unpack(f">{code}", stream.read(struct.calcsize(code)))[0]

    first = number("B")
    if first < 0x80 or first >= 0xE0:
        return first if first < 0x80 else first - 256
    if first < 0x90 or first in MAPS:
        length = number(MAPS[first]) if first in MAPS else first & 15
        return {_unpack(stream): _unpack(stream) for _ in range(length)}
    if first < 0xA0 or first in ARRAYS:
        return [_unpack(stream) for _ in range(number(ARRAYS[first]) if first in ARRAYS else first & 15)]
    if first < 0xC0 or first in STRINGS:
        return stream.read(number(STRINGS[first]) if first in STRINGS else first & 31).decode(
            errors="replace"
        )
    return number(NUMBERS[first]) if first in NUMBERS else CONSTANTS[first]
