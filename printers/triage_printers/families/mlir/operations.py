"""Operations, in MLIR's generic form, and the values that they use."""

from __future__ import annotations

from typing import Mapping

from triage_printers.display import listed
from triage_printers.errors import BadValue, UnknownLayout
from triage_printers.families.mlir.attributes import attribute_text, entries_text, location_text
from triage_printers.families.mlir.storage import Storage
from triage_printers.families.mlir.types import function_text, type_text
from triage_printers.memory import SIDECAR_HINT, bit_field_in
from triage_printers.values import Program

# Offsets and widths in bits.
OPERATION_FIELDS = {
    "location": (192, 64),
    "numResults": (288, 32),
    "numRegions": (352, 23),
    "hasOperandStorage": (375, 1),
    "propertiesStorageSize": (376, 8),
    "name": (384, 64),
    "attrs": (448, 64),
}
OPERATION_SIZE = 64
OPERAND_STORAGE_SIZE = 16
OPERAND_SIZE, OPERAND_VALUE = 32, 24
ATTRIBUTE_NAMES = 96
# Results lie before their operation, last first. The low bits of a value's type say which it is.
INLINE_RESULTS, INLINE_RESULT_SIZE, OTHER_RESULT_SIZE = 6, 16, 24
BLOCK_ARGUMENT = 7
MOST_LISTED = 33
# Among an operation's attribute names, but stored as plain integers.
SEGMENT_SIZES = ("operandSegmentSizes", "resultSegmentSizes")


def _layout(program: Program) -> tuple[Mapping[str, tuple[int, int]], int]:
    def find() -> tuple[Mapping[str, tuple[int, int]], int]:
        type = program.complete_type("mlir::Operation")
        if type is None:
            return OPERATION_FIELDS, OPERATION_SIZE
        return {name: bit_field_in(type, name) for name in OPERATION_FIELDS}, type.size

    return program.remember("mlir::Operation fields", find)


def operation_name(storage: Storage, implementation: int) -> str:
    return storage.string_attribute(storage.word(implementation + 8))


def operation_text(storage: Storage, operation: int) -> str:
    places, size = _layout(storage.program)
    fields = {name: storage.bits(operation, place) for name, place in places.items()}
    location = location_text(storage, fields["location"])
    try:
        name = operation_name(storage, fields["name"])
        attributes = attribute_text(storage, fields["attrs"])
    except BadValue:
        if storage.program.complete_type("mlir::Operation") or not _has_dictionary_nearby(storage, operation):
            raise
        raise UnknownLayout(f"this MLIR's operations are laid out differently; {SIDECAR_HINT}") from None
    operands = _operands(storage, operation + size) if fields["hasOperandStorage"] else []
    results = [_result(operation, index) for index in range(min(fields["numResults"], MOST_LISTED))]
    properties = operation + size + OPERAND_STORAGE_SIZE * fields["hasOperandStorage"]
    regions = fields["numRegions"]
    parts = [
        f'"{name}"({listed(_reference(storage, operand) for operand in operands)})',
        _properties(storage, fields["name"], properties, fields["propertiesStorageSize"]),
        f"({regions} region{'s' * (regions > 1)})" if regions else "",
        "" if attributes == "{}" else attributes,
        ":",
        function_text(*([_type_of(storage, each) for each in values] for values in (operands, results))),
        f"loc({location})",
    ]
    return " ".join(filter(None, parts))


def _has_dictionary_nearby(storage: Storage, operation: int) -> bool:
    for address in range(operation + OPERATION_SIZE, operation + 2 * OPERATION_SIZE, 8):
        try:
            if storage.kind(storage.word(address)) == "builtin.dictionary":
                return True
        except BadValue:
            continue
    return False


def _operands(storage: Storage, operand_storage: int) -> list[int]:
    count, first = storage.unpack("4xIQ", operand_storage)
    return [
        storage.word(first + index * OPERAND_SIZE + OPERAND_VALUE) for index in range(min(count, MOST_LISTED))
    ]


def _result(operation: int, index: int) -> int:
    inline = min(index + 1, INLINE_RESULTS)
    return operation - inline * INLINE_RESULT_SIZE - (index + 1 - inline) * OTHER_RESULT_SIZE


def _properties(storage: Storage, name: int, address: int, slots: int) -> str:
    """TableGen stores an operation's own attributes in the order of their sorted names."""
    if not slots:
        return ""
    try:
        names = [
            storage.string_attribute(each) for each in storage.words_of(name + ATTRIBUTE_NAMES, most=256)
        ]
        names = [each for each in names if each not in SEGMENT_SIZES]
        if not names and slots == 1:  # An unregistered operation has one attribute for them all.
            whole = storage.word(address)
            return f"<{attribute_text(storage, whole)}>" if whole else ""
        if len(names) > slots or names != sorted(names):
            return "<{...}>"
        entries = [entry for entry in zip(names, storage.unpack(f"{len(names)}Q", address)) if entry[1]]
        return f"<{entries_text(storage, entries)}>" if entries else ""
    except BadValue:
        return "<{...}>"


def _type_of(storage: Storage, value: int) -> str:
    return type_text(storage, storage.word(value + 8) & ~7) if value else "<null>"


def _reference(storage: Storage, value: int) -> str:
    """`%arg0`, or for a result the name of its operation: `%arith.addf`, `%scf.for#1`."""
    if not value:
        return "<null>"
    index = storage.word(value + 8) & 7
    if index == BLOCK_ARGUMENT:
        return f"%arg{storage.word(value + 24)}"
    if index == INLINE_RESULTS:
        index += storage.word(value + 16)
    operation = value - _result(0, index)
    places, _ = _layout(storage.program)
    name = operation_name(storage, storage.bits(operation, places["name"]))
    return f"%{name}" + (f"#{index}" if storage.bits(operation, places["numResults"]) > 1 else "")


def value_text(storage: Storage, value: int) -> str:
    type = _type_of(storage, value)
    return f"{_reference(storage, value)} : {type}"
