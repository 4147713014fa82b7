"""LLDB's threads and frames behind the commands' interface."""

from __future__ import annotations

from contextlib import nullcontext
from typing import ContextManager, Iterator

import lldb

from triage_printers.commands.session import ARGUMENT_REGISTERS, MANGLED, Frame, Session, Stop, Thread
from triage_printers.errors import BadValue, CommandError
from triage_printers.faults import fault_address, fault_address_in_core
from triage_printers.lldb_bridge.dumps import output
from triage_printers.lldb_bridge.values import LldbProgram, wrap
from triage_printers.memory import Memory
from triage_printers.rendering import marker
from triage_printers.values import Value

UNNAMED = "___lldb_unnamed_symbol"


class LldbSession(Session):
    """The session of the context in which LLDB runs a command."""

    def __init__(self, context: lldb.SBExecutionContext) -> None:
        self._context, self._target = context, context.GetTarget()
        self.program = LldbProgram.of(self._target)

    def version(self) -> str:
        return str(lldb.SBDebugger.GetVersionString()).partition("\n")[0]

    def evaluate(self, expression: str) -> Value:
        frame = self._context.GetFrame()
        # A path of variables needs no compiler, so it also works on incomplete types and core files.
        value = frame.GetValueForVariablePath(expression) if expression.isidentifier() else lldb.SBValue()
        if expression.startswith("$"):
            value = frame.FindRegister(expression[1:])
        if not value.IsValid():
            value = (frame if frame.IsValid() else self._target).EvaluateExpression(expression)
        if not value.GetType().IsValid():
            raise CommandError((value.GetError().GetCString() or f"cannot evaluate {expression}").strip())
        return wrap(value)

    def selected_thread(self) -> Thread:
        thread = self._context.GetThread()
        if not thread.IsValid():
            raise CommandError("there is no stopped process or core file")
        return _thread(thread)

    def threads(self) -> list[Thread]:
        return [_thread(thread) for thread in self._context.GetProcess()]

    def frames(self, thread: Thread, limit: int) -> list[Frame]:
        frames: list[Frame] = []
        while len(frames) < limit:  # Asking for their number would unwind them all.
            frame = thread.handle.GetFrameAtIndex(len(frames))
            if not frame.IsValid():
                break
            frames.append(_frame(frame))
        return frames

    def stack_pointer(self, frame: Frame) -> int:
        pointer: int = frame.handle.GetSP()
        return 0 if pointer == lldb.LLDB_INVALID_ADDRESS else pointer

    def symbol_address(self, name: str) -> int | None:
        symbols = [each.GetSymbol() for each in self._target.FindSymbols(name)]
        addresses = (
            symbol.GetStartAddress().GetLoadAddress(self._target)
            for symbol in symbols
            if symbol.GetType() in (lldb.eSymbolTypeCode, lldb.eSymbolTypeData)
        )
        return next((address for address in addresses if address != lldb.LLDB_INVALID_ADDRESS), None)

    def variables(self, thread: Thread, frame: Frame) -> Iterator[tuple[str, str]]:
        arguments, locals, statics, only_in_scope = True, True, False, True
        variables = list(frame.handle.GetVariables(arguments, locals, statics, only_in_scope))
        names = [variable.GetName() for variable in variables]
        for name, variable in zip(names, variables):
            try:
                innermost = frame.handle.FindVariable(name) if names.count(name) > 1 else variable
                yield name or "", wrap(innermost).text()
            except BadValue as error:
                yield name or "", marker(error)

    def keeping_selection(self) -> ContextManager[None]:
        return nullcontext()

    def stop(self) -> Stop:
        thread = self.selected_thread().handle
        name = None
        if thread.GetStopReason() == lldb.eStopReasonSignal:
            name = thread.GetProcess().GetUnixSignals().GetSignalAsCString(thread.GetStopReasonDataAtIndex(0))
        return Stop(
            thread.GetStopDescription(1024) or "unknown", name, _fault_address(thread) if name else None
        )

    def argument(self, index: int) -> int:
        frame = self._context.GetFrame()
        if index >= len(ARGUMENT_REGISTERS):
            return Memory(self.program).word(frame.GetCFA() + 8 * (index - len(ARGUMENT_REGISTERS)))
        register = frame.FindRegister(ARGUMENT_REGISTERS[index])
        if not register.IsValid():
            raise BadValue("only the calls of x86-64 are known")
        return int(register.GetValueAsUnsigned())

    def symbol_starting_at(self, address: int) -> str | None:
        symbol = self._target.ResolveLoadAddress(address).GetSymbol()
        is_exact = symbol.IsValid() and symbol.GetStartAddress().GetLoadAddress(self._target) == address
        return str(symbol.GetName()) if is_exact and not symbol.GetName().startswith(UNNAMED) else None

    def demangle(self, symbol: str) -> str:
        command = f"language cplusplus demangle {symbol}"
        answer = output(self._target, command) if MANGLED.fullmatch(symbol) else ""
        return answer.partition(" ---> ")[2].strip() or symbol

    def process_id(self) -> int:
        return int(self._context.GetProcess().GetProcessID())

    def watch_hip_calls(self, enabled: bool) -> None:
        from triage_printers.lldb_bridge import catching

        if not self._target.IsValid():
            raise CommandError("there is no target yet; use `file PROGRAM` first")
        catching.stop(self._target)
        if enabled:
            catching.start(self._target, lambda frame: LldbSession(lldb.SBExecutionContext(frame)))


def _fault_address(thread: lldb.SBThread) -> int | None:
    record = thread.GetSiginfo()
    if record.GetError().Success():
        paths = (".si_signo", ".si_code", "._sifields._sigfault.si_addr")
        return fault_address(*(record.GetValueForExpressionPath(path).GetValueAsUnsigned() for path in paths))
    # LLDB 19 keeps a core file's record to itself. Before 19, it does not even name the file.
    process = thread.GetProcess()
    core = process.GetCoreFile().fullpath if hasattr(process, "GetCoreFile") else None
    return fault_address_in_core(core, thread.GetThreadID()) if core else None


def _thread(thread: lldb.SBThread) -> Thread:
    return Thread(thread.GetIndexID(), False, thread, thread.GetThreadID())


def _frame(frame: lldb.SBFrame) -> Frame:
    place, module = frame.GetLineEntry(), frame.GetModule()
    in_executable = module == frame.GetThread().GetProcess().GetTarget().GetModuleAtIndex(0)
    library = None if in_executable else module.GetFileSpec().fullpath
    name = frame.GetFunctionName() or "??"
    function = "??" if name.startswith(UNNAMED) else name
    file = place.GetFileSpec().fullpath if place.IsValid() else None
    return Frame(function, file, place.GetLine() or None, library, frame.GetPC(), frame)
