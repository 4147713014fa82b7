"""What a command sees of the debugger. Each debugger's bridge fills in the abstract methods."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ContextManager, Iterator, NamedTuple

from triage_printers.values import Program, Value


class Thread(NamedTuple):
    """`number` is the debugger's, as in `thread 3`. `handle` is the bridge's own."""

    number: int
    is_wave: bool
    handle: Any


class Frame(NamedTuple):
    function: str
    file: str | None
    line: int | None
    library: str | None
    pc: int
    handle: Any


class Stop(NamedTuple):
    reason: str
    signal: str | None


class Session(ABC):
    @property
    @abstractmethod
    def program(self) -> Program: ...

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def evaluate(self, expression: str) -> Value: ...

    @abstractmethod
    def selected_thread(self) -> Thread:
        """Raises CommandError if there is no process."""

    @abstractmethod
    def threads(self) -> list[Thread]: ...

    @abstractmethod
    def frames(self, thread: Thread, limit: int) -> list[Frame]:
        """Innermost first. May select the thread."""

    @abstractmethod
    def variables(self, thread: Thread, frame: Frame) -> Iterator[tuple[str, str]]:
        """The names and printed values of arguments and locals, innermost scope first. May select them."""

    @abstractmethod
    def keeping_selection(self) -> ContextManager[None]:
        """Puts the user's thread and frame back afterwards."""

    @abstractmethod
    def stop(self) -> Stop: ...

    @abstractmethod
    def catch_hip_errors(self, enabled: bool) -> None: ...

    def gpu_table(self, name: str) -> list[str] | None:
        """The lines of ROCgdb's `info agents`, `queues` or `dispatches`; None in other debuggers."""
        return None
