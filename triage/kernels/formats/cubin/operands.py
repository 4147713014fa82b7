"""Finds where the 16-byte instructions of sm_70 and later read the constant banks that kernels share.

Bank 3 holds the __constant__ variables, and bank 4 the addresses of global variables and external functions.
ptxas leaves no relocation for either. The tests check the fields below against nvdisasm.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

FIRST_VERSION = 70
SIZE = 16
CONSTANTS, ADDRESSES = 3, 4

# Bits 9 to 11 of the opcode tell the kinds of operand.
CONSTANT_FORMS, IMMEDIATE_FORMS = (3, 5), (2, 4)
LDC, ULDC_INDEXED, LDCU = 0xB82, 0xABB, 0x7AC
# The ways to put an immediate into a register: MOV, IMAD.MOV, HFMA2 and HFMA2.MMA; and UMOV.
MOVES, UMOV = (0x802, 0x424, 0x431, 0x435), 0x882
# From sm_120 on, MOV.64 and UMOV.64 hold an immediate that begins at bit 24.
WIDE_MOVES = (0x402, 0x482)
ZERO_REGISTER = 0xFF
# How far in front of a load the move that sets its index is sought.
LOOK_BACK = 256

LOW_HALF = struct.Struct("<Q8x")


class Read(NamedTuple):
    """An instruction's read from a constant bank."""

    position: int
    bank: int
    offset: int
    is_indexed: bool  # a register is added to the offset


class Code:
    """A copy of a function's instructions, in which offsets into the banks can be zeroed."""

    def __init__(self, data: bytes) -> None:
        self._data = bytearray(data)
        self._words: list[int] = [
            word for (word,) in LOW_HALF.iter_unpack(data[: len(data) - len(data) % SIZE])
        ]

    def __bytes__(self) -> bytes:
        return bytes(self._data)

    def reads(self) -> Iterator[Read]:
        """Yield every read from a constant bank."""
        for number, word in enumerate(self._words):
            if word >> 9 & 7 in CONSTANT_FORMS:
                opcode = word & 0xFFF
                has_index = opcode in (LDC, LDCU) and word >> 24 & 0xFF != ZERO_REGISTER
                offset = word >> _offset_shift(word) & 0xFFFF
                yield Read(number * SIZE, word >> 54 & 31, offset, has_index or opcode == ULDC_INDEXED)

    def immediates(self) -> Iterator[tuple[int, bool]]:
        """Yield each immediate operand, and whether it is only moved into a register."""
        for word in self._words:
            if word >> 9 & 7 in IMMEDIATE_FORMS:
                yield word >> 32, word & 0xFFF in (*MOVES, UMOV)
                yield word >> 24 & 0xFFFFFFFF, word & 0xFFF in WIDE_MOVES

    def take_offset(self, read: Read) -> None:
        """Zero the offset of a read, since it follows the layout of the whole module."""
        word = self._words[read.position // SIZE]
        self._write(read.position, word & ~(0xFFFF << _offset_shift(word)))

    def take_index(self, read: Read) -> int | None:
        """Zero and return the index of a read, if it comes from a move. Calls of printf begin in this way."""
        number = read.position // SIZE
        register = self._words[number] >> 24 & 0xFF
        for earlier in reversed(range(max(number - LOOK_BACK, 0), number)):
            word = self._words[earlier]
            if word >> 16 & 0xFF == register and word & 0xFFF in MOVES:
                self._write(earlier * SIZE, word & 0xFFFFFFFF)
                return word >> 32
        return None

    def _write(self, position: int, word: int) -> None:
        self._data[position : position + 8] = word.to_bytes(8, "little")


def _offset_shift(word: int) -> int:
    return 37 if word & 0xFFF == LDCU else 38


def window_offset(version: int) -> int:
    """Return where bank 0 holds the address of bank 3, which a pointer to a __constant__ variable needs."""
    return 0x50 if version < 90 else 0xD0 if version < 100 else 0x120
