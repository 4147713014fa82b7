"""A tensor's elements, in row-major order whatever its strides."""

from __future__ import annotations

import math
from typing import NamedTuple

from triage_printers.buffers.layouts import Read, is_contiguous, strided
from triage_printers.display import Source, listed
from triage_printers.errors import BadValue
from triage_printers.memory import Memory, offsets
from triage_printers.number_formats import Format, find_format
from triage_printers.rendering import marker

# The format of each half of an element.
PAIRS = {"complex32": "f16", "complex64": "f32", "complex128": "f64", "float4_e2m1fn_x2": "e2m1"}
SHOWN_VALUES = 16
STORAGE_FIELDS = {"data_ptr_": 16, "size_bytes_": 48}
# Releases renumber the dispatch keys, but these keep their distance below AutocastCPU.
CONJUGATE, NEGATIVE, ZERO_TENSOR, IN_PLACE_OR_VIEW, AUTOGRAD = 8, 7, 6, 5, 3
FLIPPED_SIGN = bytes(byte ^ 0x80 for byte in range(256))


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
    count = min(math.prod(tensor.sizes), SHOWN_VALUES + 1) * parts
    try:
        data = tensor_source(memory, tensor).read(0, count * format.bits // 8)
    except BadValue as error:
        return f"values={marker(error)}"
    texts = [format.brief(number) for number in format.unpack(data, count)]
    if parts == 2:
        texts = [f"({first}, {second})" for first, second in zip(texts[::2], texts[1::2])]
    return f"values=[{listed(texts, SHOWN_VALUES)}]"


def tensor_source(memory: Memory, tensor: Tensor) -> Source:
    """Return the numbers as `contiguous()` would store them, with a lazy conjugate or negation applied.

    The halves of a complex number or of a packed pair form one more dimension.
    """
    format, parts = _format(tensor)
    if format is None:
        raise BadValue(f"cannot decode {tensor.dtype}")
    element_size = format.bits * parts // 8
    size = math.prod(tensor.sizes) * element_size
    shape = tensor.sizes + (2,) * (parts - 1)
    if not size or _has_key(tensor, ZERO_TENSOR):
        return Source(lambda offset, size: bytes(size), size, format, shape, tensor.dtype)
    read = _with_signs(_storage(memory, tensor, element_size), tensor, format, parts)
    units = element_size // format.width
    sizes, strides = (*tensor.sizes, units), (*(stride * units for stride in tensor.strides), 1)
    read = strided(read, format.width, tensor.offset * units, sizes, strides)
    return Source(read, size, format, shape, tensor.dtype, not is_contiguous(sizes, strides))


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


def _storage(memory: Memory, tensor: Tensor, element_size: int) -> Read:
    fields = offsets(memory.program, "c10::StorageImpl", STORAGE_FIELDS)
    address, capacity = (memory.word(tensor.storage + fields[name]) for name in STORAGE_FIELDS)
    last = tensor.offset + sum((size - 1) * stride for size, stride in zip(tensor.sizes, tensor.strides))
    if min(tensor.strides, default=0) < 0 or (last + 1) * element_size > capacity:
        raise BadValue("outside its storage")
    return memory.reader(address)


def _with_signs(read: Read, tensor: Tensor, format: Format, parts: int) -> Read:
    """Apply a lazy negation or conjugate to what is read from the storage."""
    negative = _has_key(tensor, NEGATIVE)
    negated = (negative, negative != _has_key(tensor, CONJUGATE))[:parts]
    if not any(negated):
        return read
    if format.bits <= 8:  # Not all of these have a sign bit to flip.
        raise BadValue("lazily negated")
    width, step = format.width, format.width * parts

    def read_negated(offset: int, size: int) -> bytes:
        skipped = offset % step
        data = bytearray(read(offset - skipped, -(-(skipped + size) // step) * step))
        if format.name[0] in "iu":
            numbers = format.decode_all(bytes(data))
            data[:] = b"".join(
                (-int(each) % (1 << format.bits)).to_bytes(width, "little") for each in numbers
            )
        else:
            for sign in (width * (part + 1) - 1 for part in range(parts) if negated[part]):
                data[sign::step] = data[sign::step].translate(FLIPPED_SIGN)
        return bytes(data[skipped : skipped + size])

    return read_negated
