"""Watches a command and its children, and saves a small core file of any process that crashes or hangs.

A debugger reads that file after the command has ended. Running the command under the debugger itself would
change its signals and exit status, and LLDB cannot follow both a script and its children.
"""

import signal
from typing import NamedTuple

CRASH_SIGNALS = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGFPE", "SIGILL", "SIGSYS", "SIGTRAP")
# To get cores of hung processes, the supervisor's parent writes their ids to the first file and sends this
# signal. The answer, in the second file, has a problem or null for each. A core is named `core.PID`.
HANG_SIGNAL, HANG_REQUEST, HANG_ANSWER = signal.SIGALRM, "hang-request.json", "hang-answer.json"


class Outcome(NamedTuple):
    """What the supervisor saw of the command and its children."""

    status: int | None = None  # the command's exit status; negative for a signal
    start_error: str | None = None
    crashes: int = 0
    core: str | None = None  # of the last process that crashed
    executable: str | None = None
    problem: str | None = None  # why a crash may have left no core
