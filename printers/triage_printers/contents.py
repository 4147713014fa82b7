"""Reads the bytes of the numbers that a value holds or points to, for `triage view`."""

from __future__ import annotations

from triage_printers import registry
from triage_printers.display import Contents
from triage_printers.errors import BadValue
from triage_printers.memory import Memory
from triage_printers.values import Kind, Type, Value

STD_VECTOR_BOUNDS = (("_M_start", "_M_finish"), ("__begin_", "__end_"))


def contents_of(value: Value, size: int) -> bytes:
    """Return the first `size` bytes of the value's numbers, or all if it has fewer.

    Pointers are never taken for numbers.
    """
    memory, type = Memory(value.program), value.type
    is_pointer = type.kind is Kind.POINTER
    holder = value.element(0) if is_pointer and type.target().kind is Kind.STRUCT else value
    contents = _container(holder)
    if contents:
        return contents(size)
    if _has_pointers(holder.type) and not (is_pointer and holder is value):
        raise BadValue("it holds pointers; name the member or element that has the numbers")
    if is_pointer and type.size < 8 and type.target().size:
        # As an integer, a pointer to a GPU's local or private memory would lose its address space.
        return b"".join(value.element(index).data() for index in range(-(-size // type.target().size)))
    if is_pointer:
        return memory.read(value.integer(), size)
    if value.address is None or value.program.on_gpu():
        return value.data()
    return memory.read(value.address, min(size, type.size))


def _container(value: Value) -> Contents | None:
    if value.type.kind is not Kind.STRUCT:
        return None
    match = registry.find(value.type)
    contents = match.printer.show(value).contents if match else None
    if contents:
        return contents
    vector = value.get("_M_impl") or value
    for first, last in STD_VECTOR_BOUNDS:
        start, end = vector.get(first), vector.get(last)
        if start and end and start.type.kind is end.type.kind is Kind.POINTER:
            if _has_pointers(start.type.target()):
                return None
            return Memory(value.program).contents(start.integer(), end.integer() - start.integer())
    return None


def _has_pointers(type: Type) -> bool:
    if type.kind is Kind.ARRAY:
        return _has_pointers(type.target())
    if type.kind is Kind.STRUCT:
        return any(_has_pointers(field.type) for field in type.fields())
    return type.kind is Kind.POINTER
