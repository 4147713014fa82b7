"""Prints MLIR's objects from a bare address, where nothing but the memory says what is there."""

from __future__ import annotations

import re
from contextlib import suppress

from triage_printers.errors import BadValue
from triage_printers.families.mlir import builtin, operations
from triage_printers.families.mlir.affine import map_text
from triage_printers.families.mlir.locations import LOCATIONS, location_text
from triage_printers.families.mlir.storage import Storage

# mlir::detail::TypeIDResolver<mlir::arith::FastMathFlagsAttr, void>::id
TYPE_ID = re.compile(r"TypeIDResolver<.*(Attr|Type), void>::id")


def _is_attribute(storage: Storage, address: int) -> bool | None:
    """Return whether this is an attribute and not a type, or None if that cannot be told."""
    kind = storage.kind(address)
    if kind == "builtin.integer":  # Both have this name. The attribute starts with its type.
        with suppress(BadValue):
            return storage.kind(storage.word(address + 8)) in ("builtin.integer", "builtin.index")
        return False
    match = TYPE_ID.search(storage.program.symbol_at(storage.type_id(address)) or "")
    if match:
        return match.group(1) == "Attr"
    if kind in builtin.ATTRIBUTES or kind in LOCATIONS:
        return True
    return False if kind in builtin.TYPES or builtin.PLAIN_TYPE.fullmatch(kind) else None


def type_at(storage: Storage, address: int) -> str:
    """Return the text of a type, or raise BadValue if this is none."""
    if _is_attribute(storage, address):
        raise BadValue("it is an attribute")
    return builtin.type_text(storage, address)


def attribute_at(storage: Storage, address: int) -> str:
    """Return the text of an attribute, or raise BadValue if this is none."""
    if _is_attribute(storage, address) is False:
        raise BadValue("it is a type")
    return builtin.attribute_text(storage, address)


def location_at(storage: Storage, address: int) -> str:
    """Return the text of a location, or raise BadValue if this is none."""
    if storage.kind(address) not in LOCATIONS:
        raise BadValue("it is a type or another attribute")
    return f"loc({location_text(storage, address)})"


def value_at(storage: Storage, address: int) -> str:
    """Return the text of a value, or raise BadValue if this is none."""
    first_use = storage.word(address)
    if first_use and storage.word(first_use + operations.OPERAND_VALUE) != address:
        raise BadValue("invalid MLIR value")
    return operations.value_text(storage, address)


def affine_map_at(storage: Storage, address: int) -> str:
    """Return the text of an affine map, or raise BadValue if this is none."""
    count, context = storage.unpack("8xI4xQ", address)
    # The first result is an expression, which starts with the same context.
    if not storage.is_readable(context) or (count and storage.word(storage.word(address + 24)) != context):
        raise BadValue("invalid affine map")
    return map_text(storage, address)
