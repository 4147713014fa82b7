"""The builtin attributes and locations. Another dialect's attribute shows its name only."""

from __future__ import annotations

import math
from typing import Callable, Iterable

from triage_printers.display import MOST_LISTED, listed
from triage_printers.errors import BadValue
from triage_printers.families.llvm.big_numbers import apint_bits, float_text, signed
from triage_printers.families.mlir import types
from triage_printers.families.mlir.affine import is_identity_map, map_text
from triage_printers.families.mlir.storage import Storage
from triage_printers.number_formats import FORMATS, Format, find_format

LISTED_NUMBERS = 16
DEFAULT_TYPES = (" : i64", " : f64")
# To MLIR, f8E4M3 is a format with infinities, which we do not decode.
ELEMENT_FORMATS = {"index": FORMATS["i64"], "f8E4M3": None}


def attribute_text(storage: Storage, attribute: int, terse: bool = False) -> str:
    """Where MLIR is terse, as within an array, it leaves out the default types."""
    kind = storage.kind(attribute)
    if kind in LOCATIONS:
        return f"loc({location_text(storage, attribute)})"
    if kind not in READERS:
        return f"#{kind}<...>"
    with storage.nested():
        text = READERS[kind](storage, attribute)
    is_number = kind in ("builtin.integer", "builtin.float")
    return text.rpartition(" : ")[0] if terse and is_number and text.endswith(DEFAULT_TYPES) else text


def location_text(storage: Storage, location: int) -> str:
    kind = storage.kind(location)
    if kind not in LOCATIONS and kind.startswith("builtin."):
        raise BadValue("invalid MLIR location")
    with storage.nested():
        return LOCATIONS[kind](storage, location) if kind in LOCATIONS else f"#{kind}<...>"


def entries_text(storage: Storage, entries: Iterable[tuple[str, int]]) -> str:
    def entry(name: str, attribute: int) -> str:
        is_unit = storage.kind(attribute) == "builtin.unit"
        return name if is_unit else f"{name} = {attribute_text(storage, attribute)}"

    return "{" + listed(entry(*each) for each in entries) + "}"


def is_identity(storage: Storage, layout: int) -> bool:
    return storage.kind(layout) == "builtin.affine_map" and is_identity_map(storage, storage.word(layout + 8))


def _type_at(storage: Storage, address: int) -> str:
    return types.type_text(storage, storage.word(address))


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
    text = types.type_text(storage, type)
    element = types.type_text(storage, types.element_of(storage, type))
    format = _element_format(element)
    if format is None:
        return f"dense<...> : {text}"
    width, count = (format.bits + 7) // 8, math.prod(types.shape_of(storage, type))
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
    offset, *strides = ("?" if number == types.DYNAMIC else str(number) for number in numbers)
    return f"strided<[{listed(strides)}]{'' if offset == '0' else f', offset: {offset}'}>"


def _file_position(storage: Storage, location: int) -> str:
    file, line, column = storage.unpack("QII", location + 8)
    return f'"{storage.string_attribute(file)}":{line}:{column}'


def _file_range(storage: Storage, location: int) -> str:
    """Since MLIR 20. The low bits of the file's pointer count the numbers that follow the line."""
    tagged, line = storage.unpack("QI", location + 8)
    numbers = storage.unpack(f"{tagged >> 1 & 3}I", location + 24)
    text = f'"{storage.string_attribute(tagged & ~7)}":{line}:{numbers[0] if numbers else 0}'
    if len(numbers) < 2:
        return text
    return f"{text} to {numbers[2] if len(numbers) == 3 else ''}:{numbers[1]}"


def _named(storage: Storage, location: int) -> str:
    name, child = storage.unpack("QQ", location + 8)
    inner = location_text(storage, child)
    return f'"{storage.string_attribute(name)}"' + ("" if inner == "unknown" else f"({inner})")


def _call_site(storage: Storage, location: int) -> str:
    callee, caller = (location_text(storage, each) for each in storage.unpack("QQ", location + 8))
    return f"callsite({callee} at {caller})"


def _fused(storage: Storage, location: int) -> str:
    parts = storage.words_of(location + 8, most=MOST_LISTED)
    return f"fused[{listed(location_text(storage, part) for part in parts)}]"


READERS: dict[str, Callable[[Storage, int], str]] = {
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
LOCATIONS: dict[str, Callable[[Storage, int], str]] = {
    "builtin.file_line_loc": _file_position,
    "builtin.file_line_range": _file_range,
    "builtin.name_loc": _named,
    "builtin.call_site_loc": _call_site,
    "builtin.fused_loc": _fused,
    "builtin.unknown_loc": lambda s, at: "unknown",
    "builtin.opaque_loc": lambda s, at: location_text(s, s.word(at + 24)),
}
