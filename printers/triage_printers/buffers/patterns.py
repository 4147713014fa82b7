"""Tells whether the bad elements of an array form rows, columns or tiles.

Columns run along the last dimension. The rows of all the matrices in a batch are counted through.
"""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from functools import lru_cache, reduce
from itertools import islice
from operator import or_
from typing import Callable, Iterable, Iterator, NamedTuple, Sequence

from triage_printers.buffers.buffer import index_at
from triage_printers.display import consecutive, listed, run_text

# A wrong number can be right by chance, so a pattern needs only a share of its cells to be bad.
DENSE, THIN = 0.75, 0.25
# The share of the bad cells that may lie alone, outside the pattern.
MOST_STRAYS = 0.1
MOST_ROWS = 1 << 18
TILE_SIZES = (2, 4, 8, 16, 32, 64, 128, 256, 512)
LISTED_PLACES = 8
# The 111 in 0011100
SET_BITS = re.compile("1+")


class BadCells:
    """The bad positions of an array. `rows` holds a bit for each bad column, until it has too many rows."""

    def __init__(self, shape: Sequence[int]) -> None:
        self.count = self.first = self.last = 0
        self.width = shape[-1] if shape else 1
        self.is_matrix = 1 < self.width < math.prod(shape)
        self.rows: dict[int, int] = {}

    def add(self, positions: list[int]) -> None:
        """Add rising positions, which all come after those added before."""
        self.first, self.last = self.first if self.count else positions[0], positions[-1]
        self.count += len(positions)
        start = 0
        while self.is_matrix and start < len(positions) and len(self.rows) <= MOST_ROWS:
            row, column = divmod(positions[start], self.width)
            end = bisect_left(positions, (row + 1) * self.width, start)
            highest = positions[end - 1]
            digits = bytearray(b"0") * (highest - positions[start] + 1)
            for position in positions[start:end]:
                digits[highest - position] = 0x31  # "1"
            self.rows[row] = self.rows.get(row, 0) | int(digits, 2) << column
            start = end


class Pattern(NamedTuple):
    """Some cells, among which are all the bad ones. `pieces` counts the runs or tiles that make them up."""

    text: str
    cells: int
    pieces: int

    def with_share(self, bad: int) -> str:
        """Return the text, with the share of its cells that are bad unless all are."""
        return self.text + f" ({100 * bad // self.cells}% of those elements differ)" * (bad < self.cells)

    def cost(self, bad: int, total: int) -> float:
        """Return how much it takes to name the pieces, and then which of their cells are bad."""
        choices = math.lgamma(self.cells + 1) - math.lgamma(bad + 1) - math.lgamma(self.cells - bad + 1)
        return self.pieces * math.log(total) + choices


def describe(bad: BadCells, axes: Sequence[range]) -> str:
    """Say how the bad cells lie. `axes` has the indices along each dimension."""
    total = math.prod(map(len, axes))
    if bad.count == 1:
        return "a single element"
    if bad.count == total:
        return "every element"
    if not bad.is_matrix:
        ends = f"from {index_at(bad.first, axes)} to {index_at(bad.last, axes)}"
        return f"one run, {ends}" if bad.last - bad.first < bad.count else f"spread {ends}"
    if len(bad.rows) > MOST_ROWS:
        return f"not sought, as over {MOST_ROWS} rows differ"
    grid = _Grid(bad.rows, axes)
    readings = [(each.cost(bad.count, total), each.with_share(bad.count)) for each in grid.fitting(bad.count)]
    clustered = _without_strays(bad.rows)
    count = sum(map(_bit_count, clustered.values()))
    strays = bad.count - count
    if 0 < strays <= MOST_STRAYS * bad.count:
        rest = f", and {strays} stray element{'s' * (strays > 1)}"
        for each in _Grid(clustered, axes).fitting(count):
            readings.append(
                (each.cost(count, total) + strays * math.log(total), each.with_share(count) + rest)
            )
    # The shortest description of the bad cells is the likeliest to be their cause.
    return min(readings, key=lambda reading: reading[0])[1] if readings else grid.scattered()


def _without_strays(rows: dict[int, int]) -> dict[int, int]:
    """Drop the bad cells that touch no other."""
    touching = {
        row: bits & (bits << 1 | bits >> 1 | rows.get(row - 1, 0) | rows.get(row + 1, 0))
        for row, bits in rows.items()
    }
    return {row: bits for row, bits in touching.items() if bits}


class _Grid:
    def __init__(self, rows: dict[int, int], axes: Sequence[range]) -> None:
        self._rows, self._axes, self._width = rows, axes, len(axes[-1])
        self._height = math.prod(map(len, axes[:-1]))
        self._columns = reduce(or_, rows.values())

    def fitting(self, bad: int) -> Iterator[Pattern]:
        """Yield the patterns that are dense, and the thinner ones that chance could hardly have made."""
        total = self._height * self._width
        whole = Pattern("most elements", total, 0)
        for each in (whole, *self.lines(), *self.tiles(), self.block()):
            is_telling = each.cost(bad, total) < whole.cost(bad, total) / 2
            if bad >= (THIN if is_telling else DENSE) * each.cells:
                yield each

    def lines(self) -> Iterator[Pattern]:
        """Yield the rows, the columns, and both together, as a wrong bound on the edges gives."""
        yield self._whole_rows(self._rows)
        yield self._whole_columns(self._columns, self._height)
        full = {row: bits for row, bits in self._rows.items() if _bit_count(bits) >= DENSE * self._width}
        others = reduce(or_, (bits for row, bits in self._rows.items() if row not in full), 0)
        if full and others:
            rows, columns = self._whole_rows(full), self._whole_columns(others, self._height - len(full))
            text = f"all of {rows.text} and all of {columns.text}"
            yield Pattern(text, rows.cells + columns.cells, rows.pieces + columns.pieces)

    def block(self) -> Pattern:
        """Return the cells in which the bad rows cross the bad columns."""
        rows, columns = self._whole_rows(self._rows), self._whole_columns(self._columns, len(self._rows))
        return Pattern(f"{columns.text} of {rows.text}", columns.cells, rows.pieces + columns.pieces)

    def scattered(self) -> str:
        """Describe cells that form no pattern."""
        columns = _bit_count(self._columns)
        return (
            f"scattered, in {len(self._rows)} of {self._height} rows and {columns} of {self._width} columns"
        )

    def tiles(self) -> Iterator[Pattern]:
        """Yield the aligned tiles of each usual size and of the first bad spot's size, largest first."""
        tall, wide = next(consecutive(self._rows)), next(_bit_runs(next(iter(self._rows.values()))))
        matrix_height = len(self._axes[-2])
        for height in _tile_sizes(len(tall), matrix_height):
            bands: dict[int, int] = {}
            for row, bits in self._rows.items():
                top = row - row % matrix_height % height
                bands[top] = bands.get(top, 0) | bits
            for width in _tile_sizes(len(wide), self._width):
                yield self._tiling(bands, height, width)

    def _tiling(self, bands: dict[int, int], height: int, width: int) -> Pattern:
        matrix_height = len(self._axes[-2])
        left_edges = int("1".rjust(width, "0") * -(-self._width // width), 2)
        cells = count = 0
        corners: list[str] = []
        for top, bits in bands.items():
            tiles = _smeared(bits, width) & left_edges
            covered = ((tiles << width) - tiles) & ((1 << self._width) - 1)
            cells += _bit_count(covered) * min(height, matrix_height - top % matrix_height)
            count += _bit_count(tiles)
            if len(corners) <= LISTED_PLACES:
                columns = (run.start for run in islice(_bit_runs(tiles), LISTED_PLACES + 1))
                corners += [str(index_at(top * self._width + column, self._axes)) for column in columns]
        return Pattern(
            f"{count} tile{'s' * (count > 1)} of {height}x{width}, at {listed(corners, LISTED_PLACES)}",
            cells,
            count,
        )

    def _whole_rows(self, rows: Iterable[int]) -> Pattern:
        def name(row: int) -> str:
            index = index_at(row, self._axes[:-1])
            return str(index if len(index) > 1 else index[0])

        return _lines("row", list(consecutive(rows)), self._width, name)

    def _whole_columns(self, columns: int, height: int) -> Pattern:
        return _lines("column", list(_bit_runs(columns)), height, lambda column: str(self._axes[-1][column]))


def _lines(noun: str, runs: list[range], length: int, name: Callable[[int], str]) -> Pattern:
    count = sum(map(len, runs))
    places = listed((run_text(run, name) for run in runs), LISTED_PLACES)
    text = f"{noun}{'s' * (count > 1)} {places}" + f" ({count} in all)" * (len(runs) > LISTED_PLACES)
    return Pattern(text, count * length, len(runs))


def _tile_sizes(suggested: int, limit: int) -> list[int]:
    return sorted({size for size in (*TILE_SIZES, suggested) if 1 < size <= limit}, reverse=True)


@lru_cache(maxsize=256)  # The rows of a pattern are mostly alike.
def _smeared(bits: int, width: int) -> int:
    """Set each bit that has a set bit among the `width` from it upwards."""
    reach = 1
    while reach < width:
        step = min(reach, width - reach)
        bits, reach = bits | bits >> step, reach + step
    return bits


@lru_cache(maxsize=256)
def _bit_count(bits: int) -> int:
    return bin(bits).count("1")


def _bit_runs(bits: int) -> Iterator[range]:
    return (range(*match.span()) for match in SET_BITS.finditer(bin(bits)[::-1]))
