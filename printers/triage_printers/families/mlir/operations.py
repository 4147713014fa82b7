"""Operations, in MLIR's generic form, and the values that they use."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from typing import Mapping

from triage_printers.display import MOST_LISTED, listed
from triage_printers.errors import BadValue, UnknownLayout
from triage_printers.families.mlir.builtin import attribute_text, entries_text, function_text, type_text
from triage_printers.families.mlir.locations import location_text
from triage_printers.families.mlir.storage import Storage
from triage_printers.memory import SIDECAR_HINT, bit_field_in
from triage_printers.values import Program

# Offsets and widths in bits.
OPERATION_FIELDS = {
    "location": (192, 64),
    "numResults": (288, 32),
    "numSuccs": (320, 32),
    "numRegions": (352, 23),
    "hasOperandStorage": (375, 1),
    "propertiesStorageSize": (376, 8),
    "name": (384, 64),
    "attrs": (448, 64),
}
OPERATION_SIZE = 64
OPERAND_STORAGE_SIZE = 16
OPERAND_SIZE, OPERAND_OWNER, OPERAND_VALUE = 32, 16, 24
ATTRIBUTE_NAMES = 96
# Results lie before their operation, last first. The low bits of a value's type say which it is.
INLINE_RESULTS, INLINE_RESULT_SIZE, OTHER_RESULT_SIZE = 6, 16, 24
BLOCK_ARGUMENT = 7
# A block is a node in its region's list; the region is that list's head, then its operation.
BLOCK_NODE, BLOCK_REGION, REGION_OPERATION = 8, 24, 16
MOST_BLOCKS = 2000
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
    """Return the name in an OperationName's implementation object."""
    return storage.string_attribute(storage.word(implementation + 8))


def operation_text(storage: Storage, operation: int) -> str:
    """Return the operation at this address in MLIR's generic form, with its regions only counted."""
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
        f'"{name}"({listed(distinct_references(storage, operands))})'
        + _successors(storage, properties + 8 * fields["propertiesStorageSize"], fields["numSuccs"]),
        _properties(storage, fields["name"], properties, fields["propertiesStorageSize"]),
        f"({regions} region{'s' * (regions > 1)})" if regions else "",
        "" if attributes == "{}" else attributes,
        ":",
        function_text(*([type_of(storage, each) for each in values] for values in (operands, results))),
        f"loc({location})",
    ]
    return " ".join(filter(None, parts))


def _has_dictionary_nearby(storage: Storage, operation: int) -> bool:
    for address in range(operation + OPERATION_SIZE, operation + 2 * OPERATION_SIZE, 8):
        with suppress(BadValue):
            if storage.kind(storage.word(address)) == "builtin.dictionary":
                return True
    return False


def _operands(storage: Storage, operand_storage: int) -> list[int]:
    count, first = storage.unpack("4xIQ", operand_storage)
    return [
        storage.word(first + index * OPERAND_SIZE + OPERAND_VALUE) for index in range(min(count, MOST_LISTED))
    ]


def _successors(storage: Storage, address: int, count: int) -> str:
    uses = (address + index * OPERAND_SIZE for index in range(min(count, MOST_LISTED)))
    blocks = (storage.word(use + OPERAND_VALUE) for use in uses)
    return f"[{listed(f'^bb{block_place(storage, block)[1]}' for block in blocks)}]" if count else ""


def block_place(storage: Storage, block: int) -> tuple[int, str]:
    """Return the operation that holds a block, if any, and the block's number in its region."""
    region = storage.word(block + BLOCK_REGION) & ~7 if block else 0
    if not region:
        return 0, "?"
    node, owner = block + BLOCK_NODE, storage.word(region + REGION_OPERATION)
    for number in range(MOST_BLOCKS):
        node = storage.word(node) & ~7
        if node == region:
            return owner, str(number)
    return owner, "?"


def _result(operation: int, index: int) -> int:
    inline = min(index + 1, INLINE_RESULTS)
    return operation - inline * INLINE_RESULT_SIZE - (index + 1 - inline) * OTHER_RESULT_SIZE


def _result_place(storage: Storage, result: int) -> tuple[int, int]:
    """Return a result's operation, and its number among that operation's results."""
    index = storage.word(result + 8) & 7
    if index == INLINE_RESULTS:
        index += storage.word(result + 16)
    return result - _result(0, index), index


def following_results(storage: Storage, first: int, count: int) -> list[int]:
    """Return `count` results of one operation, starting with this one."""
    operation, start = _result_place(storage, first) if count else (0, 0)
    return [_result(operation, index) for index in range(start, start + count)]


def _properties(storage: Storage, name: int, address: int, slots: int) -> str:
    """Return the text of an operation's properties.

    TableGen stores them in the order of their sorted names.
    """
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


def type_of(storage: Storage, value: int) -> str:
    """Return the text of a value's type."""
    return type_text(storage, storage.word(value + 8) & ~7) if value else "<null>"


def name_of(storage: Storage, operation: int) -> str:
    """Return an operation's name."""
    return operation_name(storage, storage.bits(operation, _layout(storage.program)[0]["name"]))


def distinct_references(storage: Storage, values: list[int]) -> list[str]:
    """Name the operands, and number those that read alike: a second constant is `%arith.constant_1`."""
    seen: Counter[str] = Counter()
    texts = {}
    for value in dict.fromkeys(values):
        text = _reference(storage, value)
        texts[value] = f"{text}_{seen[text]}" if seen[text] else text
        seen[text] += 1
    return [texts[value] for value in values]


def _argument(storage: Storage, value: int) -> str:
    """Name a block argument: `%arg0` of a function, and otherwise as in `%scf.for.arg0` or `%bb1.arg0`."""
    block, index = storage.unpack("QQ", value + 16)
    owner, number = block_place(storage, block)
    if number != "0" or not owner:
        return f"%bb{number}.arg{index}"
    name = name_of(storage, owner)
    return f"%arg{index}" if name.endswith("func") else f"%{name}.arg{index}"


def _reference(storage: Storage, value: int) -> str:
    """Name a value. A result has the name of its operation, as in `%arith.addf` or `%scf.for#1`."""
    if not value:
        return "<null>"
    if storage.word(value + 8) & 7 == BLOCK_ARGUMENT:
        return _argument(storage, value)
    operation, index = _result_place(storage, value)
    has_several = storage.bits(operation, _layout(storage.program)[0]["numResults"]) > 1
    return f"%{name_of(storage, operation)}" + (f"#{index}" if has_several else "")


def value_text(storage: Storage, value: int) -> str:
    """Return a value's name and type."""
    type = type_of(storage, value)
    return f"{_reference(storage, value)} : {type}"


def operand_text(storage: Storage, operand: int) -> str:
    """Return an OpOperand's number, its operation's name and its value."""
    owner, value = storage.unpack("QQ", operand + OPERAND_OWNER)
    count, first = storage.unpack("4xIQ", owner + _layout(storage.program)[1])
    index, rest = divmod(operand - first, OPERAND_SIZE)
    if rest or not 0 <= index < count:
        raise BadValue("invalid operand")
    text = value_text(storage, value) if value else "<null>"
    return f'operand {index} of "{name_of(storage, owner)}": {text}'
