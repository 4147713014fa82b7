"""GDB's threads and frames behind the commands' interface."""

from __future__ import annotations

import re
import signal
from contextlib import contextmanager
from typing import Iterator

import gdb

from triage_printers.commands.session import ARGUMENT_REGISTERS, MANGLED, Frame, Session, Stop, Thread
from triage_printers.errors import BadValue, CommandError
from triage_printers.faults import fault_address
from triage_printers.gdb_bridge.values import PROGRAM, GdbValue, raising_bad_value
from triage_printers.memory import Memory
from triage_printers.rendering import marker, text_of
from triage_printers.values import Value

# It stopped with signal SIGSEGV, Segmentation fault.
STOP_REASON = re.compile(r"^It stopped (.+?)\.?$", re.MULTILINE)
# Symbol "_PyRuntime" is static storage at address 0xa5b740.    Symbol "Py_Version" is at 0x8cc3e8 in a file
SYMBOL_ADDRESS = re.compile(r" at (?:address )?(0x[0-9a-f]+)")
# "	0x00007ffff7fcb060 - 0x00007ffff7fefd51 is .text in /lib64/ld-linux-x86-64.so.2"
TEXT_SECTION = re.compile(r"^\s*(0x[0-9a-f]+) - 0x[0-9a-f]+ is \.text(?: in (.+))?$", re.MULTILINE)
# GDB 13 cannot demangle these types of kernels. It is given an unused old type's code for each, and that
# type's name is then replaced.
NEW_TYPES = {
    "DF16_": ("Dh", "half", "_Float16"),
    "DF16b": ("De", "decimal128", "__bf16"),
    "DB8_": ("Df", "decimal32", "_BitInt(8)"),
    "DU8_": ("Dd", "decimal64", "unsigned _BitInt(8)"),
}
SIGNAL_NAME = re.compile(r"\bSIG[A-Z0-9]+")


class GdbSession(Session):
    """The session of GDB's selected inferior."""

    program = PROGRAM

    def version(self) -> str:
        return gdb.execute("show version", to_string=True).partition("\n")[0]

    def evaluate(self, expression: str) -> Value:
        return GdbValue(gdb.parse_and_eval(expression))

    def selected_thread(self) -> Thread:
        thread = gdb.selected_thread()
        if thread is None:
            raise CommandError("there is no process or core file")
        return _thread(thread)

    def threads(self) -> list[Thread]:
        return sorted(map(_thread, gdb.selected_inferior().threads()), key=lambda thread: thread.number)

    def frames(self, thread: Thread, limit: int) -> list[Frame]:
        frames: list[Frame] = []
        try:
            thread.handle.switch()
            frame: gdb.Frame | None = gdb.newest_frame()
            while frame is not None and len(frames) < limit:
                frames.append(_frame(frame))
                frame = frame.older()
        except gdb.error:  # A running thread has no frames, and a smashed stack ends early.
            pass
        return frames

    def stack_pointer(self, frame: Frame) -> int:
        try:
            return int(frame.handle.read_register("sp"))
        except (gdb.error, ValueError):
            return 0

    def symbol_address(self, name: str) -> int | None:
        found = SYMBOL_ADDRESS.search(_output(f"info address {name}") or "")
        return int(found.group(1), 16) if found else None

    def variables(self, thread: Thread, frame: Frame) -> Iterator[tuple[str, str]]:
        thread.handle.switch()
        try:
            frame.handle.select()
            block = frame.handle.block()
        except (RuntimeError, gdb.error):
            return
        while block is not None:
            for symbol in block:
                if symbol.is_variable or symbol.is_argument:
                    yield symbol.name, _variable_text(symbol, frame.handle)
            block = None if block.function else block.superblock

    @contextmanager
    def keeping_selection(self) -> Iterator[None]:
        thread = self.selected_thread().handle
        frame = None if thread.is_running() else gdb.selected_frame()
        try:
            yield
        finally:
            thread.switch()
            if frame is not None and frame.is_valid():
                frame.select()

    def stop(self) -> Stop:
        stopped = STOP_REASON.search(_output("info program") or "")
        if stopped:
            name = SIGNAL_NAME.search(stopped.group(1))
            return Stop(f"stopped {stopped.group(1)}", name and name.group(), name and self._fault_address())
        try:  # A core file only has the kernel's record.
            number = signal.Signals(int(gdb.parse_and_eval("$_siginfo.si_signo")))
        except (gdb.error, ValueError):
            return Stop("unknown", None)
        return Stop(
            f"stopped with signal {number.name}, {signal.strsignal(number)}",
            number.name,
            self._fault_address(),
        )

    def _fault_address(self) -> int | None:
        if self.selected_thread().is_wave:  # The kernel keeps such a record only for a thread of the host.
            return None
        try:
            record = gdb.parse_and_eval("$_siginfo")
            address = record["_sifields"]["_sigfault"]["si_addr"]
            return fault_address(int(record["si_signo"]), int(record["si_code"]), int(address))
        except gdb.error:
            return None

    def gpu_table(self, name: str) -> list[str] | None:
        output = _output(f"info {name}")
        return None if output is None else output.splitlines()

    def argument(self, index: int) -> int:
        from triage_printers.gdb_bridge.catching import caller_of

        frame = gdb.newest_frame()
        try:
            if index < len(ARGUMENT_REGISTERS):
                return int(frame.read_register(ARGUMENT_REGISTERS[index])) % (1 << 64)
            stack = int((caller_of(frame) or frame).read_register("sp"))
        except (gdb.error, ValueError):
            raise BadValue("only the calls of x86-64 are known") from None
        return Memory(PROGRAM).word(stack + 8 * (index - len(ARGUMENT_REGISTERS)))

    def symbol_starting_at(self, address: int) -> str | None:
        name = PROGRAM.symbol_at(address)
        is_exact = (_output(f"info symbol {address:#x}") or "").startswith(f"{name} in section")
        return self.demangle(name) if name and is_exact else None

    def demangle(self, symbol: str) -> str:
        if not MANGLED.fullmatch(symbol):
            return symbol
        name = _output(f"demangle -l c++ {symbol}")
        if name is None:
            old = symbol
            for code, (stand_in, _, _) in NEW_TYPES.items():
                old = old.replace(code, stand_in)
            name = _output(f"demangle -l c++ {old}") or symbol
            for _, shown, meant in NEW_TYPES.values():
                name = re.sub(rf"(?<![\w:]){shown}\b", meant, name)
        return name.strip()

    def text_sections(self) -> list[tuple[str, int]]:
        executable = gdb.selected_inferior().progspace.filename or ""
        sections = TEXT_SECTION.findall(_output("info files") or "")
        return [(path or executable, int(address, 16)) for address, path in sections]

    def process_id(self) -> int:
        return gdb.selected_inferior().pid

    def watch_hip_calls(self, enabled: bool) -> None:
        from triage_printers.gdb_bridge.catching import CATCHER

        if enabled:
            CATCHER.start(self)
        else:
            CATCHER.stop()


def _output(command: str) -> str | None:
    try:
        return gdb.execute(command, to_string=True)
    except gdb.error:
        return None


def _thread(thread: gdb.InferiorThread) -> Thread:
    # rocgdb gives a wave the LWP 1, which otherwise only the init process has.
    process, lwp, _ = thread.ptid
    return Thread(thread.num, lwp == 1 and process != 1, thread, lwp)


def _frame(frame: gdb.Frame) -> Frame:
    place = frame.find_sal()
    library = gdb.solib_name(frame.pc())
    unnamed = "<signal handler called>" if frame.type() == gdb.SIGTRAMP_FRAME else "??"
    file = place.symtab.filename if place.symtab else None
    return Frame(frame.name() or unnamed, file, place.line or None, library, frame.pc(), frame)


def _variable_text(symbol: gdb.Symbol, frame: gdb.Frame) -> str:
    try:
        return text_of(GdbValue(raising_bad_value(symbol.value)(frame)))
    except BadValue as error:
        return marker(error)
