"""Tensor, read from TensorImpl's raw memory: release libraries do not describe that class."""

from __future__ import annotations

import math
from typing import Iterator, NamedTuple

from triage_printers.display import Display, listed
from triage_printers.errors import BadValue, UnknownLayout
from triage_printers.families.torch.scalars import device_text
from triage_printers.memory import SIDECAR_HINT, Memory, address_of, bit_field_in, offset_in, offsets, words
from triage_printers.number_formats import find_format
from triage_printers.registry import printer
from triage_printers.rendering import marker
from triage_printers.values import Program, Value

# c10::ScalarType is only ever appended to.
DTYPE_NAMES = (
    "uint8 int8 int16 int32 int64 float16 float32 float64 complex32 complex64 complex128 bool qint8"
    " quint8 qint32 bfloat16 quint4x2 quint2x4 bits1x8 bits2x4 bits4x2 bits8 bits16 float8_e5m2"
    " float8_e4m3fn float8_e5m2fnuz float8_e4m3fnuz uint16 uint32 uint64 uint1 uint2 uint3 uint4 uint5"
    " uint6 uint7 int1 int2 int3 int4 int5 int6 int7 float8_e8m0fnu float4_e2m1fn_x2"
)
DTYPES = dict(enumerate(DTYPE_NAMES.split()))
# The format of each half of an element.
PAIRS = {"complex32": "f16", "complex64": "f32", "complex128": "f64", "float4_e2m1fn_x2": "e2m1"}
SHOWN_VALUES = 16
MOST_DIMENSIONS = 256
MOST_REFERENCES = 1 << 24
INLINE_DIMENSIONS = 5
STORAGE_FIELDS = {"data_ptr_": 16, "size_bytes_": 48}


class Layout(NamedTuple):
    storage: int
    sizes_and_strides: int
    storage_offset: int
    numel: int
    data_type: int
    device: int
    is_symbolic: tuple[int, int]


def _layout_at(sizes: int) -> Layout:
    return Layout(16, sizes, sizes + 88, sizes + 96, sizes + 104, sizes + 106, (8 * (sizes + 110) + 4, 1))


# What comes before the sizes has grown and shrunk between releases.
KNOWN_LAYOUTS = [_layout_at(sizes) for sizes in (56, 64, 72)]


class Tensor(NamedTuple):
    dtype: str
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    device: str
    storage: int
    is_symbolic: bool


@printer("at::Tensor(?:Base)?")
def tensor(value: Value) -> Display:
    return _display(Memory(value.program), words(value, 1, "impl_")[0])


@printer("c10::TensorImpl", pointers=True, derived=True)
def tensor_impl(value: Value) -> Display:
    return _display(Memory(value.program), address_of(value))


def _display(memory: Memory, address: int) -> Display:
    vtable, references = memory.unpack("QQ", address)
    symbol = memory.program.symbol_at(vtable) or ""
    if symbol.endswith("UndefinedTensorImpl"):
        return Display("Tensor(undefined)")
    # A stripped library has no symbol for the vtable of a private subclass.
    is_object = symbol.startswith("vtable for") if symbol else memory.is_readable(vtable)
    if not is_object or not 0 < references & 0xFFFFFFFF < MOST_REFERENCES:
        raise BadValue(f"no live tensor at {address:#x}")
    found = _read(memory, address, symbol)
    shape = (
        "symbolic sizes"
        if found.is_symbolic
        else f"sizes=[{listed(found.sizes)}], strides=[{listed(found.strides)}]"
    )
    text = f"Tensor({found.dtype}, {shape}, device={found.device}"
    if found.device != "cpu" or found.is_symbolic or not found.storage:
        return Display(f"{text})")
    try:
        start, values = _values(memory, found)
    except BadValue as error:
        start, values = None, marker(error)
    return Display(f"{text}, values={values})" if values else f"{text})", storage=start)


def _layouts(program: Program) -> list[Layout]:
    type = program.complete_type("c10::TensorImpl")
    if type is None:
        return KNOWN_LAYOUTS
    names = ("storage_", "sizes_and_strides_", "storage_offset_", "numel_", "data_type_", "device_opt_")
    storage, sizes, offset, numel, dtype, device = (offset_in(type, name) for name in names)
    return [
        Layout(
            storage, sizes, offset, numel, dtype, device, bit_field_in(type, "has_symbolic_sizes_strides_")
        )
    ]


def _read(memory: Memory, address: int, vtable: str) -> Tensor:
    layouts = memory.program.remember("TensorImpl layouts", lambda: _layouts(memory.program))
    readings = [each for each in (_read_as(memory, address, layout) for layout in layouts) if each]
    if len(readings) == 1:
        return readings[0]
    if len(layouts) == 1 or "Tensor" not in vtable:
        raise BadValue(f"invalid tensor at {address:#x}")
    raise UnknownLayout(f"this TensorImpl is damaged, or from a release that we do not know; {SIDECAR_HINT}")


def _read_as(memory: Memory, address: int, layout: Layout) -> Tensor | None:
    """None unless the sizes, the element count, the dtype and the device all make sense together."""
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
    return Tensor(DTYPES.get(dtype, f"dtype {dtype}"), sizes, strides, offset, device, storage, is_symbolic)


def _values(memory: Memory, tensor: Tensor) -> tuple[int | None, str]:
    """Where the first element is, and the first few in row-major order."""
    format = find_format(PAIRS.get(tensor.dtype, tensor.dtype))
    parts = 2 if tensor.dtype in PAIRS else 1
    if format is None or format.bits * parts % 8:
        return None, ""
    size = format.bits * parts // 8
    fields = offsets(memory.program, "c10::StorageImpl", STORAGE_FIELDS)
    data, capacity = (memory.word(tensor.storage + fields[name]) for name in STORAGE_FIELDS)
    texts = []
    for index in _element_offsets(tensor):
        if not 0 <= index * size <= capacity - size:
            raise BadValue("outside its storage")
        numbers = [
            format.brief(each) for each in format.unpack(memory.read(data + index * size, size), parts)
        ]
        texts.append(numbers[0] if parts == 1 else f"({', '.join(numbers)})")
    return data + tensor.offset * size, f"[{listed(texts, SHOWN_VALUES)}]"


def _element_offsets(tensor: Tensor) -> Iterator[int]:
    for position in range(min(math.prod(tensor.sizes), SHOWN_VALUES + 1)):
        offset = tensor.offset
        for size, stride in zip(reversed(tensor.sizes), reversed(tensor.strides)):
            position, index = divmod(position, size)
            offset += index * stride
        yield offset
