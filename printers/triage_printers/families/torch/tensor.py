"""Tensor, read from TensorImpl's raw memory: release libraries do not describe that class."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from triage_printers.display import Display, Source, listed
from triage_printers.errors import BadValue, UnknownLayout
from triage_printers.families.torch.elements import Tensor, tensor_source, values_text
from triage_printers.families.torch.scalars import device_text
from triage_printers.memory import SIDECAR_HINT, Memory, address_of, bit_field_in, offset_in, words
from triage_printers.registry import printer
from triage_printers.values import Program, Value

# c10::ScalarType is only ever appended to.
DTYPE_NAMES = (
    "uint8 int8 int16 int32 int64 float16 float32 float64 complex32 complex64 complex128 bool qint8"
    " quint8 qint32 bfloat16 quint4x2 quint2x4 bits1x8 bits2x4 bits4x2 bits8 bits16 float8_e5m2"
    " float8_e4m3fn float8_e5m2fnuz float8_e4m3fnuz uint16 uint32 uint64 uint1 uint2 uint3 uint4 uint5"
    " uint6 uint7 int1 int2 int3 int4 int5 int6 int7 float8_e8m0fnu float4_e2m1fn_x2"
)
DTYPES = dict(enumerate(DTYPE_NAMES.split()))
MOST_DIMENSIONS = 256
MOST_REFERENCES = 1 << 24
INLINE_DIMENSIONS = 5
# vtable for at::SparseCsrTensorImpl
NOT_STRIDED = re.compile(r"::(Nested|Sparse|Opaque)\w*TensorImpl")
# vtable for c10::TensorImpl
TENSOR_VTABLE = re.compile(r"vtable for .*TensorImpl")


class Layout(NamedTuple):
    """The offsets of TensorImpl's members in bytes, and the offset and width in bits of `is_symbolic`."""

    storage: int
    sizes_and_strides: int
    storage_offset: int
    numel: int
    data_type: int
    device: int
    keys: int
    is_symbolic: tuple[int, int]


def _layout_at(sizes: int) -> Layout:
    offset, numel, dtype, device, keys = (sizes + distance for distance in (88, 96, 104, 106, 112))
    return Layout(16, sizes, offset, numel, dtype, device, keys, (8 * (sizes + 110) + 4, 1))


# What comes before the sizes has grown and shrunk between releases.
KNOWN_LAYOUTS = [_layout_at(sizes) for sizes in (56, 64, 72)]


@printer("at::Tensor(?:Base)?", pointers=True)
def tensor(value: Value) -> Display:
    """Show a Tensor's dtype, sizes, strides and device, and its first values if it is on the host."""
    return tensor_display(Memory(value.program), words(value, 1, "impl_")[0])


@printer("c10::TensorImpl", pointers=True, derived=True)
def tensor_impl(value: Value) -> Display:
    """Show a TensorImpl like the Tensor that holds it."""
    return tensor_display(Memory(value.program), address_of(value))


def dtype_name(number: int) -> str:
    """Return the name of a ScalarType, or its number if it is newer than our list."""
    return DTYPES.get(number, f"dtype {number}")


def tensor_near(memory: Memory, address: int) -> Display | None:
    """Show the TensorImpl or the Tensor at a bare address, or return None if neither is there."""
    with suppress(BadValue):
        for candidate in (address, memory.word(address)):
            if TENSOR_VTABLE.match(memory.program.symbol_at(memory.word(candidate)) or ""):
                return tensor_display(memory, candidate)
        # A private subclass in a stripped library has no symbol, and is known by its fields alone.
        for candidate in (address, memory.word(address)):
            with suppress(BadValue):
                return tensor_display(memory, candidate)
    return None


def tensor_display(memory: Memory, address: int) -> Display:
    """Show the TensorImpl at this address."""
    vtable, references = memory.unpack("QQ", address)
    symbol = memory.program.symbol_at(vtable) or ""
    if symbol.endswith("UndefinedTensorImpl"):
        return Display("Tensor(undefined)", source=_no_numbers)
    # A stripped library has no symbol for the vtable of a private subclass.
    is_object = symbol.startswith("vtable for") if symbol else memory.is_readable(vtable)
    if not is_object or not 0 < references & 0xFFFFFFFF < MOST_REFERENCES:
        raise BadValue(f"no live tensor at {address:#x}")
    found = _read(memory, address, symbol)
    other = NOT_STRIDED.search(symbol)
    kind = "symbolic sizes" if found.is_symbolic else other.group(1).lower() if other else ""
    parts = [found.dtype, kind]
    if kind in ("", "sparse", "opaque"):
        parts.append(f"sizes=[{listed(found.sizes)}]")
    if not kind:
        parts.append(f"strides=[{listed(found.strides)}]")
    parts.append(f"device={found.device}")
    has_numbers = found.storage and not kind and found.device != "meta"
    if has_numbers and found.device == "cpu":
        parts.append(values_text(memory, found))
    source = partial(_numbers, memory, found) if has_numbers else _no_numbers
    return Display(f"Tensor({', '.join(filter(None, parts))})", source=source)


def _numbers(memory: Memory, tensor: Tensor) -> Source:
    # Another debugger may read the addresses that a driver has reserved as zeros, and not fail.
    is_reachable = tensor.device.startswith(("cuda", "hip")) and memory.program.reads_device_memory()
    if tensor.device != "cpu" and not is_reachable:
        raise BadValue(f"the tensor is on {tensor.device}, and only rocgdb can read a GPU's memory")
    return tensor_source(memory, tensor)


def _no_numbers() -> Source:
    raise BadValue("only a strided tensor that has storage has numbers to show")


def _layouts(program: Program) -> list[Layout]:
    type = program.complete_type("c10::TensorImpl")
    if type is None:
        return KNOWN_LAYOUTS
    names = "storage_ sizes_and_strides_ storage_offset_ numel_ data_type_ device_opt_ key_set_"
    storage, sizes, offset, numel, dtype, device, keys = (offset_in(type, name) for name in names.split())
    is_symbolic = bit_field_in(type, "has_symbolic_sizes_strides_")
    return [Layout(storage, sizes, offset, numel, dtype, device, keys, is_symbolic)]


def _read(memory: Memory, address: int, vtable: str) -> Tensor:
    layouts = memory.program.remember("TensorImpl layouts", lambda: _layouts(memory.program))
    readings = [each for each in (_read_as(memory, address, layout) for layout in layouts) if each]
    if len(readings) == 1:
        return readings[0]
    if len(layouts) == 1 or "Tensor" not in vtable:
        raise BadValue(f"invalid tensor at {address:#x}")
    raise UnknownLayout(f"this TensorImpl is damaged, or from a release that we do not know; {SIDECAR_HINT}")


def _read_as(memory: Memory, address: int, layout: Layout) -> Tensor | None:
    """Read a tensor in this layout.

    Return None unless its sizes, element count, dtype and device all make sense.
    """
    try:
        rank, outline = memory.unpack("QQ", address + layout.sizes_and_strides)
        if rank > MOST_DIMENSIONS:
            return None
        sizes_at = outline if rank > INLINE_DIMENSIONS else address + layout.sizes_and_strides + 8
        sizes = memory.unpack(f"{rank}q", sizes_at)
        strides = memory.unpack(f"{rank}q", sizes_at + 8 * max(rank, INLINE_DIMENSIONS))
        (dtype,) = memory.unpack("H", address + layout.data_type)
        device_type, device_index, has_device = memory.unpack("bbB", address + layout.device)
        device = device_text(device_type, device_index)
    except BadValue:
        return None
    is_symbolic = bool(memory.bits(address, layout.is_symbolic))
    counts_agree = memory.word(address + layout.numel) == math.prod(sizes) and min(sizes, default=0) >= 0
    if has_device != 1 or dtype > 255 or not (counts_agree or is_symbolic):
        return None
    offset, storage = memory.word(address + layout.storage_offset), memory.word(address + layout.storage)
    name, keys = dtype_name(dtype), memory.word(address + layout.keys)
    return Tensor(name, sizes, strides, offset, device, storage, keys, is_symbolic)
