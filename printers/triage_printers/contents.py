"""Finds the numbers that a value holds or points to, for `triage view`, `mismatch` and `save`."""

from __future__ import annotations

from triage_printers import registry
from triage_printers.display import Children, Contents, Source, elements
from triage_printers.errors import BadValue
from triage_printers.memory import Memory
from triage_printers.number_formats import FORMATS, Format
from triage_printers.values import Kind, Type, Value

STD_VECTOR_BOUNDS = (("_M_start", "_M_finish"), ("__begin_", "__end_"))
STD_ARRAY_MEMBERS = ("_M_elems", "__elems_")
FORMAT_PREFIXES = {Kind.SIGNED: "i", Kind.UNSIGNED: "u", Kind.FLOAT: "f"}


def source_of(value: Value) -> Source:
    """Return the value's numbers. Pointers are never taken for numbers."""
    type = value.type
    is_pointer = type.kind is Kind.POINTER
    holder = value.element(0) if is_pointer and type.target().kind is Kind.STRUCT else value
    source = _container(holder)
    if source:
        return source
    _refuse_pointers(type.target() if is_pointer else type)
    if is_pointer:
        format, shape = _elements(type.target())
        return Source(value.read_target, None, format, shape or None)
    if value.address is None or value.program.on_gpu():
        if type.kind is Kind.ARRAY and value.address is not None:
            return Source(value.read_target, type.size, *_elements(type))
        data = value.data()
        return Source(lambda offset, size: data[offset : offset + size], len(data), *_elements(type))
    return Source(Memory(value.program).reader(value.address), type.size, *_elements(type))


def array_source(memory: Memory, address: int, count: int | None, item: Type) -> Source:
    """Return the numbers of the items at an address. `count` is None if it is not known."""
    _refuse_pointers(item)
    format, shape = _elements(item)
    if count is None:
        return Source(memory.reader(address), None, format)
    return Source(
        memory.reader(address), count * item.size, format, None if shape is None else (count, *shape)
    )


def _container(value: Value) -> Source | None:
    if value.type.kind is not Kind.STRUCT:
        return None
    match = registry.find(value.type)
    display = match.printer.show(value) if match else None
    if display and display.source:
        return display.source()
    if display and display.contents:
        return _from_contents(display.contents)
    inner = value.get(*STD_ARRAY_MEMBERS)
    if inner:
        return source_of(inner)
    items = vector_items(value)
    return array_source(Memory(value.program), *items) if items else None


def items_of(value: Value) -> Children | None:
    """Return the items of an array, a std::array or a std::vector, or None if this is none of them."""
    array = value.get(*STD_ARRAY_MEMBERS) or value
    if array.type.kind is Kind.ARRAY:
        return elements(array) if array.type.size else None
    items = vector_items(value)
    if not items:
        return None
    address, count, item = items
    return Children(count, lambda index: value.program.value_at(address + index * item.size, item))


def vector_items(value: Value) -> tuple[int, int, Type] | None:
    """Return the address, the count and the type of a std::vector's items, or None if this is no vector."""
    vector = value.get("_M_impl") or value
    for first, last in STD_VECTOR_BOUNDS:
        start, end = vector.get(first), vector.get(last)
        if start and end and start.type.kind is end.type.kind is Kind.POINTER:
            item = start.type.target()
            count = (end.integer() - start.integer()) // max(item.size, 1)
            Memory(value.program).check_array(start.integer(), count, item.size)
            return start.integer(), count, item
    return None


def _from_contents(contents: Contents) -> Source:
    """Read through a user's printer. It gives only the first bytes, so the longest answer is kept."""
    known = b""

    def read(offset: int, size: int) -> bytes:
        nonlocal known
        if len(known) < offset + size:
            known = contents(offset + size)
        if len(known) < offset + size:
            raise BadValue(f"the shape needs {offset + size} bytes, and the value has {len(known)}")
        return known[offset : offset + size]

    return Source(read)


def _elements(type: Type) -> tuple[Format | None, tuple[int, ...] | None]:
    """Return the format and the shape of the numbers in a type, or None for what it does not tell."""
    match = registry.find(type)
    if match and (match.printer.number or match.printer.family == "numbers"):
        format = FORMATS.get(match.printer.number or "")
        # A lone number of 4 or 6 bits is padded to a byte, while a Format is packed.
        return (format, ()) if format and format.bits == 8 * (type.size or format.width) else (None, None)
    if type.kind is Kind.ARRAY and type.target().size:
        format, shape = _elements(type.target())
        return format, None if shape is None else (type.size // type.target().size, *shape)
    name = "bool" if type.name == "bool" else f"{FORMAT_PREFIXES.get(type.kind)}{8 * type.size}"
    return FORMATS.get(name), () if name in FORMATS else None


def _refuse_pointers(type: Type) -> None:
    if type.kind is Kind.POINTER:
        raise BadValue("it holds pointers; name the member or element that has the numbers")
    if type.kind is Kind.ARRAY:
        _refuse_pointers(type.target())
    for field in type.fields() if type.kind is Kind.STRUCT else ():
        _refuse_pointers(field.type)
