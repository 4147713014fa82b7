"""MLIR's operations, values, types, attributes and locations, in MLIR's own syntax.

Each is a pointer to storage that no installed header describes, so all is read from raw memory.
"""

from __future__ import annotations

from triage_printers.display import Display
from triage_printers.errors import BadValue
from triage_printers.families.mlir.builtin import attribute_text, type_text
from triage_printers.families.mlir.locations import location_text
from triage_printers.families.mlir.operations import operation_name, operation_text, value_text
from triage_printers.families.mlir.storage import Storage
from triage_printers.memory import address_of, words
from triage_printers.registry import printer
from triage_printers.values import Type, Value


def _handle(value: Value) -> int:
    pointer = words(value, 1, "impl", "state", "op")[0]
    if not pointer:
        raise BadValue("null")
    return pointer


def _is_handle(type: Type) -> bool:
    """Return whether the type is just a pointer, or two for an interface.

    A larger subclass is something else.
    """
    return type.size <= 16


def _is_incomplete(type: Type) -> bool:
    """Return whether the type is a handle that has only its name to go by, and no base classes."""
    return not type.is_complete and _is_handle(type)


@printer("mlir::Operation", pointers=True)
def operation(value: Value) -> Display:
    """Show an Operation in MLIR's generic form."""
    return Display(operation_text(Storage(value.program), address_of(value)))


@printer("mlir::OwningOpRef")
@printer("mlir::OpState", derived=True, when=_is_handle)
@printer(r"mlir::(?:\w+::)*\w+Op", when=_is_incomplete)
def op(value: Value) -> Display:
    """Show the operation behind an op class or an OwningOpRef."""
    return Display(operation_text(Storage(value.program), _handle(value)))


@printer("mlir::(?:Registered)?OperationName")
def name(value: Value) -> Display:
    """Show an operation's name."""
    return Display(f'"{operation_name(Storage(value.program), _handle(value))}"')


@printer("mlir::(?:Value|BlockArgument|OpResult|detail::TypedValue)", derived=True, when=_is_handle)
def ssa_value(value: Value) -> Display:
    """Show a result or a block argument, with its type."""
    return Display(value_text(Storage(value.program), _handle(value)))


@printer("mlir::Type", derived=True, when=_is_handle)
@printer(r"mlir::(?:\w+::)*(?!Abstract)\w+Type", when=_is_incomplete)
def type_(value: Value) -> Display:
    """Show a type."""
    return Display(type_text(Storage(value.program), _handle(value)))


@printer("mlir::Attribute", derived=True, when=_is_handle)
@printer(r"mlir::(?:\w+::)*\w+(?:Attr|Loc)", when=_is_incomplete)
def attribute(value: Value) -> Display:
    """Show an attribute."""
    return Display(attribute_text(Storage(value.program), _handle(value)))


@printer("mlir::NamedAttribute")
def named_attribute(value: Value) -> Display:
    """Show an attribute with its name."""
    storage, (key, item) = Storage(value.program), words(value, 2, "name")
    return Display(f"{storage.string_attribute(key)} = {attribute_text(storage, item)}")


@printer("mlir::Location")
def location(value: Value) -> Display:
    """Show a location."""
    return Display(f"loc({location_text(Storage(value.program), _handle(value))})")
