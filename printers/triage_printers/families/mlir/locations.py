"""Prints MLIR's builtin locations."""

from __future__ import annotations

from typing import Callable

from triage_printers.display import MOST_LISTED, listed
from triage_printers.errors import BadValue
from triage_printers.families.mlir.storage import Storage


def location_text(storage: Storage, location: int) -> str:
    """Return a location's text, without the `loc(...)` around it."""
    kind = storage.kind(location)
    if kind not in LOCATIONS and kind.startswith("builtin."):
        raise BadValue("invalid MLIR location")
    with storage.nested():
        return LOCATIONS[kind](storage, location) if kind in LOCATIONS else f"#{kind}<...>"


def _file_position(storage: Storage, location: int) -> str:
    file, line, column = storage.unpack("QII", location + 8)
    return f'"{storage.string_attribute(file)}":{line}:{column}'


def _file_range(storage: Storage, location: int) -> str:
    """Return the text of a range, new in MLIR 20.

    The low bits of the file's pointer count the numbers after the line.
    """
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
    metadata = "<...>" if storage.word(location + 24) else ""
    return f"fused{metadata}[{listed(location_text(storage, part) for part in parts)}]"


LOCATIONS: dict[str, Callable[[Storage, int], str]] = {
    "builtin.file_line_loc": _file_position,
    "builtin.file_line_range": _file_range,
    "builtin.name_loc": _named,
    "builtin.call_site_loc": _call_site,
    "builtin.fused_loc": _fused,
    "builtin.unknown_loc": lambda s, at: "unknown",
    "builtin.opaque_loc": lambda s, at: location_text(s, s.word(at + 24)),
}
