"""std::unique_ptr, with what it points to, and std::string where the debugger cannot show it."""

from __future__ import annotations

from functools import partial

from triage_printers.contents import array_source, source_of
from triage_printers.display import Display
from triage_printers.errors import UnknownLayout
from triage_printers.memory import Memory, address_of, type_argument, words
from triage_printers.registry import find, printer
from triage_printers.rendering import text_of
from triage_printers.type_names import template_arguments
from triage_printers.values import Kind, Type, Value

FOLLOWED_LINKS = 4
POINTER_MEMBERS = ("_M_head_impl", "__ptr_", "__value_")

# The pointee is part of the summary, never a child: LLDB crashes on a cycle of children.
_being_shown: list[tuple[int, str]] = []


@printer("std::unique_ptr")
def unique_ptr(value: Value) -> Display:
    """Show a unique_ptr's address and what it points to."""
    pointer = _pointer(value) if value.type.is_complete else None
    address = pointer.integer() if pointer else _bare_address(value)
    if not address:
        return Display("nullptr")
    target = pointer.type.target() if pointer else type_argument(value, 0)
    item = target.target() if target.kind is Kind.ARRAY else target
    has_printer = find(target) is not None
    if template_arguments(value.type.name)[0].endswith("]") or not (target.is_complete or has_printer):
        return Display(
            f"{address:#x}", source=partial(array_source, Memory(value.program), address, None, item)
        )
    if (address, target.name) in _being_shown:
        return Display(f"{address:#x} -> <cycle>")
    if len(_being_shown) >= FOLLOWED_LINKS:
        return Display(f"{address:#x} -> ...")
    Memory(value.program).read(address, 1)
    pointee = pointer.element(0) if pointer else value.program.value_at(address, target)
    _being_shown.append((address, target.name))
    try:
        text = text_of(pointee)
    finally:
        _being_shown.pop()
    opens_to = pointer if target.kind is Kind.STRUCT and not has_printer else None
    return Display(f"{address:#x} -> {text}", source=partial(source_of, pointee), opens_to=opens_to)


def _pointer(value: Value) -> Value | None:
    """Find the raw pointer.

    libstdc++ and libc++ keep it in a tuple with the deleter, which may be a pointer too.
    """
    for field in value.type.fields():
        if field.type.kind is Kind.POINTER and field.name in POINTER_MEMBERS and _is_first_slot(value):
            return value.field(field)
        found = _pointer(value.field(field)) if field.type.kind is Kind.STRUCT else None
        if found:
            return found
    return None


def _is_first_slot(holder: Value) -> bool:
    name = holder.type.name
    if "_Head_base<" in name.partition(",")[0]:
        return template_arguments(name)[0].startswith("0")
    return "__compressed_pair_elem<" not in name or template_arguments(name)[1] == "0"


def _bare_address(value: Value) -> int:
    if value.type.size != 8 and "std::default_delete<" not in value.type.name:
        raise UnknownLayout("it has no member that we know to be its pointer")
    return words(value, 1)[0]


def _is_partly_incomplete(string: Type) -> bool:
    """Return whether clang left parts of std::string undescribed, so that other printers fail on it."""
    if template_arguments(string.name)[:1] != ["char"] or "__cxx11" not in string.name:
        return False
    return (
        not all(field.type.is_complete for field in string.path_to("_M_dataplus")) or not string.is_complete
    )


@printer("std::basic_string", when=_is_partly_incomplete)
def string(value: Value) -> Display:
    """Show a std::string from its raw memory."""
    return Display(f'"{Memory(value.program).std_string(address_of(value))}"')
