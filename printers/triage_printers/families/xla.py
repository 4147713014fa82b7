"""xla::Shape, as HLO text spells it: `bf16[4,8]{1,0}`."""

from __future__ import annotations

from typing import Mapping, NamedTuple

from triage_printers.display import Display, listed
from triage_printers.errors import BadValue, UnknownLayout
from triage_printers.memory import SIDECAR_HINT, Memory, address_of, offset_in, present_offsets
from triage_printers.registry import printer
from triage_printers.values import Program, Type, Value

# PrimitiveType is a protobuf enum, so its numbers never change.
PRIMITIVE_TYPES = (
    "invalid pred s8 s16 s32 s64 u8 u16 u32 u64 f16 f32 f64 tuple opaque c64 bf16 token c128 f8e5m2"
    " f8e4m3fn s4 u4 f8e4m3b11fnuz f8e5m2fnuz f8e4m3fnuz s2 u2 f8e4m3 f8e3m4 s1 u1 f4e2m1fn f8e8m0fnu"
    " buffer"
)
ELEMENT_TYPES = dict(enumerate(PRIMITIVE_TYPES.split()))
VARIANT_INDEX = {"invalid": 0, "token": 1, "opaque": 2, "tuple": 4, "buffer": 5}
ARRAY_INDEX = 3
UNBOUNDED = -(1 << 63)
MOST_DIMENSIONS = 128
DEEPEST = 8
TILE_SIZE = 24


class Layout(NamedTuple):
    """Offsets from the start of a Shape. `variant_index` is None for releases before it held a variant."""

    size: int
    element_type: int
    dimensions: int
    dynamic: int
    tuple: int
    layout: int
    has_layout: int
    variant_index: int | None
    in_layout: Mapping[str, int]


# TensorFlow 2.21's.
KNOWN = Layout(320, 0, 8, 64, 8, 88, 304, 312, {"minor_to_major_": 16, "tiles_": 72, "memory_space_": 2})


@printer("xla::Shape", pointers=True)
def shape(value: Value) -> Display:
    """Show a Shape as HLO text spells it."""
    program = value.program
    type = value.type if value.type.is_complete else program.complete_type("xla::Shape")
    layout = program.remember(("xla::Shape", type.size), lambda: _layout(program, type)) if type else KNOWN
    memory, address = Memory(program), address_of(value)
    if not type and value.type.size not in (0, KNOWN.size):
        raise UnknownLayout(f"it is incomplete, and from a release that we do not know; {SIDECAR_HINT}")
    if not type and memory.u32(address) in ELEMENT_TYPES and not _variant_agrees(memory, address, layout):
        raise UnknownLayout(f"it is damaged, or from a release that we do not know; {SIDECAR_HINT}")
    return Display(_text(memory, address, layout, DEEPEST))


def _layout(program: Program, type: Type) -> Layout:
    if type.path_to("dimensions_"):
        holder, start, suffix, index = type, 0, "_", None
        tuple = offset_in(type, "tuple_shapes_")
    else:
        array = program.complete_type("xla::Shape::ArrayState")
        start = tuple = offset_in(type, "state_")
        if array is None:
            if type.size == KNOWN.size:
                return KNOWN
            raise UnknownLayout(f"xla::Shape::ArrayState is incomplete; {SIDECAR_HINT}")
        holder, suffix, index = array, "", start + array.size
    dimensions, dynamic, layout = (
        start + offset_in(holder, name + suffix) for name in ("dimensions", "dynamic_dimensions", "layout")
    )
    # A std::optional has its flag after the value.
    optional_size = holder.path_to("layout" + suffix)[-1].type.size
    inner = program.complete_type("xla::Layout")
    if inner is None and optional_size != KNOWN.has_layout - KNOWN.layout + 8:
        raise UnknownLayout(f"xla::Layout is incomplete; {SIDECAR_HINT}")
    in_layout = present_offsets(inner, KNOWN.in_layout)
    has_layout = layout + optional_size - 8
    element_type = offset_in(type, "element_type_")
    return Layout(type.size, element_type, dimensions, dynamic, tuple, layout, has_layout, index, in_layout)


def _variant_agrees(memory: Memory, address: int, layout: Layout) -> bool:
    expected = VARIANT_INDEX.get(
        ELEMENT_TYPES.get(memory.u32(address + layout.element_type), ""), ARRAY_INDEX
    )
    return layout.variant_index is None or memory.u8(address + layout.variant_index) == expected


def _text(memory: Memory, address: int, layout: Layout, depth: int) -> str:
    name = ELEMENT_TYPES.get(memory.u32(address + layout.element_type))
    if name is None or not _variant_agrees(memory, address, layout):
        raise BadValue("invalid xla::Shape")
    if not depth:
        return "..."
    if name == "tuple":
        begin, end = memory.unpack("QQ", address + layout.tuple)
        memory.check_array(begin, (end - begin) // layout.size, layout.size)
        return (
            f"({listed(_text(memory, each, layout, depth - 1) for each in range(begin, end, layout.size))})"
        )
    if name == "buffer":
        return f"b({_text(memory, memory.word(address + layout.tuple), layout, depth - 1)})"
    if name in VARIANT_INDEX:
        return f"{name}[]"
    sizes = _inlined_vector(memory, address + layout.dimensions, "q")
    dynamic = _inlined_vector(memory, address + layout.dynamic, "B")
    if len(dynamic) != len(sizes):
        raise BadValue("invalid xla::Shape")
    shown = ("?" if size == UNBOUNDED else f"{'<=' * bool(flag)}{size}" for size, flag in zip(sizes, dynamic))
    has_layout = sizes and memory.u8(address + layout.has_layout)
    order = _layout_text(memory, address + layout.layout, layout.in_layout) if has_layout else ""
    return f"{name}[{','.join(shown)}]{order}"


def _layout_text(memory: Memory, address: int, places: Mapping[str, int]) -> str:
    def numbers(vector: int) -> str:
        return ",".join(map(str, _inlined_vector(memory, vector, "q")))

    if "minor_to_major_" not in places:
        raise UnknownLayout("xla::Layout has no member minor_to_major_")
    first, count = _elements(memory, address + places["tiles_"]) if "tiles_" in places else (0, 0)
    tiles = "".join(f"({numbers(first + index * TILE_SIZE)})" for index in range(count))
    space = memory.u8(address + places["memory_space_"]) if "memory_space_" in places else 0
    extras = (f"T{tiles}" if tiles else "") + (f"S({space})" if space else "")
    return f"{{{numbers(address + places['minor_to_major_'])}{':' if extras else ''}{extras}}}"


def _elements(memory: Memory, vector: int) -> tuple[int, int]:
    """Return an absl::InlinedVector's address and size.

    It begins with twice its size, plus 1 if it is on the heap.
    """
    count, is_allocated = divmod(memory.word(vector), 2)
    if count > MOST_DIMENSIONS:
        raise BadValue(f"invalid size {count}")
    return memory.word(vector + 8) if is_allocated else vector + 8, count


def _inlined_vector(memory: Memory, vector: int, code: str) -> tuple[int, ...]:
    first, count = _elements(memory, vector)
    return memory.unpack(f"{count}{code}", first)
