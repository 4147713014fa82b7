"""The printers in the shape of LLDB's summaries and synthetic children."""

from __future__ import annotations

from typing import Callable

import lldb

from triage_printers import registry
from triage_printers.display import Children, Display
from triage_printers.errors import BadValue
from triage_printers.lldb_bridge.values import LldbType, LldbValue, wrap
from triage_printers.rendering import child_name, marker, raw_text, render

# LLDB counts children in 32 bits.
MOST_CHILDREN = (1 << 31) - 1


def recognizer(family: str, children: bool) -> Callable[[lldb.SBType, object], bool]:
    """Return the callback that tells LLDB whether a type is this family's. LLDB asks once for each type."""

    def recognizes(type: lldb.SBType, session: object) -> bool:
        match = registry.find(LldbType(type))
        if match is None or match.printer.family != family:
            return False
        return children == (match.printer.children and not match.through_pointer)

    return recognizes


def _display(native: lldb.SBValue, is_shown: bool) -> Display:
    try:
        value = wrap(native)
    except BadValue as error:
        return Display(marker(error))
    match = registry.find(value.type)
    return (render(match, value, is_shown) if match else None) or Display(raw_text(value))


def summary(native: lldb.SBValue, session: object) -> str:
    """Return a value's summary. LLDB calls this by name."""
    return _display(native, is_shown=True).summary


class SyntheticChildren:
    """LLDB's provider of a container's children."""

    def __init__(self, native: lldb.SBValue, session: object) -> None:
        self._native = native
        self._children: Children | None = None

    def update(self) -> bool:
        """Read the container again. False tells LLDB not to keep the children when the program moves on."""
        self._children = _display(self._native, is_shown=False).children
        return False

    def num_children(self, most: int = MOST_CHILDREN) -> int:
        """Return the number of children, up to `most`."""
        return min(self._children.size, most, MOST_CHILDREN) if self._children else 0

    def get_child_index(self, name: str) -> int:
        """Return the index of a child named like `[3]`, or -1."""
        index = name.strip("[]")
        return int(index) if index.isdigit() and self._children and not self._children.key else -1

    def get_child_at_index(self, index: int) -> lldb.SBValue | None:
        """Return a child, or None if it cannot be read."""
        if self._children is None or not 0 <= index < self._children.size:
            return None
        try:
            child, name = self._children.at(index), child_name(self._children, index)
            assert isinstance(child, LldbValue) and isinstance(child.type, LldbType)
            if child.address is None:
                return self._native.CreateValueFromData(name, child.native.GetData(), child.native.GetType())
            return self._native.CreateValueFromAddress(name, child.address, child.type.declared)
        except Exception:  # LLDB has no place for a message here, and would print a traceback.
            return None
