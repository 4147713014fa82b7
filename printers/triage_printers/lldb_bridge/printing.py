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
    """LLDB asks once for each type, and keeps the answer."""

    def recognizes(type: lldb.SBType, session: object) -> bool:
        match = registry.find(LldbType(type))
        if match is None or match.printer.family != family:
            return False
        return children == (match.printer.children and not match.through_pointer)

    return recognizes


def _display(native: lldb.SBValue, is_seen: bool) -> Display:
    try:
        value = wrap(native)
    except BadValue as error:
        return Display(marker(error))
    match = registry.find(value.type)
    return (render(match, value, is_seen) if match else None) or Display(raw_text(value))


def summary(native: lldb.SBValue, session: object) -> str:
    return _display(native, is_seen=True).summary


class SyntheticChildren:
    def __init__(self, native: lldb.SBValue, session: object) -> None:
        self._native = native
        self._children: Children | None = None

    def update(self) -> bool:
        self._children = _display(self._native, is_seen=False).children
        return False

    def num_children(self, most: int = MOST_CHILDREN) -> int:
        return min(self._children.size, most, MOST_CHILDREN) if self._children else 0

    def get_child_index(self, name: str) -> int:
        index = name.strip("[]")
        return int(index) if index.isdigit() and self._children and not self._children.key else -1

    def get_child_at_index(self, index: int) -> lldb.SBValue | None:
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
