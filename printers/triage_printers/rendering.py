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


def render(match: Match, value: Value, is_shown: bool = True) -> Display | None:
    """Run the printer.

    None leaves the value to the debugger. A summary that is not shown uses up no one-time hint.
    """
    _State.nested_values = _State.nested_values + 1 if _State.depth else 0
    if _State.depth >= DEEPEST_NESTING or _State.nested_values > MOST_NESTED_VALUES:
        return Display("...")
    _State.depth += 1
    try:
        display = _show_target(match, value) if match.through_pointer else match.printer.show(value)
        return display._replace(summary=clipped(display.summary, LONGEST_SUMMARY))
    except UnknownLayout as error:
        return _hint(match, value, str(error)) if is_shown else None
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
    return Display(
        f"{pointer.integer():#x} {display.summary}", contents=display.contents, source=display.source
    )


def _hint(match: Match, value: Value, reason: str) -> Display | None:
    if match.printer.pattern in _hinted:
        return None
    _hinted.add(match.printer.pattern)
    return Display(f"{raw_text(value)} [triage: unknown layout, shown raw: {reason}]")


def raw_text(value: Value) -> str:
    """Return the value as the debugger prints it without our printer."""
    try:
        return clipped(value.raw_text(), LONGEST_SUMMARY)
    except BadValue as error:
        return marker(error)


def text_of(value: Value) -> str:
    """Return the text of one part of a value, or a marker, so that a bad part does not hide the others."""
    try:
        return value.text()
    except BadValue as error:
        return marker(error)


def element_text(value: Value) -> str:
    """Return the text of a vector's element, in which a byte is a number and not a character."""
    type = value.type
    is_byte = type.size == 1 and type.kind in (Kind.SIGNED, Kind.UNSIGNED) and type.name != "bool"
    return str(value.integer()) if is_byte and not find(type) else text_of(value)


def child_name(children: Children, index: int) -> str:
    """Return the name of a container's child: its index or its key, in brackets."""
    return f"[{children.key(index) if children.key else index}]"


def marker(error: Exception) -> str:
    """Return what is shown in place of a value that raised this error, such as `<null>`."""
    if isinstance(error, BadValue):
        return f"<{error}>"
    return f"<printer failed: {clipped(escaped(repr(error).encode()), 200)}>"


def clipped(text: str, limit: int) -> str:
    """Cut a text at `limit` characters, and add "..." if that cut anything."""
    return text if len(text) <= limit else text[:limit] + "..."
