"""MLIR's operations, values, types, attributes and locations, in MLIR's own syntax.

Each is a pointer to storage that no installed header describes, so all is read from raw memory.
"""

from __future__ import annotations

from typing import Callable

from triage_printers.display import Display
from triage_printers.errors import BadValue
from triage_printers.families.mlir import ranges
from triage_printers.families.mlir.affine import map_text
from triage_printers.families.mlir.blocks import block_text, region_text
from triage_printers.families.mlir.builtin import attribute_text, type_text
from triage_printers.families.mlir.locations import location_text
from triage_printers.families.mlir.operations import operand_text, operation_name, operation_text, value_text
from triage_printers.families.mlir.storage import Storage
from triage_printers.memory import address_of, words
from triage_printers.registry import printer
from triage_printers.values import Type, Value


def _handle(value: Value) -> int:
    pointer = words(value, 1, "impl", "state", "op", "map")[0]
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


@printer("mlir::AffineMap")
def affine_map(value: Value) -> Display:
    """Show an affine map."""
    return Display(map_text(Storage(value.program), _handle(value)))


@printer("mlir::OpFoldResult")
def fold_result(value: Value) -> Display:
    """Show the attribute or the value that an OpFoldResult holds. A tag in the pointer marks a value."""
    storage, tagged = Storage(value.program), words(value, 1)[0]
    pointer = tagged & ~ranges.TAG_BITS
    if not pointer:
        raise BadValue("null")
    return Display(attribute_text(storage, pointer) if pointer == tagged else value_text(storage, pointer))


@printer("mlir::OpOperand", pointers=True)
def operand(value: Value) -> Display:
    """Show which operand of which operation this is, and its value."""
    return Display(operand_text(Storage(value.program), address_of(value)))


def _register_range(name: str, first_values: Callable[[Storage, int, int], list[int]]) -> None:
    @printer(name)
    def value_range(value: Value) -> Display:
        storage, (base, count) = Storage(value.program), words(value, 2, "base")
        return Display(ranges.values_text(storage, first_values(storage, base, count), count))


_register_range("mlir::ValueRange", ranges.tagged_values)
_register_range("mlir::OperandRange", ranges.operand_values)
_register_range("mlir::ResultRange", ranges.result_values)


@printer("mlir::TypeRange")
def type_range(value: Value) -> Display:
    """Show a range of types."""
    return Display(ranges.type_range_text(Storage(value.program), *words(value, 2, "base")))


@printer("mlir::Block", pointers=True)
def block(value: Value) -> Display:
    """Show a block's arguments and the names of its operations."""
    return Display(block_text(Storage(value.program), address_of(value)))


@printer("mlir::Region", pointers=True)
def region(value: Value) -> Display:
    """Show a region's blocks."""
    return Display(region_text(Storage(value.program), address_of(value)))
