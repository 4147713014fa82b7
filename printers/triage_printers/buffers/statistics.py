"""Finds a buffer's extremes, NaNs and infinities without decoding each number.

A chunk is cut into *planes*: the highest byte of every number, the next byte of every number, and so on.
A *mask* has a byte for each number, 0xFF or 0. As one huge `int`, a mask combines with another at C's speed.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Callable, Iterator

from triage_printers.buffers.buffer import Buffer
from triage_printers.number_formats import Format

ALL_BYTES = bytes(range(256))
INVERTED = ALL_BYTES[::-1]
# The bytes of +Inf, highest first. Its set bits are the exponent, and they are also set in every NaN.
INFINITIES = {"f16": b"\x7c\0", "bf16": b"\x7f\x80", "f32": b"\x7f\x80\0\0", "f64": b"\x7f\xf0" + bytes(6)}
# When at most one number in this many is still a candidate, it is quicker to decode them.
FEW_CANDIDATES = 128


class Tally:
    """How many numbers are of some kind, and the position of the first."""

    def __init__(self) -> None:
        self.count = 0
        self.first: int | None = None

    def add(self, position: int, mask: bytes) -> None:
        """Count the marked numbers of the chunk at this position."""
        if 0xFF in mask:
            self.count += mask.count(0xFF)
            self.first = position + mask.find(0xFF) if self.first is None else self.first


class Statistics:
    """A buffer's NaNs and infinities, and the extremes of its finite numbers. With none, `low` > `high`."""

    def __init__(self, buffer: Buffer) -> None:
        self.low, self.high = math.inf, -math.inf
        self.nans, self.infinities = Tally(), Tally()
        for position, data in buffer.chunks():
            chunk = Chunk(data, buffer.format)
            nans, infinities = chunk.nans_and_infinities()
            self.nans.add(position, nans)
            self.infinities.add(position, infinities)
            self.low, self.high = chunk.widen(self.low, self.high)


class Chunk:
    """Some numbers, whose planes are cut when they are first needed."""

    def __init__(self, data: bytes, format: Format) -> None:
        # A bytearray translates twice as fast as bytes do.
        self._data, self._format = bytearray(data), format
        self._count = len(data) // format.width
        self._planes: dict[int, bytearray] = {}
        self._top_bytes = _distinct(self._plane(0))
        self._not_finite = self._top_exponents = 0

    def _plane(self, level: int) -> bytearray:
        if level not in self._planes:
            width = self._format.width
            self._planes[level] = self._data[width - 1 - level :: width]
        return self._planes[level]

    def _matching(self, level: int, bits: int, wanted: int) -> int:
        """Return the mask of the numbers that have the wanted value in these bits of a plane."""
        return int.from_bytes(self._plane(level).translate(_marking(bits, wanted)), "little")

    def _mask_bytes(self, mask: int) -> bytes:
        return mask.to_bytes(self._count, "little") if mask else b""

    def nans_and_infinities(self) -> tuple[bytes, bytes]:
        """Return the masks of the NaNs and of the infinities. One that marks nothing may be empty."""
        if self._format.width == 1:
            nans, infinities = (_marking_numbers(self._format, test) for test in (math.isnan, math.isinf))
            return bytes(self._data.translate(nans)), bytes(self._data.translate(infinities))
        infinity = INFINITIES.get(self._format.name)
        if infinity is None or not any(map(self._has_top_exponent, self._top_bytes)):
            return b"", b""
        self._not_finite = self._top_exponents = self._matching(0, infinity[0], infinity[0])
        if infinity[1]:
            self._not_finite &= self._matching(1, infinity[1], infinity[1])
        infinite = self._not_finite
        for level, byte in enumerate(infinity):
            if infinite and byte != 0x7F:
                infinite &= self._matching(level, 0xFF if level else 0x7F, byte)
        return self._mask_bytes(self._not_finite ^ infinite), self._mask_bytes(infinite)

    def widen(self, low: float, high: float) -> tuple[float, float]:
        """Widen a range to take in the finite numbers. `nans_and_infinities` must have run."""
        if self._format.width == 1:
            numbers = list(filter(math.isfinite, self._format.decode_all(self._top_bytes)))
            return min([low, *numbers]), max([high, *numbers])
        # A NaN or an infinity is usually told by its highest byte alone, and then it needs no mask.
        finite = None
        if self._not_finite and self._not_finite == self._top_exponents:
            self._top_bytes = bytes(byte for byte in self._top_bytes if not self._has_top_exponent(byte))
        elif self._not_finite:
            finite = self._not_finite ^ ((1 << 8 * self._count) - 1)
        if not self._top_bytes:
            return low, high
        return self._extreme(low, -1, finite), self._extreme(high, 1, finite)

    def _has_top_exponent(self, top_byte: int) -> bool:
        """Return whether a number with this highest byte could be a NaN or an infinity."""
        infinity = INFINITIES.get(self._format.name)
        return infinity is not None and top_byte & infinity[0] == infinity[0]

    def _extreme(self, best: float, direction: int, candidates: int | None) -> float:
        """Return the highest number if the direction is 1, or the lowest if it is -1, unless `best` beats it.

        The winner's bytes are found from the highest down, and each leaves fewer candidates.
        """
        format, found = self._format, b""
        ranks = _top_ranks(format, direction)
        for level in range(format.width):
            plane = self._plane(level)
            if plane == plane[:1] * self._count:
                byte, narrows = plane[0], False
            elif level and plane == self._plane(level - 1):  # as in the sign bytes of small integers
                byte, narrows = found[-1], False
            elif candidates is None:
                present = _distinct(plane) if level else self._top_bytes
                byte, narrows = max(present, key=ranks.__getitem__), True
            else:
                ranked = int.from_bytes(plane.translate(ranks), "little") & candidates
                byte, narrows = ranks.index(_distinct(self._mask_bytes(ranked) or b"\0")[-1]), True
            found += bytes([byte])
            # The lower bytes of a negative float count the other way.
            is_reversed = format.name in INFINITIES and found[0] >= 0x80
            ranks = ALL_BYTES if (direction > 0) != is_reversed else INVERTED
            limit = format.decode(int.from_bytes(found.ljust(format.width, ranks[-1:]), "big"))
            if limit * direction <= best * direction:
                return best
            if narrows and level < format.width - 1:
                mask = bytes(plane.translate(_marking(0xFF, byte)))
                if candidates is not None:
                    mask = self._mask_bytes(candidates & int.from_bytes(mask, "little"))
                # This tells whether there are only a few, and is quicker than counting them.
                if 0xFF not in mask.replace(b"\xff", b"\0", self._count // FEW_CANDIDATES):
                    numbers = format.decode_all(b"".join(self._marked_numbers(mask)))
                    return (max if direction > 0 else min)(best, *numbers)
                candidates = int.from_bytes(mask, "little")
        return limit

    def _marked_numbers(self, mask: bytes) -> Iterator[bytearray]:
        width, at = self._format.width, mask.find(0xFF)
        while at >= 0:
            yield self._data[at * width : (at + 1) * width]
            at = mask.find(0xFF, at + 1)


def _distinct(data: bytes | bytearray) -> bytes:
    """Return the bytes that occur in the data, in rising order."""
    return ALL_BYTES.translate(None, ALL_BYTES.translate(None, data))


@lru_cache(maxsize=None)
def _marking(bits: int, wanted: int) -> bytes:
    """Return the table for `translate` that marks the bytes with the wanted value in these bits."""
    return bytes(0xFF * (byte & bits == wanted) for byte in ALL_BYTES)


@lru_cache(maxsize=None)
def _marking_numbers(format: Format, test: Callable[[float], bool]) -> bytes:
    """Return the table for `translate` that marks the one-byte numbers that pass a test."""
    return bytes(0xFF * test(number) for number in format.decode_all(ALL_BYTES))


@lru_cache(maxsize=None)
def _top_ranks(format: Format, direction: int) -> bytes:
    """Rank the values of a number's highest byte, so that the one furthest in this direction gets 255."""
    if format.name in INFINITIES:
        ranks = bytes(byte ^ (0xFF if byte >= 0x80 else 0x80) for byte in ALL_BYTES)
    else:
        ranks = bytes(byte ^ (0x80 if format.name.startswith("i") else 0) for byte in ALL_BYTES)
    return ranks if direction > 0 else ranks.translate(INVERTED)
