"""Compares two buffers of one shape, number by number."""

from __future__ import annotations

import math
from typing import Sequence

from triage_printers.buffers.buffer import Buffer
from triage_printers.buffers.patterns import BadCells
from triage_printers.buffers.statistics import Chunk

# A group of this many numbers is decoded only if its bytes differ.
GROUP = 32


class Mismatches:
    """The positions at which |actual - expected| > atol + rtol * |expected|.

    An infinity matches only itself, and a NaN only a NaN. The worst mismatch has the largest difference.
    """

    def __init__(self, actual: Buffer, expected: Buffer, rtol: float, atol: float) -> None:
        self.cells = BadCells(actual.shape)
        self.worst, self.worst_difference = 0, -1.0
        self.shared_nans = 0
        self._formats, self._rtol, self._atol = (actual.format, expected.format), rtol, atol
        for (position, left), (_, right) in zip(actual.chunks(), expected.chunks()):
            self._count_shared_nans(left, right)
            self._compare(position, left, right)

    def _count_shared_nans(self, left: bytes, right: bytes) -> None:
        nans = Chunk(left, self._formats[0]).nans_and_infinities()[0]
        if 0xFF in nans:
            others = Chunk(right, self._formats[1]).nans_and_infinities()[0]
            shared = int.from_bytes(nans, "little") & int.from_bytes(others, "little")
            self.shared_nans += shared.to_bytes(len(nans), "little").count(0xFF)

    def _compare(self, position: int, left: bytes, right: bytes) -> None:
        width = self._formats[0].width
        groups: Sequence[int] = range(0, len(left) // width, GROUP)
        if self._formats[0] == self._formats[1]:
            if left == right:
                return
            size = GROUP * width
            starts = [at for at in range(0, len(left), size) if left[at : at + size] != right[at : at + size]]
            left, right = (b"".join([data[at : at + size] for at in starts]) for data in (left, right))
            groups = [at // width for at in starts]
        actual, expected = self._formats[0].decode_all(left), self._formats[1].decode_all(right)
        rtol, atol, infinity = self._rtol, self._atol, math.inf
        bad = [
            at
            for at, (a, b) in enumerate(zip(actual, expected))
            if a != b and not abs(a - b) <= atol + rtol * abs(b) < infinity and (a == a or b == b)
        ]
        if not bad:
            return
        positions = [position + groups[at // GROUP] + at % GROUP for at in bad]
        self.cells.add(positions)
        differences = [abs(actual[at] - expected[at]) for at in bad]
        differences = [each if each == each else infinity for each in differences]
        largest = max(differences)
        if largest > self.worst_difference:
            self.worst, self.worst_difference = positions[differences.index(largest)], largest
