"""Runs a printer so that no value, however broken, can raise, loop or take long."""

from __future__ import annotations

from triage_printers.display import Children, Display, escaped
from triage_printers.errors import BadValue, UnknownLayout
from triage_printers.registry import Match, find
from triage_printers.values import Kind, Value

# Printers nest when one asks the debugger for the text of a part.
DEEPEST_NESTING = 12
MOST_NESTED_VALUES = 2000
LONGEST_SUMMARY = 4000


class _State:
    depth = 0
    nested_values = 0


_hinted: set[str] = set()


def render(match: Match, value: Value, is_seen: bool = True) -> Display | None:
    """None leaves the value to the debugger. A summary that the user will not see uses up no hint."""
    _State.nested_values = _State.nested_values + 1 if _State.depth else 0
    if _State.depth >= DEEPEST_NESTING or _State.nested_values > MOST_NESTED_VALUES:
        return Display("...")
    _State.depth += 1
    try:
        display = _show_target(match, value) if match.through_pointer else match.printer.show(value)
        return display._replace(summary=clipped(display.summary, LONGEST_SUMMARY))
    except UnknownLayout as error:
        return _hint(match, value, str(error)) if is_seen else None
    except Exception as error:
        return Display(marker(error))
    finally:
        _State.depth -= 1


def _show_target(match: Match, pointer: Value) -> Display:
    if pointer.is_null():
        raise BadValue("null")
    try:
        display = match.printer.show(pointer.element(0))
    except BadValue as error:
        display = Display(marker(error))
    return Display(f"{pointer.integer():#x} {display.summary}", contents=display.contents)


def _hint(match: Match, value: Value, reason: str) -> Display | None:
    if match.printer.pattern in _hinted:
        return None
    _hinted.add(match.printer.pattern)
    return Display(f"{raw_text(value)} [triage: unknown layout, shown raw: {reason}]")


def raw_text(value: Value) -> str:
    try:
        return clipped(value.raw_text(), LONGEST_SUMMARY)
    except BadValue as error:
        return marker(error)


def text_of(value: Value) -> str:
    """The text of one part, so that a bad part does not hide the others."""
    try:
        return value.text()
    except BadValue as error:
        return marker(error)


def element_text(value: Value) -> str:
    """The bytes in a vector are numbers, not characters."""
    type = value.type
    is_byte = type.size == 1 and type.kind in (Kind.SIGNED, Kind.UNSIGNED) and type.name != "bool"
    return str(value.integer()) if is_byte and not find(type) else text_of(value)


def child_name(children: Children, index: int) -> str:
    return f"[{children.key(index) if children.key else index}]"


def marker(error: Exception) -> str:
    if isinstance(error, BadValue):
        return f"<{error}>"
    return f"<printer failed: {clipped(escaped(repr(error).encode()), 200)}>"


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "..."
