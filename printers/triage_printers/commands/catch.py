"""The debugger command `triage catch`.

The bridges set the breakpoints, and this module decides when to stop.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import Callable

from triage_printers.commands.launches.watching import WATCHED, Launches, Reaction
from triage_printers.commands.session import Session
from triage_printers.commands.table import usage
from triage_printers.errors import BadValue, CommandError
from triage_printers.families.hip.error_codes import describe_hip_error

RETURN_REGISTERS = ("rax", "x0", "r3")
# hipMalloc and the calls behind <<<>>>, but not hiprtcCompileProgram
API_FUNCTION = re.compile(r"hip[A-Z]\w*|__hip(?:Push|Pop)CallConfiguration")
# hipGetErrorString returns a string.
OTHER_RESULT = re.compile(
    r"hip(?:ApiName|CreateChannelDesc|GetCmdName|GetError(?:Name|String)|GetStreamDeviceId|KernelNameRef\w*"
    r"|\w+ActivityCallback|RegisterTracerCallback)"
)
# Some releases give two launch calls C++ names: _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_t...
CPP_LAUNCH_CALL = re.compile(r"(?:_Z24)?(hip(?:Ext|Hcc)ModuleLaunchKernel)[P(]")
# hipErrorNotReady is how hipStreamQuery and hipEventQuery say "still running".
NOT_FAILURES = (0, 600)


def run(session: Session, argument: str) -> str:
    """Start or stop watching for HIP calls that fail, or for launches."""
    word, _, rest = argument.partition(" ")
    errors, pattern = WATCHER.errors, WATCHER.launches.pattern
    if word == "launch" and rest.strip() == "off":
        pattern, answer = None, "No longer watching launches."
    elif word == "launch":
        pattern = _pattern(rest.strip())
        which = f"a kernel that matches {pattern.pattern}" if pattern.pattern else "any kernel"
        answer = f"Will stop at each launch of {which}."
    elif argument == "off":
        errors, pattern, answer = False, None, "No longer watching HIP calls."
    elif argument in ("", "on"):
        errors, answer = True, "Will stop when a HIP call fails."
    else:
        raise CommandError(usage("catch"))
    session.watch_hip_calls(False)
    WATCHER.errors = errors
    WATCHER.launches.watch(pattern)
    if errors or pattern:
        session.watch_hip_calls(True)
    return answer


def _pattern(text: str) -> re.Pattern[str]:
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    try:
        return re.compile(text[1:-1] if is_quoted else text)
    except re.error as error:
        raise CommandError(f"{text} is not a regular expression: {error}") from None


def is_runtime(path: str) -> bool:
    """Return whether a library is the HIP runtime."""
    return os.path.basename(path).startswith("libamdhip64")


def api_name(symbol: str) -> str:
    """Return the name by which a program calls one of the runtime's symbols, which may be demangled."""
    match = CPP_LAUNCH_CALL.match(symbol)
    return match.group(1) if match else symbol


def returns_error(function: str) -> bool:
    """Return whether a function of the HIP runtime returns a hipError_t."""
    return bool(API_FUNCTION.fullmatch(function)) and not OTHER_RESULT.fullmatch(function)


class Watcher:
    """Says which HIP calls to watch, and what to do as each starts and returns.

    The calls that are under way are tracked, because a jump may also reach a call's return address.
    """

    def __init__(self) -> None:
        self.errors = False
        self.launches = Launches()
        self.under_way: dict[tuple[int, int], tuple[str, Callable[[], None] | None]] = {}

    def watches(self, function: str) -> bool:
        """Return whether a function of the runtime needs a breakpoint."""
        return (self.errors and returns_error(function)) or self._is_for_launches(function)

    def _is_for_launches(self, function: str) -> bool:
        return self.launches.pattern is not None and function in WATCHED

    def enter(self, session: Session, thread: int, return_address: int, function: str) -> Reaction:
        """React to a call. If it is then `under_way`, its return address needs a breakpoint."""
        reaction = self.launches.enter(session, function) if self._is_for_launches(function) else Reaction()
        if reaction.on_success or (self.errors and returns_error(function)):
            self.under_way[thread, return_address] = function, reaction.on_success
        return reaction

    def leave(self, thread: int, address: int, register: int) -> str | None:
        """Record that a thread has reached a return address, and return a message if it is to stop."""
        function, on_success = self.under_way.pop((thread, address), (None, None))
        code = register & 0xFFFFFFFF
        if on_success and not code:
            with suppress(BadValue):
                on_success()
        if function is None or code in NOT_FAILURES or not self.errors:
            return None
        skipped = "; the <<<>>> launch is skipped" if function == "__hipPushCallConfiguration" else ""
        return f"triage: {function} returned {describe_hip_error(code)}{skipped}"


WATCHER = Watcher()
