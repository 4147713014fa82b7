"""Capped reads of raw memory, for types that the debug information only declares.

All offsets in the printers are those of 64-bit little-endian hosts.
"""

from __future__ import annotations

import struct
from typing import Callable, Mapping

from triage_printers.display import escaped, quoted
from triage_printers.errors import BadValue, UnknownLayout, unreadable
from triage_printers.type_names import template_arguments
from triage_printers.values import Kind, Program, Type, Value

LARGEST_READ = 1 << 24
MOST_READS = 20_000
LARGEST_OBJECT = 1 << 42
SHOWN_CHARACTERS = 1000
SIDECAR_HINT = "rebuild with -fstandalone-debug, or load a sidecar (see docs/guides/debuggers.md)"


class Memory:
    """Reads the program's memory within limits.

    One is made for each value shown, so that a cycle runs out of reads.
    """

    def __init__(self, program: Program) -> None:
        self.program = program
        self.reads = 0

    def read(self, address: int, size: int) -> bytes:
        """Return `size` bytes, or raise BadValue."""
        self.reads += 1
        if self.reads > MOST_READS or not 0 <= size <= LARGEST_READ:
            raise BadValue("too large")
        if not size:
            return b""
        if not 0 < address <= (1 << 64) - size:
            raise unreadable(address % (1 << 64))
        return self.program.read(address, size)

    def unpack(self, layout: str, address: int) -> tuple[int, ...]:
        """Read little-endian integers in the given `struct` layout."""
        return struct.unpack(f"<{layout}", self.read(address, struct.calcsize(f"<{layout}")))

    def word(self, address: int) -> int:
        """Read an unsigned 64-bit integer or a pointer."""
        return self.unpack("Q", address)[0]

    def u32(self, address: int) -> int:
        """Read an unsigned 32-bit integer."""
        return self.unpack("I", address)[0]

    def u8(self, address: int) -> int:
        """Read one byte."""
        return self.read(address, 1)[0]

    def bits(self, address: int, place: tuple[int, int]) -> int:
        """Read a bit field, given its offset and width in bits."""
        offset, width = place
        data = self.read(address + offset // 8, (offset % 8 + width + 7) // 8)
        return int.from_bytes(data, "little") >> offset % 8 & ((1 << width) - 1)

    def is_readable(self, address: int) -> bool:
        """Return whether the byte at this address can be read."""
        try:
            self.read(address, 1)
        except BadValue:
            return False
        return True

    def check_array(self, address: int, count: int, item_size: int) -> None:
        """Raise BadValue unless both ends of the array are readable, as those of garbage seldom are."""
        if not 0 <= count * max(item_size, 1) <= LARGEST_OBJECT:
            raise BadValue(f"invalid size {count}")
        if count and item_size:
            self.read(address, 1)
            if not self.is_readable(address + count * item_size - 1):
                raise BadValue(f"invalid size {count}")

    def reader(self, address: int) -> Callable[[int, int], bytes]:
        """Return a function that takes an offset from this address and a size, and reads with no limit."""
        return lambda offset, size: self.program.read_buffer(address + offset, size)

    def word_array(self, address: int, count: int, most: int, code: str = "Q") -> tuple[int, ...]:
        """Check an array of 64-bit items, and read at most `most` of them. `code` is "q" for signed ones."""
        self.check_array(address, count, 8)
        return self.unpack(f"{min(count, most)}{code}", address)

    def words_of(self, array_ref: int, code: str = "Q", most: int = 1 << 16) -> tuple[int, ...]:
        """Read the 64-bit items of the pointer-and-length pair at this address."""
        address, count = self.unpack("QQ", array_ref)
        return self.word_array(address, count, most, code)

    def string_of(self, string_ref: int) -> str:
        """Read the string of the pointer-and-length pair at this address."""
        return self.string(*self.unpack("QQ", string_ref))

    def head(self, address: int, length: int) -> bytes:
        """Check a string of `length` bytes, and read as much of it as is shown."""
        self.check_array(address, length, 1)
        return self.read(address, min(length, SHOWN_CHARACTERS))

    def quoted(self, address: int, length: int) -> str:
        """Read a string of `length` bytes, and put it in quotes."""
        return quoted(self.head(address, length), length)

    def string(self, address: int, length: int) -> str:
        """Read a string of `length` bytes."""
        return escaped(self.head(address, length)) + ("..." if length > SHOWN_CHARACTERS else "")

    def c_bytes(self, address: int, most: int) -> bytes:
        """Read the bytes before a NUL, or stop soon after `most` of them."""
        data = b""
        while len(data) < most and b"\0" not in data:
            start = address + len(data)
            try:
                data += self.read(start, 64)
            except BadValue:  # The string may end just before its page or section does.
                data += self.read(start, 1)
        return data.partition(b"\0")[0]

    def c_string(self, address: int) -> str:
        """Read a string that ends in NUL."""
        return self.string(address, len(self.c_bytes(address, SHOWN_CHARACTERS)))

    def std_string(self, address: int) -> str:
        """Read a std::string in the layout of libstdc++ or libc++.

        clang often leaves that class incomplete.
        """
        first, length, third = self.unpack("QQQ", address)
        if first == address + 16 and length < 16:
            return self.string(first, length)
        if first % 8 == 0 and first > 0xFFFF and 15 < third <= LARGEST_OBJECT and length <= third:
            return self.string(first, length)
        if first & 1 and length < first <= LARGEST_OBJECT:
            return self.string(third, length)
        short_length = (first & 0xFF) >> 1
        if not first & 1 and short_length < 23 and self.u8(address + 1 + short_length) == 0:
            return self.string(address + 1, short_length)
        raise BadValue("invalid string")


def expect_member(value: Value, *names: str) -> None:
    """Raise UnknownLayout if the type is described and has none of these members.

    Known offsets only stand in for what the debug information leaves out. They never overrule it.
    """
    if _is_described(value.type):
        value.member(*names)


def _is_described(type: Type) -> bool:
    """Return whether any member accounts for the first byte. An incomplete base class leaves it blank."""
    first = [field for field in type.fields() if field.bit_offset == 0] if type.kind is Kind.STRUCT else []
    return any(not field.is_base or _is_described(field.type) for field in first)


def words(value: Value, count: int, *first_member: str) -> tuple[int, ...]:
    """Return the first 64-bit words of a value, even if it is in registers or of an incomplete type."""
    if first_member:
        expect_member(value, *first_member)
    if not value.type.is_complete:
        return Memory(value.program).unpack(f"{count}Q", address_of(value))
    if value.type.size < 8 * count:
        raise UnknownLayout(f"it has only {value.type.size} bytes")
    return struct.unpack_from(f"<{count}Q", value.data())


def address_of(value: Value) -> int:
    """Return the value's address, or raise BadValue if it is in a register."""
    if value.address is None:
        raise BadValue("not in memory")
    return value.address


def offsets(program: Program, type_name: str, known: Mapping[str, int]) -> Mapping[str, int]:
    """Return the members' offsets from any module's debug information, or else the `known` ones."""

    def find() -> Mapping[str, int]:
        type = program.complete_type(type_name)
        return {name: offset_in(type, name) for name in known} if type else known

    return program.remember(("offsets", type_name, *known.items()), find)


def present_offsets(type: Type | None, known: Mapping[str, int]) -> Mapping[str, int]:
    """Return the offsets of those of the known members that the type has, or `known` if there is no type."""
    return {name: offset_in(type, name) for name in known if type.path_to(name)} if type else known


def offset_in(type: Type, name: str) -> int:
    """Return a member's offset in bytes."""
    return bit_field_in(type, name)[0] // 8


def bit_field_in(type: Type, name: str) -> tuple[int, int]:
    """Return a member's offset and width in bits, or raise UnknownLayout."""
    path = type.path_to(name)
    if not path:
        raise UnknownLayout(f"{type.name} has no member {name}")
    return sum(field.bit_offset for field in path), path[-1].bit_size or 8 * path[-1].type.size


def type_argument(value: Value, index: int) -> Type:
    """Return a template argument of the value's type. For an incomplete type, it is looked up by name."""
    found = value.type.argument(index)
    names = template_arguments(value.type.name)
    if found is None and index < len(names):
        found = value.program.type_named(names[index])
    if found is not None and not found.size:
        found = value.program.complete_type(found.name)
    if found is None:
        raise UnknownLayout(f"its template argument is incomplete; {SIDECAR_HINT}")
    return found
