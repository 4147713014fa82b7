"""Prints MLIR's builtin types and attributes, which can contain each other.

Those of other dialects show their name, and `<...>` for whatever parameters they have.
"""

from __future__ import annotations

import math
import re
from typing import Callable, Iterable, Sequence

from triage_printers.display import MOST_LISTED, listed
from triage_printers.families.llvm.big_numbers import apint_bits, float_text, signed
from triage_printers.families.mlir.affine import is_identity_map, map_text
from triage_printers.families.mlir.locations import LOCATIONS, location_text
from triage_printers.families.mlir.storage import Storage
from triage_printers.number_formats import FORMATS, Format, find_format

DYNAMIC = -(1 << 63)
SIGNEDNESS = ("i", "si", "ui", "?i")
# builtin.f8E4M3FN
PLAIN_TYPE = re.compile(r"builtin\.(index|none|[bt]?f\d\w*)")
LISTED_NUMBERS = 16
DEFAULT_TYPES = (" : i64", " : f64")
# To MLIR, f8E4M3 is a format with infinities, which we do not decode.
ELEMENT_FORMATS = {"index": FORMATS["i64"], "f8E4M3": None}


def type_text(storage: Storage, type: int) -> str:
    """Return the text of the type whose storage is at this address."""
    kind = storage.kind(type)
    plain = PLAIN_TYPE.fullmatch(kind)
    if plain:
        return plain.group(1)
    if kind not in TYPES:
        return f"!{kind}<...>"
    with storage.nested():
        return TYPES[kind](storage, type)


def function_text(inputs: Sequence[str], results: Sequence[str]) -> str:
    """Return the text of a function type with these inputs and results."""
    is_single = len(results) == 1 and not results[0].startswith("(")
    return f"({listed(inputs)}) -> {results[0] if is_single else f'({listed(results)})'}"


def _shape_of(storage: Storage, type: int) -> tuple[int, ...]:
    """Return the shape of a ranked tensor, a vector or a memref."""
    return storage.words_of(type + 8, "q", most=64)


def _element_of(storage: Storage, type: int) -> int:
    return storage.word(type + 24)


def _types(storage: Storage, address: int, count: int) -> list[str]:
    return [type_text(storage, each) for each in storage.unpack(f"{min(count, MOST_LISTED)}Q", address)]


def _shaped(storage: Storage, type: int, scalable: bytes = b"") -> str:
    sizes = ["?" if size == DYNAMIC else str(size) for size in _shape_of(storage, type)]
    sizes = [f"[{size}]" if any(scalable[index : index + 1]) else size for index, size in enumerate(sizes)]
    return "x".join([*sizes, type_text(storage, _element_of(storage, type))])


def _suffix(storage: Storage, attribute: int) -> str:
    """Return the text of a shaped type's encoding, layout or memory space, if it has one."""
    return f", {attribute_text(storage, attribute, terse=True)}" if attribute else ""


def _integer_type(storage: Storage, type: int) -> str:
    word = storage.u32(type + 8)
    return f"{SIGNEDNESS[word >> 30]}{word & 0x3FFFFFFF}"


def _function(storage: Storage, type: int) -> str:
    inputs, results, address = storage.unpack("IIQ", type + 8)
    return function_text(_types(storage, address, inputs), _types(storage, address + 8 * inputs, results))


def _memref(storage: Storage, type: int) -> str:
    layout, space = storage.unpack("Q8xQ", type + 32)
    shown_layout = "" if not layout or _is_identity_layout(storage, layout) else _suffix(storage, layout)
    return f"memref<{_shaped(storage, type)}{shown_layout}{_suffix(storage, space)}>"


def _llvm_pointer(storage: Storage, type: int) -> str:
    space = storage.u32(type + 8)
    return f"!llvm.ptr<{space}>" if space else "!llvm.ptr"


TYPES: dict[str, Callable[[Storage, int], str]] = {
    "llvm.ptr": _llvm_pointer,
    "builtin.integer": _integer_type,
    "builtin.function": _function,
    "builtin.memref": _memref,
    "builtin.tensor": lambda s, at: f"tensor<{_shaped(s, at)}{_suffix(s, s.word(at + 32))}>",
    "builtin.vector": lambda s, at: f"vector<{_shaped(s, at, s.head(*s.unpack('QQ', at + 32)))}>",
    "builtin.unranked_tensor": lambda s, at: f"tensor<*x{_type_at(s, at + 8)}>",
    "builtin.unranked_memref": lambda s, at: f"memref<*x{_type_at(s, at + 8)}{_suffix(s, s.word(at + 16))}>",
    "builtin.complex": lambda s, at: f"complex<{_type_at(s, at + 8)}>",
    "builtin.tuple": lambda s, at: f"tuple<{listed(_types(s, at + 16, s.u32(at + 8)))}>",
    "builtin.opaque": lambda s, at: f"!{s.string_attribute(s.word(at + 8))}.{s.string_of(at + 16)}",
}


def attribute_text(storage: Storage, attribute: int, terse: bool = False) -> str:
    """Return an attribute's text.

    With `terse`, as within an array, the default types i64 and f64 are left out.
    """
    kind = storage.kind(attribute)
    if kind in LOCATIONS:
        return f"loc({location_text(storage, attribute)})"
    if kind not in ATTRIBUTES:
        return f"#{kind}<...>"
    with storage.nested():
        text = ATTRIBUTES[kind](storage, attribute)
    is_number = kind in ("builtin.integer", "builtin.float")
    return text.rpartition(" : ")[0] if terse and is_number and text.endswith(DEFAULT_TYPES) else text


def entries_text(storage: Storage, entries: Iterable[tuple[str, int]]) -> str:
    """Return the text of a dictionary with these names and attributes."""

    def entry(name: str, attribute: int) -> str:
        is_unit = storage.kind(attribute) == "builtin.unit"
        return name if is_unit else f"{name} = {attribute_text(storage, attribute)}"

    return "{" + listed(entry(*each) for each in entries) + "}"


def _is_identity_layout(storage: Storage, layout: int) -> bool:
    return storage.kind(layout) == "builtin.affine_map" and is_identity_map(storage, storage.word(layout + 8))


def _type_at(storage: Storage, address: int) -> str:
    return type_text(storage, storage.word(address))


def _integer(storage: Storage, attribute: int) -> str:
    type = _type_at(storage, attribute + 8)
    word, width = storage.unpack("QI", attribute + 16)
    bits = apint_bits(storage, word, width)
    if type == "i1":
        return "true" if bits else "false"
    number = bits if type.startswith("ui") else -bits if type == "si1" else signed(bits, width)
    return f"{number} : {type}"


def _dictionary(storage: Storage, attribute: int) -> str:
    address, count = storage.unpack("QQ", attribute + 8)
    words = storage.unpack(f"{2 * min(count, MOST_LISTED)}Q", address)
    return entries_text(storage, zip(map(storage.string_attribute, words[::2]), words[1::2]))


def _array(storage: Storage, attribute: int) -> str:
    items = storage.words_of(attribute + 8, most=MOST_LISTED)
    return f"[{listed(attribute_text(storage, item, terse=True) for item in items)}]"


def _symbol(storage: Storage, attribute: int) -> str:
    path = [attribute, *storage.words_of(attribute + 16, most=MOST_LISTED)]
    return "::".join(f"@{storage.string_attribute(storage.word(each + 8))}" for each in path)


def _element_format(type: str) -> Format | None:
    if type in ELEMENT_FORMATS:
        return ELEMENT_FORMATS[type]
    return find_format("bool" if type == "i1" else type.replace("ui", "u").replace("si", "i"))


def _numbers(storage: Storage, type: str, address: int, size: int) -> list[str] | None:
    """Read the first few numbers of an array in which each takes whole bytes."""
    format = _element_format(type)
    if format is None:
        return None
    width = (format.bits + 7) // 8
    count = min(size // width, LISTED_NUMBERS + 1)
    return [
        format.exact(each) for each in format.unpack(storage.read(address, count * width), count, 8 * width)
    ]


def _dense_array(storage: Storage, attribute: int) -> str:
    type = _type_at(storage, attribute + 8)
    numbers = _numbers(storage, type, *storage.unpack("QQ", attribute + 24))
    return (
        f"array<{type}>" if numbers == [] else f"array<{type}: {listed(numbers or ['...'], LISTED_NUMBERS)}>"
    )


def _dense_elements(storage: Storage, attribute: int) -> str:
    """The numbers are listed flat, whatever the shape."""
    type = storage.word(attribute + 8)
    text = type_text(storage, type)
    element = type_text(storage, _element_of(storage, type))
    format = _element_format(element)
    if format is None:
        return f"dense<...> : {text}"
    width, count = (format.bits + 7) // 8, math.prod(_shape_of(storage, type))
    address, size = storage.unpack("QQ", attribute + 24)
    if size in (width, count * width):
        is_splat = size == width
    else:
        # Before MLIR 23 a flag stands before the data, so what was read as a size is the data's address.
        flag, address, size = storage.unpack("B7xQQ", attribute + 24)
        is_splat = flag == 1
        if flag > 1 or size != (width if is_splat else count * width):
            return f"dense<...> : {text}"
    numbers = _numbers(storage, element, address, size) or []
    return f"dense<{numbers[0] if is_splat else f'[{listed(numbers, LISTED_NUMBERS)}]'}> : {text}"


def _strided(storage: Storage, attribute: int) -> str:
    numbers = (*storage.unpack("q", attribute + 8), *storage.words_of(attribute + 16, "q", MOST_LISTED))
    offset, *strides = ("?" if number == DYNAMIC else str(number) for number in numbers)
    return f"strided<[{listed(strides)}]{'' if offset == '0' else f', offset: {offset}'}>"


ATTRIBUTES: dict[str, Callable[[Storage, int], str]] = {
    "builtin.integer": _integer,
    "builtin.dictionary": _dictionary,
    "builtin.array": _array,
    "builtin.symbol_ref": _symbol,
    "builtin.dense_array": _dense_array,
    "builtin.dense_int_or_fp_elements": _dense_elements,
    "builtin.dense_typed_elements": _dense_elements,
    "builtin.strided_layout": _strided,
    "builtin.unit": lambda s, at: "unit",
    "builtin.type": lambda s, at: _type_at(s, at + 8),
    "builtin.string": lambda s, at: s.quoted(*s.unpack("QQ", at + 16)),
    "builtin.float": lambda s, at: f"{float_text(s, at + 16)} : {_type_at(s, at + 8)}",
    "builtin.affine_map": lambda s, at: f"affine_map<{map_text(s, s.word(at + 8))}>",
}
