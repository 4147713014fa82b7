"""`triage catch` in GDB: a breakpoint on each HIP function, and one wherever such a call returns to."""

from __future__ import annotations

import gdb

from triage_printers import elf
from triage_printers.commands.catch import RETURN_REGISTERS, WATCHER, api_name, is_runtime
from triage_printers.commands.session import Session
from triage_printers.gdb_bridge.printing import printable


class EntryBreakpoint(gdb.Breakpoint):
    """A hidden breakpoint at the start of a HIP function."""

    def __init__(self, function: str) -> None:
        super().__init__(f"-qualified {function}", internal=True)
        self.function = function

    def stop(self) -> bool:
        """Stop at a launch that is watched for, and set a breakpoint where the call will return to."""
        frame = gdb.newest_frame()
        caller = caller_of(frame)
        # The headers' C++ overloads share these names, and the runtime calls its own functions.
        if caller is None or not _in_runtime(frame) or _in_runtime(caller):
            return False
        call = gdb.selected_thread().global_num, caller.pc()
        reaction = WATCHER.enter(CATCHER.session, *call, self.function)
        if call in WATCHER.under_way and caller.pc() not in CATCHER.returns:
            CATCHER.returns[caller.pc()] = ReturnBreakpoint(f"*{caller.pc():#x}", internal=True)
        if reaction.message:
            gdb.write(f"\n{printable(reaction.message)}\n")
        return reaction.stops


class ReturnBreakpoint(gdb.Breakpoint):
    """A hidden breakpoint where a HIP call returns to."""

    def stop(self) -> bool:
        """Stop if the call has failed."""
        frame = gdb.newest_frame()
        known = {register.name for register in frame.architecture().registers("general")}
        result = int(frame.read_register(next(name for name in RETURN_REGISTERS if name in known)))
        failure = WATCHER.leave(gdb.selected_thread().global_num, frame.pc(), result)
        if failure:
            gdb.write(f"\n{failure}\n")
        return failure is not None


def caller_of(frame: gdb.Frame) -> gdb.Frame | None:
    """Return the frame that a function will return to."""
    caller = frame.older()
    while caller is not None and caller.type() == gdb.TAILCALL_FRAME:
        caller = caller.older()
    return caller


def _in_runtime(frame: gdb.Frame) -> bool:
    return is_runtime(gdb.solib_name(frame.pc()) or "")


class Catcher:
    """Owns the breakpoints of `triage catch`."""

    session: Session

    def __init__(self) -> None:
        self.entries: dict[str, EntryBreakpoint] = {}
        self.returns: dict[int, ReturnBreakpoint] = {}
        self._started = False

    def start(self, session: Session) -> None:
        """Watch the HIP runtime, now or when it is loaded."""
        self.session = session
        if not self._started:
            self._started = True
            gdb.events.new_objfile.connect(self._on_new_objfile)
            gdb.events.exited.connect(self._forget_returns)
            for objfile in gdb.objfiles():
                self._watch(objfile)

    def stop(self) -> None:
        """Delete all the breakpoints."""
        if self._started:
            self._started = False
            gdb.events.new_objfile.disconnect(self._on_new_objfile)
            gdb.events.exited.disconnect(self._forget_returns)
            self._forget_returns()
            while self.entries:
                self.entries.popitem()[1].delete()

    def _on_new_objfile(self, event: gdb.NewObjFileEvent) -> None:
        self._watch(event.new_objfile)

    def _watch(self, objfile: gdb.Objfile) -> None:
        path = objfile.filename or ""
        if objfile.owner is not None or not is_runtime(path):
            return
        try:
            with elf.opened(path) as library:  # GDB's Python lists no functions without debug information.
                functions = [each.name for each in library.symbols(elf.SHT_DYNSYM) if each.is_function]
        except (OSError, elf.BadElf) as error:
            gdb.write(f"triage catch: cannot watch the HIP runtime: {error}\n", gdb.STDERR)
            return
        for function in filter(WATCHER.watches, map(api_name, functions)):
            if function not in self.entries:
                self.entries[function] = EntryBreakpoint(function)

    def _forget_returns(self, event: object = None) -> None:
        """Delete the return breakpoints, since the next process may have other code at their addresses."""
        WATCHER.under_way.clear()
        while self.returns:
            self.returns.popitem()[1].delete()


CATCHER = Catcher()
