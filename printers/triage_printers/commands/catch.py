"""The debugger command `triage catch`.

The bridges set the breakpoints, and this module decides when to stop.
"""

from __future__ import annotations

import os
import re

from triage_printers.commands.session import Session
from triage_printers.commands.table import usage
from triage_printers.errors import CommandError
from triage_printers.families.hip.error_codes import describe_hip_error

RETURN_REGISTERS = ("rax", "x0", "r3")
# hipMalloc, but not hiprtcCompileProgram. LLDB is given this too, so it keeps to POSIX syntax.
API_FUNCTION = re.compile(r"^(hip[A-Z][A-Za-z0-9_]*|__hip(Push|Pop)CallConfiguration)$")
# hipGetErrorString returns a string.
OTHER_RESULT = re.compile(
    r"hip(?:ApiName|CreateChannelDesc|GetCmdName|GetError(?:Name|String)|GetStreamDeviceId|KernelNameRef\w*"
    r"|\w+ActivityCallback|RegisterTracerCallback)"
)
# hipErrorNotReady is how hipStreamQuery and hipEventQuery say "still running".
NOT_FAILURES = (0, 600)


def run(session: Session, argument: str) -> str:
    """Start or stop watching for HIP calls that fail."""
    if argument not in ("", "on", "off"):
        raise CommandError(usage("catch"))
    session.catch_hip_errors(argument != "off")
    return "No longer watching HIP calls." if argument == "off" else "Will stop when a HIP call fails."


def is_runtime(path: str) -> bool:
    """Return whether a library is the HIP runtime."""
    return os.path.basename(path).startswith("libamdhip64")


def returns_error(function: str) -> bool:
    """Return whether a function of the HIP runtime returns a hipError_t."""
    return bool(API_FUNCTION.match(function)) and not OTHER_RESULT.fullmatch(function)


class Calls:
    """The HIP calls that are under way.

    They are tracked because a jump may also reach a call's return address.
    """

    def __init__(self) -> None:
        self._functions: dict[tuple[int, int], str] = {}

    def enter(self, thread: int, return_address: int, function: str) -> None:
        """Record that a thread has called a HIP function."""
        self._functions[thread, return_address] = function

    def leave(self, thread: int, address: int, register: int) -> str | None:
        """Record that a thread has reached a return address, and return a message if its call failed."""
        function = self._functions.pop((thread, address), None)
        code = register & 0xFFFFFFFF
        if function is None or code in NOT_FAILURES:
            return None
        skipped = "; the <<<>>> launch is skipped" if function == "__hipPushCallConfiguration" else ""
        return f"triage: {function} returned {describe_hip_error(code)}{skipped}"
