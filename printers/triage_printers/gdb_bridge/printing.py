"""The printers in the shape of GDB's pretty-printing protocol."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Iterator

import gdb
import gdb.printing

from triage_printers import registry
from triage_printers.display import Children, Display
from triage_printers.errors import BadValue
from triage_printers.gdb_bridge.values import GdbType, GdbValue
from triage_printers.rendering import child_name, marker, render
from triage_printers.values import Value

# Only GDB/MI and `set print elements unlimited` ask for every element at once.
MOST_CHILDREN = 100_000
# gdb --interpreter=mi2, gdb -i mi
IDE_ARGUMENT = re.compile(rb"\0--?i(?:nterp\w*)?[=\0](?:mi\d?|dap)\0")


@lru_cache(maxsize=None)
def under_ide() -> bool:
    """Return whether GDB was started with an IDE's interpreter, MI or DAP."""
    try:
        with open("/proc/self/cmdline", "rb") as arguments:
            return bool(IDE_ARGUMENT.search(arguments.read()))
    except OSError:
        return False


def printable(text: str) -> str:
    """Escape the characters that GDB's charset lacks, on which it would raise.

    Under LANG=C that is all but ASCII.
    """
    if text.isascii() or (hasattr(gdb, "host_charset") and gdb.host_charset() == "UTF-8"):
        return text
    return text.encode("ascii", "backslashreplace").decode()


def native(value: Value) -> gdb.Value:
    """Return the gdb.Value inside one of our values."""
    assert isinstance(value, GdbValue)
    return value.native


class Summary:
    """A GDB printer for a value with just a summary.

    It has no `children`, since GDB/MI would then hide the text.
    """

    def __init__(self, text: str) -> None:
        self._text = text

    def to_string(self) -> str:
        """Return the summary."""
        return printable(self._text)


class Container(Summary):
    """A GDB printer for an array or a map."""

    def __init__(self, text: str, children: Children) -> None:
        super().__init__(text)
        self._children = children

    def display_hint(self) -> str | None:
        """Tell GDB to leave out the children's names, unless they are a map's keys."""
        return None if self._children.key else "array"

    def children(self) -> Iterator[tuple[str, gdb.Value | str]]:
        """Yield each child's name and value, and a marker if one cannot be read."""
        try:
            for index in range(min(self._children.size, MOST_CHILDREN)):
                yield printable(child_name(self._children, index)), native(self._children.at(index))
        except Exception as error:
            yield "...", printable(marker(error))


class Expandable(Summary):
    """A GDB printer for a smart pointer, which an IDE can expand."""

    def __init__(self, text: str, target: Value) -> None:
        super().__init__(text)
        self._target = target

    def children(self) -> Iterator[tuple[str, gdb.Value]]:
        """Yield the raw pointer."""
        yield "get()", native(self._target)


def adapt(display: Display) -> Summary:
    """Return the GDB printer that shows a Display."""
    if display.children and display.children.size:
        return Container(display.summary, display.children)
    if display.opens_to and under_ide():
        return Expandable(display.summary, display.opens_to)
    return Summary(display.summary)


SWITCHES = {family: gdb.printing.SubPrettyPrinter(family) for family in registry.FAMILY_NAMES}


class Lookup(gdb.printing.PrettyPrinter):
    """The entry that `info pretty-printer` lists. Every Lookup shares the families' switches."""

    def __init__(self, families: tuple[str, ...]) -> None:
        super().__init__("triage", [SWITCHES[family] for family in families])
        self._families = families

    def __call__(self, value: gdb.Value) -> Summary | None:
        match = registry.find(GdbType(value.type))
        family = match.printer.family if match else ""
        if not match or family not in self._families or not (SWITCHES[family].enabled and GLOBAL.enabled):
            return None
        try:
            display = render(match, GdbValue(value))
        except BadValue as error:
            display = Display(marker(error))
        return adapt(display) if display else None


GLOBAL = Lookup(registry.FAMILY_NAMES)
# GDB asks each objfile's printers first, so libstdc++'s would win over a global one.
AHEAD_OF_LIBSTDCXX = Lookup(("std",))
