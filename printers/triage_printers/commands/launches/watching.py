"""Learns each kernel's name as the program registers or looks it up, and describes its launches."""

from __future__ import annotations

import os
from functools import lru_cache
from typing import Callable, NamedTuple, Pattern

from triage_printers import elf
from triage_printers.commands.launches.arguments import argument_lines
from triage_printers.commands.launches.calls import LAUNCH_CALLS, Launch
from triage_printers.commands.launches.metadata import Module
from triage_printers.commands.session import Session
from triage_printers.display import escaped
from triage_printers.errors import BadValue
from triage_printers.memory import Memory

# Each of these writes a handle through its first argument.
MODULE_CALLS = ("hipModuleLoad", "hipModuleLoadData", "hipModuleLoadDataEx", "hipModuleGetFunction")
# A program calls the first of these for each source file as it starts, and then the second for each kernel.
REGISTER_FAT_BINARY, REGISTER_FUNCTION = "__hipRegisterFatBinary", "__hipRegisterFunction"
WATCHED = frozenset((*LAUNCH_CALLS, *MODULE_CALLS, REGISTER_FAT_BINARY, REGISTER_FUNCTION))
FAT_BINARY_IN_WRAPPER = 8
LONGEST_SYMBOL = 1 << 16


class Kernel(NamedTuple):
    """A kernel's symbol, and how to get the metadata of its module."""

    symbol: str
    module: Callable[[], Module | None]


class Reaction(NamedTuple):
    """What to do about a call: print something, stop, or run `on_success` when it has returned."""

    message: str = ""
    stops: bool = False
    on_success: Callable[[], None] | None = None


class Launches:
    """The state of `triage catch launch`. Only kernels whose names `pattern` finds are stopped at."""

    def __init__(self) -> None:
        self.pattern: Pattern[str] | None = None  # None while no launch is watched
        self._process = 0
        self._registered: dict[int, Kernel] = {}
        self._looked_up: dict[int, Kernel] = {}
        self._modules: dict[int, Module | None] = {}
        self._fat_binary: Callable[[], Module | None] = lambda: None
        self._demangled: dict[str, str] = {}
        self._has_warned = False

    def watch(self, pattern: Pattern[str] | None) -> None:
        """Change the pattern, or with None end the watch.

        The runtime may reuse a module's handles unseen, but a registered kernel keeps its address.
        """
        self.pattern, self._has_warned = pattern, False
        if pattern is None:
            self._looked_up, self._modules = {}, {}

    def enter(self, session: Session, function: str) -> Reaction:
        """React to a call of one of the watched functions, in the selected frame."""
        if self._process != session.process_id():
            self._process = session.process_id()
            self._registered, self._looked_up, self._modules = {}, {}, {}
        try:
            if function in LAUNCH_CALLS:
                return self._launch(session, function)
            if function in MODULE_CALLS:
                return Reaction(on_success=self._module_call(session, function))
            self._register(session, function)
        except BadValue as error:
            if function in LAUNCH_CALLS:
                return Reaction(f"triage: {function} has arguments that cannot be read: <{error}>", True)
        return Reaction()

    def _register(self, session: Session, function: str) -> None:
        if function == REGISTER_FAT_BINARY:
            start = Memory(session.program).word(session.argument(0) + FAT_BINARY_IN_WRAPPER)
            read = elf.shifted(session.program.read, start)
            self._fat_binary = lru_cache(maxsize=None)(lambda: Module(read))
        else:
            symbol = _string(session, session.argument(3))
            self._registered[session.argument(1)] = Kernel(symbol, self._fat_binary)

    def _module_call(self, session: Session, function: str) -> Callable[[], None]:
        """Read the call's inputs, and return the function that records them under the handle it makes."""
        memory, result, source = Memory(session.program), session.argument(0), session.argument(1)
        if function == "hipModuleGetFunction":
            owner = self._modules.get(source)
            kernel = Kernel(_string(session, session.argument(2)), lambda: owner)
            return lambda: self._looked_up.update({memory.word(result): kernel})
        if function == "hipModuleLoad":
            module = _module_in_file(_string(session, source))
        else:
            module = Module(elf.shifted(session.program.read, source))
        return lambda: self._modules.update({memory.word(result): module})

    def _launch(self, session: Session, function: str) -> Reaction:
        launch = LAUNCH_CALLS[function](session.argument, Memory(session.program))
        kernel = self._looked_up.get(launch.kernel) or self._registered.get(launch.kernel)
        name = self._name(session, kernel.symbol) if kernel else _host_symbol(session, launch.kernel)
        assert self.pattern
        if name is None and self.pattern.pattern:
            has_warned, self._has_warned = self._has_warned, True
            return Reaction("" if has_warned else f"triage: passing over launches of {_unknown(launch)}")
        if name is not None and not any(map(self.pattern.search, [name, kernel.symbol if kernel else name])):
            return Reaction()
        return Reaction(_description(session, function, launch, name, kernel), True)

    def _name(self, session: Session, symbol: str) -> str:
        if symbol not in self._demangled:
            self._demangled[symbol] = session.demangle(symbol)
        return self._demangled[symbol]


def _host_symbol(session: Session, address: int) -> str | None:
    """Name a kernel that was registered before the watch began. Old compilers pass its stub's address."""
    name = session.symbol_starting_at(address)
    return name and name.replace("__device_stub__", "")


def _unknown(launch: Launch) -> str:
    return f"an unnamed kernel ({launch.kernel:#x}); to get its name, catch launches before it is loaded"


def _description(
    session: Session, function: str, launch: Launch, name: str | None, kernel: Kernel | None
) -> str:
    module = kernel.module() if kernel else None
    metadata = module.kernel(kernel.symbol) if kernel and module else None
    static = f" + {metadata.static_lds} static" if metadata and metadata.static_lds is not None else ""
    lines = [
        f"triage: {function} launches {escaped(name.encode()) if name else _unknown(launch)}",
        f"grid {launch.grid}, block {launch.block}, LDS {launch.dynamic_lds} bytes dynamic{static},"
        f" stream {launch.stream:#x}",
        *argument_lines(launch, name or "", metadata.slots if metadata else None, Memory(session.program)),
    ]
    return "\n  ".join(lines)


def _string(session: Session, address: int) -> str:
    """Read a C string whole. A template's symbol is longer than what the printers show of a string."""
    return Memory(session.program).c_bytes(address, LONGEST_SYMBOL).decode(errors="replace")


def _module_in_file(path: str) -> Module | None:
    try:
        with open(path, "rb") as file:
            return Module(lambda offset, size: os.pread(file.fileno(), size, offset))
    except OSError:
        return None
