"""Watches a command and its children, and saves a small core file of any process that crashes.

A debugger reads that file after the command has ended. Running the command under the debugger itself would
change its signals and exit status, and LLDB cannot follow both a script and its children.
"""

from typing import NamedTuple

CRASH_SIGNALS = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGFPE", "SIGILL", "SIGSYS", "SIGTRAP")


class Outcome(NamedTuple):
    """What the supervisor saw of the command and its children."""

    status: int | None = None  # the command's exit status; negative for a signal
    start_error: str | None = None
    crashes: int = 0
    core: str | None = None  # of the last process that crashed
    executable: str | None = None
    problem: str | None = None  # why a crash may have left no core
