"""MLIR's ranges of values and types, and the tagged pointers in them."""

from __future__ import annotations

from contextlib import suppress

from triage_printers.display import MOST_LISTED, listed
from triage_printers.errors import BadValue, UnknownLayout
from triage_printers.families.mlir.builtin import type_text
from triage_printers.families.mlir.operations import (
    OPERAND_SIZE,
    OPERAND_VALUE,
    distinct_references,
    following_results,
    type_of,
)
from triage_printers.families.mlir.storage import Storage

TAG_BITS = 7
LONGEST_RANGE = 1 << 32
# The link to an operand from the one before it among the uses of its value.
OPERAND_BACK = 8


def values_text(storage: Storage, values: list[int], count: int) -> str:
    """Return the text of a range of `count` values, given the first few."""
    names = distinct_references(storage, values)
    return _range_text([f"{name} : {type_of(storage, each)}" for name, each in zip(names, values)], count)


def _range_text(items: list[str], count: int) -> str:
    return f"size={count}" + (f" [{listed(items)}]" if count else "")


def _shown(count: int) -> int:
    if count > LONGEST_RANGE:
        raise BadValue(f"invalid size {count}")
    return min(count, MOST_LISTED)


def operand_values(storage: Storage, first: int, count: int) -> list[int]:
    """Return the values of the first few operands in an array of them."""
    return [storage.word(first + index * OPERAND_SIZE + OPERAND_VALUE) for index in range(_shown(count))]


def result_values(storage: Storage, first: int, count: int) -> list[int]:
    """Return the first few results in a range of them."""
    return following_results(storage, first, _shown(count))


def tagged_values(storage: Storage, base: int, count: int) -> list[int]:
    """Return the first few values of a ValueRange, which points to values, operands or results."""
    first, tag = base & ~TAG_BITS, base & TAG_BITS
    if tag == 0 or not count:
        return list(storage.unpack(f"{_shown(count)}Q", first))
    if tag not in (2, 4):
        raise UnknownLayout("it is a kind of range that we do not know")
    return (operand_values if tag == 2 else result_values)(storage, first, count)


def type_range_text(storage: Storage, base: int, count: int) -> str:
    """Return the text of a TypeRange, which points to values, types, operands or results.

    Their tags are 0, 2, 4 and 6, or 0 to 3 in releases that also have ranges of one repeated item.
    """
    first, tag = base & ~TAG_BITS, base & TAG_BITS
    if tag == 0 or not count:
        values = tagged_values(storage, first, count)
    elif tag in (3, 6):
        values = result_values(storage, first, count)
    elif tag in (2, 4) and _is_operand(storage, first):
        values = operand_values(storage, first, count)
    elif tag in (1, 2):
        types = storage.unpack(f"{_shown(count)}Q", first)
        return _range_text([type_text(storage, each) if each else "<null>" for each in types], count)
    else:
        raise UnknownLayout("it is a kind of range that we do not know")
    return _range_text([type_of(storage, each) for each in values], count)


def _is_operand(storage: Storage, address: int) -> bool:
    with suppress(BadValue):
        return storage.word(storage.word(address + OPERAND_BACK)) == address
    return False
