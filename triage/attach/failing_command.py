"""Runs the user's command as it is, and notes how it ended and which libraries it loaded."""

import os
import re
import signal
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from triage.attach import processes
from triage.attach.debuggers import CRASH_SIGNALS
from triage.model.errors import TriageError

# "     41:	calling init: /opt/rocm/lib/libamdhip64.so.6"
LOADED = re.compile(r"calling init: (.+)")
SHELL_SIGNAL_BASE = 128


class Ending(NamedTuple):
    status: int | None  # negative for a signal; None if it ran out of time
    libraries: list[str]
    seconds: float = 0

    @property
    def signal(self) -> str | None:
        """Also of a child, whose death a shell reports as 128 plus the signal."""
        number = -self.status if self.status and self.status < 0 else (self.status or 0) - SHELL_SIGNAL_BASE
        return signal.Signals(number).name if number in set(signal.Signals) else None

    @property
    def crashed(self) -> bool:
        return self.signal in CRASH_SIGNALS

    def __str__(self) -> str:
        if self.status is None:
            return "ran out of time and was stopped"
        if self.status < 0:
            return (
                f"was killed by {self.signal or 'a signal'} (exit status {SHELL_SIGNAL_BASE - self.status})"
            )
        return f"ended with exit status {self.status}" + (f" ({self.signal})" if self.crashed else "")


def run(command: Sequence[str], log: Path, seconds: float | None) -> Ending:
    """The loader tells what it loads, dlopen and child processes included, in files beside the log."""
    trace = {} if "LD_DEBUG" in os.environ else {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": f"{log}.loader"}
    start = time.monotonic()
    with log.open("wb") as output:
        try:
            status = processes.run(command, output, seconds, trace, stdin=None)
        except OSError as error:
            raise TriageError(f"cannot run {command[0]}: {error.strerror}") from error
    traces = log.parent.glob(f"{log.name}.loader.*")
    loaded = {path for file in traces for path in LOADED.findall(os.fsdecode(file.read_bytes()))}
    return Ending(status, sorted(loaded), time.monotonic() - start)
