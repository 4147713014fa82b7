"""Runs the programs that an attachment needs: probes, debuggers and llc."""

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


class Output(NamedTuple):
    """How a program ended, and what it printed on both streams."""

    status: int | None  # negative for a signal; None if it ran out of time
    text: str


def stop(process: subprocess.Popen[bytes]) -> None:
    """End a process that leads a session, and its children."""
    # A debugger that is asked first takes its program with it. One stuck in the driver never dies.
    for request in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, request)
            process.wait(SECONDS_TO_DIE)


def output_of(command: Command, seconds: float | None, variables: Mapping[str, str] | None = None) -> Output:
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
            return Output(127, f"{command[0]}: {error.strerror}")
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            if process.returncode is None:
                stop(process)
        file.seek(max(file.seek(0, os.SEEK_END) - LONGEST_OUTPUT, 0))
        return Output(status, file.read().decode("utf-8", "replace"))
