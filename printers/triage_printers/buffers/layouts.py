"""Makes strided or packed numbers read like a plain row-major array."""

from __future__ import annotations

import math
from array import array
from base64 import b64encode
from binascii import hexlify
from itertools import product
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Callable, Iterator, NamedTuple, Sequence

# Takes an offset and a size in bytes. It returns all those bytes, or raises BadValue.
Read = Callable[[int, int], bytes]

UNSIGNED_CODES = {1: "B", 2: "H", 4: "I", 8: "Q"}
# It is quicker to read this many elements, wanted or not, than to make a second read.
CHEAP_SPAN = 1 << 12
LARGEST_SPAN = 1 << 20
# Hexadecimal and base64 cut bytes into digits of 4 and 6 bits, from the highest bits down.
ENCODINGS: dict[int, tuple[Callable[[bytes], bytes], str]] = {
    4: (hexlify, "0123456789abcdef"),
    6: (b64encode, f"{ascii_uppercase}{ascii_lowercase}{digits}+/"),
}


class Dimension(NamedTuple):
    """A dimension's size, and the distance between its elements in the source and in the result."""

    size: int
    stride: int
    result_stride: int


def row_major_strides(shape: Sequence[int]) -> list[int]:
    """Return the strides of a contiguous array, in elements."""
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def is_contiguous(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Return whether the elements lie in row-major order with no gaps."""
    return all(size <= 1 or a == b for size, a, b in zip(shape, strides, row_major_strides(shape)))


def unpacked(read: Read, bits: int) -> Read:
    """Give each number of 4 or 6 bits a byte of its own. They are packed from the lowest bits up."""
    if bits not in ENCODINGS:
        return read
    encode, alphabet = ENCODINGS[bits]
    values = bytes.maketrans(alphabet.encode(), bytes(range(1 << bits)))

    def read_unpacked(start: int, count: int) -> bytes:
        skipped = start % 4  # Four numbers fill whole bytes.
        data = read((start - skipped) * bits // 8, ((skipped + count) * bits + 7) // 8)
        data += bytes(-len(data) % 3)
        return encode(data[::-1]).translate(values)[::-1][skipped : skipped + count]

    return read_unpacked


def strided(read: Read, width: int, first: int, shape: Sequence[int], strides: Sequence[int]) -> Read:
    """Put elements of `width` bytes in row-major order. `first` and the strides count elements."""
    if is_contiguous(shape, strides):
        return lambda offset, size: read(first * width + offset, size)
    dimensions = [each for each in map(Dimension, shape, strides, row_major_strides(shape)) if each.size > 1]

    def read_strided(offset: int, size: int) -> bytes:
        start, skipped = divmod(offset, width)
        count = -(-(skipped + size) // width)
        result, position = array(UNSIGNED_CODES[width], bytes(count * width)), 0
        for source, block in _blocks(dimensions, first, start, start + count):
            _gather(read, block, source, result, position)
            position += math.prod(each.size for each in block)
        return result.tobytes()[skipped : skipped + size]

    return read_strided


def _blocks(
    dimensions: list[Dimension], source: int, start: int, end: int
) -> Iterator[tuple[int, list[Dimension]]]:
    """Cut a range of the result into rectangular blocks. Yield where each starts in the source."""
    outer, *inner = dimensions
    while start < end:
        index, within = divmod(start, outer.result_stride)
        whole = 0 if within else (end - start) // outer.result_stride
        if whole:
            yield source + index * outer.stride, [outer._replace(size=whole), *inner]
            start += whole * outer.result_stride
        else:
            count = min(end - start, outer.result_stride - within)
            yield from _blocks(inner, source + index * outer.stride, within, within + count)
            start += count


def _gather(read: Read, block: list[Dimension], source: int, result: array[int], position: int) -> None:
    """Copy a block into the result. One that is spread thinly over the source is read in halves."""
    span = 1 + sum((each.size - 1) * each.stride for each in block)
    if span > min(max(4 * math.prod(each.size for each in block), CHEAP_SPAN), LARGEST_SPAN):
        widest, *others = sorted(block, key=lambda each: (each.size > 1, each.stride), reverse=True)
        half = widest.size // 2
        for start, size in ((0, half), (half, widest.size - half)):
            part = [Dimension(size, widest.stride, widest.result_stride), *others]
            _gather(
                read, part, source + start * widest.stride, result, position + start * widest.result_stride
            )
        return
    data = array(result.typecode, read(source * result.itemsize, span * result.itemsize))
    *others, (size, stride, result_stride) = sorted(block)
    for indices in product(*(range(each.size) for each in others)):
        start = sum(index * each.stride for index, each in zip(indices, others))
        at = position + sum(index * each.result_stride for index, each in zip(indices, others))
        line = data[start : start + size * stride : stride] if stride else data[start : start + 1] * size
        result[at : at + size * result_stride : result_stride] = line
