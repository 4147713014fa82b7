"""What a command sees of the debugger. Each debugger's bridge fills in the abstract methods."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from typing import Any, ContextManager, Iterator, NamedTuple

from triage_printers.cpython.frames import PythonFrame
from triage_printers.values import Program, Value

# On x86-64, which is the host that ROCm runs on. Further arguments are on the stack.
ARGUMENT_REGISTERS = ("rdi", "rsi", "rdx", "rcx", "r8", "r9")
# _Z5saxpyfPKfPfi. Nothing else from the program's memory may become part of a debugger's command.
MANGLED = re.compile(r"_Z[\w.$]+", re.ASCII)


class Thread(NamedTuple):
    """A thread or a GPU wave.

    `number` is the debugger's, as in `thread 3`, and `handle` is the bridge's own. `system_id` is Linux's.
    """

    number: int
    is_wave: bool
    handle: Any
    system_id: int = 0


class Frame(NamedTuple):
    """A native stack frame. `library` is None in the executable, and `handle` is the bridge's own.

    `python` has the Python frames that it is running, innermost first. `is_interpreter` marks CPython's glue.
    """

    function: str
    file: str | None
    line: int | None
    library: str | None
    pc: int
    handle: Any
    python: tuple[PythonFrame, ...] = ()
    is_interpreter: bool = False


class Stop(NamedTuple):
    """Why the program stopped, the name of the signal if it was one, and the address if that was a fault."""

    reason: str
    signal: str | None
    address: int | None = None


class Session(ABC):
    """The debugger's state while a command runs."""

    program: Program  # the process or core file

    @abstractmethod
    def version(self) -> str:
        """Return the debugger's name and version."""

    @abstractmethod
    def evaluate(self, expression: str) -> Value:
        """Evaluate an expression in the selected frame."""

    @abstractmethod
    def selected_thread(self) -> Thread:
        """Return the selected thread, or raise CommandError if there is no process."""

    @abstractmethod
    def threads(self) -> list[Thread]:
        """Return all threads and waves of the process."""

    @abstractmethod
    def frames(self, thread: Thread, limit: int) -> list[Frame]:
        """Return at most `limit` frames, innermost first. This may select the thread."""

    @abstractmethod
    def stack_pointer(self, frame: Frame) -> int:
        """Return the stack pointer in one of the frames that `frames` has just returned, or 0."""

    @abstractmethod
    def symbol_address(self, name: str) -> int | None:
        """Return the address of a C function or variable, which needs no debug information."""

    @abstractmethod
    def variables(self, thread: Thread, frame: Frame) -> Iterator[tuple[str, str]]:
        """Yield the names and texts of a frame's arguments and locals, innermost scope first.

        This may select the frame.
        """

    @abstractmethod
    def keeping_selection(self) -> ContextManager[None]:
        """Return a context that puts the user's selected thread and frame back at its end."""

    @abstractmethod
    def stop(self) -> Stop:
        """Return why the program stopped."""

    @abstractmethod
    def watch_hip_calls(self, enabled: bool) -> None:
        """Set or remove the breakpoints of `triage catch`."""

    @abstractmethod
    def argument(self, index: int) -> int:
        """Return one of the 64-bit words that the function which has just been entered was given."""

    @abstractmethod
    def symbol_starting_at(self, address: int) -> str | None:
        """Return the demangled symbol that starts exactly at an address."""

    @abstractmethod
    def demangle(self, symbol: str) -> str:
        """Return the C++ name of a symbol, or else the symbol."""

    @abstractmethod
    def process_id(self) -> int:
        """Return the id of the running process."""

    def text_sections(self) -> list[tuple[str, int]]:
        """Return the path of each loaded file that may be GPU code, and the address of its `.text`.

        LLDB 19 cannot load such a file.
        """
        return []

    def gpu_table(self, name: str) -> list[str] | None:
        """Return the lines of rocgdb's `info agents`, `queues` or `dispatches`, or None without rocgdb."""
        return None
