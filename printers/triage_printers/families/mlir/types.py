"""The builtin types. Another dialect's type shows its name only."""

from __future__ import annotations

import re
from typing import Callable, Sequence

from triage_printers.display import MOST_LISTED, listed
from triage_printers.families.mlir import attributes
from triage_printers.families.mlir.storage import Storage

DYNAMIC = -(1 << 63)
SIGNEDNESS = ("i", "si", "ui", "?i")
# builtin.f8E4M3FN
PLAIN = re.compile(r"builtin\.(index|none|[bt]?f\d\w*)")


def type_text(storage: Storage, type: int) -> str:
    kind = storage.kind(type)
    plain = PLAIN.fullmatch(kind)
    if plain:
        return plain.group(1)
    if kind not in READERS:
        return f"!{kind}"
    with storage.nested():
        return READERS[kind](storage, type)


def function_text(inputs: Sequence[str], results: Sequence[str]) -> str:
    is_single = len(results) == 1 and not results[0].startswith("(")
    return f"({listed(inputs)}) -> {results[0] if is_single else f'({listed(results)})'}"


def shape_of(storage: Storage, type: int) -> tuple[int, ...]:
    """Of a ranked tensor, a vector or a memref."""
    return storage.words_of(type + 8, "q", most=64)


def element_of(storage: Storage, type: int) -> int:
    return storage.word(type + 24)


def _types(storage: Storage, address: int, count: int) -> list[str]:
    return [type_text(storage, each) for each in storage.unpack(f"{min(count, MOST_LISTED)}Q", address)]


def _shaped(storage: Storage, type: int, scalable: bytes = b"") -> str:
    sizes = ["?" if size == DYNAMIC else str(size) for size in shape_of(storage, type)]
    sizes = [f"[{size}]" if any(scalable[index : index + 1]) else size for index, size in enumerate(sizes)]
    return "x".join([*sizes, type_text(storage, element_of(storage, type))])


def _suffix(storage: Storage, attribute: int) -> str:
    """An encoding, a layout or a memory space."""
    return f", {attributes.attribute_text(storage, attribute, terse=True)}" if attribute else ""


def _integer(storage: Storage, type: int) -> str:
    word = storage.u32(type + 8)
    return f"{SIGNEDNESS[word >> 30]}{word & 0x3FFFFFFF}"


def _function(storage: Storage, type: int) -> str:
    inputs, results, address = storage.unpack("IIQ", type + 8)
    return function_text(_types(storage, address, inputs), _types(storage, address + 8 * inputs, results))


def _memref(storage: Storage, type: int) -> str:
    layout, space = storage.unpack("Q8xQ", type + 32)
    shown_layout = "" if not layout or attributes.is_identity(storage, layout) else _suffix(storage, layout)
    return f"memref<{_shaped(storage, type)}{shown_layout}{_suffix(storage, space)}>"


def _first(storage: Storage, type: int) -> str:
    return type_text(storage, storage.word(type + 8))


READERS: dict[str, Callable[[Storage, int], str]] = {
    "builtin.integer": _integer,
    "builtin.function": _function,
    "builtin.memref": _memref,
    "builtin.tensor": lambda s, at: f"tensor<{_shaped(s, at)}{_suffix(s, s.word(at + 32))}>",
    "builtin.vector": lambda s, at: f"vector<{_shaped(s, at, s.head(*s.unpack('QQ', at + 32)))}>",
    "builtin.unranked_tensor": lambda s, at: f"tensor<*x{_first(s, at)}>",
    "builtin.unranked_memref": lambda s, at: f"memref<*x{_first(s, at)}{_suffix(s, s.word(at + 16))}>",
    "builtin.complex": lambda s, at: f"complex<{_first(s, at)}>",
    "builtin.tuple": lambda s, at: f"tuple<{listed(_types(s, at + 16, s.u32(at + 8)))}>",
    "builtin.opaque": lambda s, at: (
        f"!{s.string_attribute(s.word(at + 8))}.{s.string(*s.unpack('QQ', at + 16))}"
    ),
}
