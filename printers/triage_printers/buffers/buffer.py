"""An array of numbers in the program's memory, of which only a chunk is held at a time."""

from __future__ import annotations

import math
from typing import Iterator, Sequence

from triage_printers.buffers.layouts import is_contiguous, row_major_strides, strided, unpacked
from triage_printers.display import Source
from triage_printers.errors import CommandError
from triage_printers.number_formats import Format

LARGEST_BUFFER = 4 << 30
# A chunk fits in the processor's cache.
CHUNK_NUMBERS = 1 << 17
# A transposed array takes a read for each column of a block, so its blocks must be tall.
STRIDED_BLOCK_BYTES = 1 << 26


class Buffer:
    """The numbers of a source in a given format and shape, or a slice of them.

    A *position* counts the chosen numbers in row-major order. An *index* is a place in the whole array.
    """

    def __init__(
        self, source: Source, format: Format, shape: Sequence[int], subscripts: Sequence[int | slice] = ()
    ) -> None:
        if len(subscripts) > len(shape):
            raise CommandError(f"the slice has {len(subscripts)} dimensions, and the shape has {len(shape)}")
        padded = [*subscripts, *[slice(None)] * (len(shape) - len(subscripts))]
        self.format = format
        self._whole_shape = shape
        self._chosen = [chosen_indices(*each) for each in zip(padded, shape)]
        self._is_kept = [isinstance(each, slice) for each in padded]
        # The indices along each dimension that a plain number has not removed.
        self.axes = [axis for axis, is_kept in zip(self._chosen, self._is_kept) if is_kept]
        self.shape = tuple(map(len, self.axes))
        self.count = math.prod(self.shape)
        if self.count * format.bits > 8 * LARGEST_BUFFER:
            raise CommandError(f"{self.title} is over the limit of {LARGEST_BUFFER >> 30} GiB; take a slice")
        sizes, pitches = list(map(len, self._chosen)), row_major_strides(shape)
        strides = [axis.step * pitch for axis, pitch in zip(self._chosen, pitches)]
        first = sum(axis.start * pitch for axis, pitch in zip(self._chosen, pitches))
        self._read = strided(unpacked(source.read, format.bits), format.width, first, sizes, strides)
        self._is_strided = source.is_strided or not is_contiguous(sizes, strides)

    @property
    def title(self) -> str:
        """The format, the shape and any slice, such as `f32[64x32][8:16, 3]`."""
        title = f"{self.format.name}[{'x'.join(map(str, self._whole_shape))}]"
        if self.shape == tuple(self._whole_shape):
            return title
        subscripts = (
            f"{axis.start}:{axis.stop}" + f":{axis.step}" * (axis.step > 1) if is_kept else str(axis.start)
            for axis, is_kept in zip(self._chosen, self._is_kept)
        )
        return f"{title}[{', '.join(subscripts)}]"

    def index_text(self, position: int) -> str:
        """Return the index of the number at a position, such as `[3, 17]`."""
        return str(index_at(position, self._chosen))

    def data(self, position: int, count: int) -> bytes:
        """Return the bytes of `count` numbers. One of under 8 bits has a byte to itself."""
        return self._read(position * self.format.width, count * self.format.width)

    def numbers(self, position: int, count: int) -> Sequence[float]:
        """Return `count` numbers."""
        return self.format.decode_all(self.data(position, count))

    def chunks(self) -> Iterator[tuple[int, bytes]]:
        """Yield the position and the bytes of each CHUNK_NUMBERS numbers."""
        for end in (0, self.count - 1)[: self.count]:
            self.data(end, 1)  # A shape that runs off the end should fail before the long read.
        width = self.format.width
        step = STRIDED_BLOCK_BYTES // width if self._is_strided else CHUNK_NUMBERS
        for start in range(0, self.count, step):
            block = self.data(start, min(step, self.count - start))
            for at in range(0, len(block), CHUNK_NUMBERS * width):
                yield start + at // width, block[at : at + CHUNK_NUMBERS * width]


def index_at(position: int, axes: Sequence[range]) -> list[int]:
    """Return the index along each axis of a position in row-major order."""
    index: list[int] = []
    for axis in reversed(axes):
        position, step = divmod(position, len(axis))
        index.insert(0, axis[step])
    return index


def chosen_indices(subscript: int | slice, size: int) -> range:
    """Return the indices that a subscript chooses from a dimension, or raise CommandError."""
    if isinstance(subscript, int):
        if not -size <= subscript < size:
            raise CommandError(f"the index {subscript} is outside a dimension of size {size}")
        return range(subscript % size, subscript % size + 1)
    if subscript.step is not None and subscript.step < 1:
        raise CommandError("a slice's step must be positive")
    chosen = range(size)[subscript]
    if size and not chosen:
        raise CommandError(f"the slice chooses nothing from a dimension of size {size}")
    return chosen
