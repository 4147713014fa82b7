"""Registers the printers and the commands with GDB."""

from __future__ import annotations

from contextlib import contextmanager
from functools import lru_cache
from typing import Iterator

import gdb

from triage_printers.commands.table import COMMANDS, help_text, run
from triage_printers.errors import CommandError
from triage_printers.gdb_bridge.printing import AHEAD_OF_LIBSTDCXX, GLOBAL, printable
from triage_printers.gdb_bridge.values import PROGRAM


class Prefix(gdb.Command):
    """Commands for debugging GPU programs and their compilers."""

    def __init__(self) -> None:
        super().__init__("triage", gdb.COMMAND_USER, gdb.COMPLETE_NONE, prefix=True)

    def invoke(self, argument: str, from_tty: bool) -> None:
        """List the commands, or say that there is none by the given name."""
        if argument:
            raise gdb.GdbError(f"triage: no command {argument.split()[0]}; try {', '.join(COMMANDS)}")
        gdb.execute("help triage")


class Subcommand(gdb.Command):
    """One of the `triage` commands. GDB takes its help text from the instance's `__doc__`."""

    def __init__(self, name: str) -> None:
        self.__doc__ = help_text(name)
        self._name = name
        completion = gdb.COMPLETE_FILENAME if name in ("snapshot", "save") else gdb.COMPLETE_EXPRESSION
        super().__init__(f"triage {name}", gdb.COMMAND_USER, completion)

    def invoke(self, argument: str, from_tty: bool) -> None:
        """Run the command and print its output."""
        from triage_printers.gdb_bridge.session import GdbSession

        self.dont_repeat()
        try:
            with _reading_utf8():
                output = run(self._name, GdbSession(), argument)
        except (CommandError, gdb.error, UnicodeError) as error:
            raise gdb.GdbError(printable(f"triage {self._name}: {error}")) from None
        gdb.write(printable(output) + "\n")


@contextmanager
def _reading_utf8() -> Iterator[None]:
    """Use UTF-8 for a while. Under LANG=C, GDB cannot even hand Python a path with an accent."""
    chosen = gdb.parameter("host-charset")
    if chosen == "auto":
        gdb.execute("set host-charset UTF-8")
    try:
        yield
    finally:
        gdb.execute(f"set host-charset {chosen}")


def _on_objfiles_changed(event: object = None) -> None:
    PROGRAM.facts.clear()
    for executable in gdb.objfiles()[:1]:
        if AHEAD_OF_LIBSTDCXX not in executable.pretty_printers:
            executable.pretty_printers.insert(0, AHEAD_OF_LIBSTDCXX)


@lru_cache(maxsize=None)
def install() -> None:
    """Register the printers and the commands once, however often the init file is sourced."""
    gdb.pretty_printers.insert(0, GLOBAL)
    gdb.events.new_objfile.connect(_on_objfiles_changed)
    _on_objfiles_changed()
    Prefix()
    for name in COMMANDS:
        Subcommand(name)
