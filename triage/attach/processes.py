"""Runs the programs that an attachment needs, such as probes and debuggers, and tells how they ended."""

import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

Programs = Callable[[str], Sequence[Path]]  # every install of a tool, best first
Command = Sequence[str | Path]

LONGEST_OUTPUT = 4 << 20
SECONDS_TO_DIE = 2
SHELL_SIGNAL_BASE = 128
CANNOT_RUN = 127  # as a shell reports it


class Run(NamedTuple):
    """How a program ended, and what it printed on both streams."""

    status: int | None  # negative for a signal; None if it ran out of time
    log: str


def signal_name(status: int) -> str | None:
    """Return the name of the signal that killed a process, or the child of a shell with this exit status."""
    number = -status if status < 0 else status - SHELL_SIGNAL_BASE
    return signal.Signals(number).name if number in set(signal.Signals) else None


def stop(process: subprocess.Popen[bytes]) -> None:
    """End a process that leads a session, and its children."""
    # A debugger that is asked first takes its program with it. One stuck in the driver never dies.
    for request in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, request)
            process.wait(SECONDS_TO_DIE)


def output_of(command: Command, seconds: float | None, variables: Mapping[str, str] | None = None) -> Run:
    """Run a program for at most `seconds`, and return its status and the end of what it printed."""
    # A pipe would stay open for as long as any child of the program lives, so the output goes to a file.
    with tempfile.TemporaryFile() as file:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.STDOUT,
                env={**os.environ, **(variables or {})},
                start_new_session=True,
            )
        except OSError as error:
            return Run(CANNOT_RUN, f"{command[0]}: {error.strerror}")
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            if process.returncode is None:
                stop(process)
        file.seek(max(file.seek(0, os.SEEK_END) - LONGEST_OUTPUT, 0))
        return Run(status, file.read().decode("utf-8", "replace"))
