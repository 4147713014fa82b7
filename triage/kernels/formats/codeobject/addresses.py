"""Finds the pc-relative addresses in machine code, with no disassembler.

The compiler forms every address of code or data in one way, with the instructions kept together:

    s_getpc_b64 s[4:5]
    s_add_u32   s4, s4, LOW
    s_addc_u32  s5, s5, HIGH
"""

import re
import struct
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

# The second byte of s_getpc_b64, by the first pattern that matches the target.
GETPC_OPCODES = {r"gfx[89]": 0x1C, r"gfx(?:[67]|10)": 0x1F, r"": 0x47}
S_ADD_U32, S_ADDC_U32, S_ADD_NC_U64 = 0x80000000, 0x82000000, 0xA9800000
S_SUB_U32, S_SUB_I32 = 0x80800000, 0x81800000
LITERAL, LITERAL_64 = 0xFF, 0xFE
INLINE_CONSTANTS = {0x80: 0, 0xC1: -1}
REACH = 8  # words; gfx11 and gfx12 put waits and a sign extension in between


class Address(NamedTuple):
    """A pc-relative address that machine code computes."""

    at: int  # of s_getpc_b64, in the code
    distance: int | None  # from the start of the code to the target; None for a form that is not known
    literals: tuple[tuple[int, int], ...] = ()  # the offset and size of each region of the distance


@cache
def _getpc(target: str) -> re.Pattern[bytes]:
    opcode = next(opcode for pattern, opcode in GETPC_OPCODES.items() if re.match(pattern, target))
    # The search begins at the opcode: the zero byte before it is too common to look for.
    return re.compile(re.escape(bytes([opcode])) + rb"[\x80-\xff]\xbe")


def candidates(code: bytes | bytearray, target: str) -> list[int]:
    """Return the offset of everything that looks like s_getpc_b64, whether it is aligned or not."""
    return [match.start() - 1 for match in _getpc(target).finditer(code, 1) if code[match.start() - 1] == 0]


def find(code: bytes, target: str) -> Iterator[Address]:
    """Yield each pc-relative address that a function computes."""
    for match in _getpc(target).finditer(code):
        at = match.start() - 1
        if at % 4 == 0 and code[at] == 0:
            yield _decode(code, at)


def is_subtracted_from(code: bytes, address: Address) -> bool:
    """Return whether the address is the `end` of `end - start`, as in a device assert's string lengths."""
    start = sum(address.literals[-1])
    words = struct.unpack_from(f"<{min(REACH, (len(code) - start) // 4)}I", code, start)
    register = code[address.at + 2] & 0x7F
    return any(word & 0xFF8000FF in (S_SUB_U32 | register, S_SUB_I32 | register) for word in words)


def _decode(code: bytes, at: int) -> Address:
    register = code[at + 2] & 0x7F
    start = at + 4
    words = struct.unpack_from(f"<{min(REACH, (len(code) - start) // 4)}i", code, start)
    low: int | None = None
    for index, word in enumerate(words):
        operand = word >> 8 & 0xFF
        instruction = word & 0xFFFF00FF
        following = start + 4 * index + 4
        literal = words[index + 1 : index + 3]
        if instruction == S_ADD_NC_U64 | register << 16 | register:
            size = {LITERAL: 4, LITERAL_64: 8}.get(operand, 0)
            if size and len(literal) * 4 >= size:
                value = int.from_bytes(code[following : following + size], "little", signed=True)
                return Address(at, start + value, ((following, size),))
        elif instruction == S_ADD_U32 | register << 16 | register and operand == LITERAL and literal:
            low = index + 1
        elif instruction == S_ADDC_U32 | register + 1 << 16 | register + 1 and low is not None:
            distance = start + (words[low] & 0xFFFFFFFF)
            if operand == LITERAL and literal:
                return Address(at, distance + (literal[0] << 32), ((start + 4 * low, 4), (following, 4)))
            if operand in INLINE_CONSTANTS:
                return Address(at, distance + (INLINE_CONSTANTS[operand] << 32), ((start + 4 * low, 4),))
    return Address(at, None)
