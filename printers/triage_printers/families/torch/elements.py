"""A host tensor's elements, in row-major order whatever its strides."""

from __future__ import annotations

import math
from typing import Iterator, NamedTuple

from triage_printers.display import listed
from triage_printers.errors import BadValue
from triage_printers.memory import LARGEST_READ, Memory, offsets
from triage_printers.number_formats import Format, find_format
from triage_printers.rendering import marker

# The format of each half of an element.
PAIRS = {"complex32": "f16", "complex64": "f32", "complex128": "f64", "float4_e2m1fn_x2": "e2m1"}
SHOWN_VALUES = 16
STORAGE_FIELDS = {"data_ptr_": 16, "size_bytes_": 48}
# Releases renumber the dispatch keys, but these keep their distance below AutocastCPU.
CONJUGATE, NEGATIVE, ZERO_TENSOR, IN_PLACE_OR_VIEW, AUTOGRAD = 8, 7, 6, 5, 3


class Tensor(NamedTuple):
    """What was read from a TensorImpl. `storage` is an address, and `keys` is the dispatch key set."""

    dtype: str
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    device: str
    storage: int
    keys: int
    is_symbolic: bool


def values_text(memory: Memory, tensor: Tensor) -> str:
    """Return the text of the first few elements, or nothing for a dtype that we cannot decode."""
    format, parts = _format(tensor)
    if format is None:
        return ""
    try:
        data = element_bytes(memory, tensor, (SHOWN_VALUES + 1) * format.bits * parts // 8)
    except BadValue as error:
        return f"values={marker(error)}"
    texts = [format.brief(number) for number in format.unpack(data, 8 * len(data) // format.bits)]
    if parts == 2:
        texts = [f"({first}, {second})" for first, second in zip(texts[::2], texts[1::2])]
    return f"values=[{listed(texts, SHOWN_VALUES)}]"


def element_bytes(memory: Memory, tensor: Tensor, wanted: int) -> bytes:
    """Return whole elements as `contiguous()` would store them, with a lazy conjugate or negation applied."""
    format, parts = _format(tensor)
    if format is None:
        raise BadValue(f"cannot decode {tensor.dtype}")
    size = format.bits * parts // 8
    count = min(math.prod(tensor.sizes), -(-wanted // size))
    if not count or _has_key(tensor, ZERO_TENSOR):
        return bytes(count * size)
    data = _gather(memory, tensor, [index * size for index in _indices(tensor, count)], size)
    negative = _has_key(tensor, NEGATIVE)
    negated = (negative, negative != _has_key(tensor, CONJUGATE))[:parts]
    if not any(negated):
        return data
    width = size // parts
    if format.bits <= 8:  # Not all of these have a sign bit to flip.
        raise BadValue("lazily negated")
    return b"".join(
        _negate(data[at : at + width], format) if negated[at // width % parts] else data[at : at + width]
        for at in range(0, len(data), width)
    )


def _format(tensor: Tensor) -> tuple[Format | None, int]:
    """Return the format of an element's numbers, and how many numbers it has."""
    format, parts = find_format(PAIRS.get(tensor.dtype, tensor.dtype)), 2 if tensor.dtype in PAIRS else 1
    return format if format and not format.bits * parts % 8 else None, parts


def _has_key(tensor: Tensor, distance: int) -> bool:
    """Return whether the tensor has the dispatch key at this distance below AutocastCPU.

    AutocastCPU is known by the autograd keys below it, or in an inference tensor by being the last.
    """
    bits = [bit for bit in reversed(range(64)) if tensor.keys >> bit & 1]
    anchors = [bit for bit in bits if bit - AUTOGRAD in bits and bit - IN_PLACE_OR_VIEW in bits]
    return bool(bits) and (anchors or bits)[0] - distance in bits


def _indices(tensor: Tensor, count: int) -> Iterator[int]:
    dimensions = list(zip(tensor.sizes, tensor.strides))[::-1]
    for position in range(count):
        offset = tensor.offset
        for size, stride in dimensions:
            position, index = divmod(position, size)
            offset += index * stride
        yield offset


def _gather(memory: Memory, tensor: Tensor, starts: list[int], size: int) -> bytes:
    fields = offsets(memory.program, "c10::StorageImpl", STORAGE_FIELDS)
    address, capacity = (memory.word(tensor.storage + fields[name]) for name in STORAGE_FIELDS)
    first, end = min(starts), max(starts) + size
    if first < 0 or end > capacity:
        raise BadValue("outside its storage")
    if end - first > min(LARGEST_READ, 256 * len(starts)):
        return b"".join(memory.read(address + start, size) for start in starts)
    span = memory.read(address + first, end - first)
    return b"".join(span[start - first : start - first + size] for start in starts)


def _negate(number: bytes, format: Format) -> bytes:
    bits = int.from_bytes(number, "little")
    negated = -bits % (1 << format.bits) if format.name[0] in "iu" else bits ^ 1 << (format.bits - 1)
    return negated.to_bytes(len(number), "little")
