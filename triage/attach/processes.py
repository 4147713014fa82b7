"""Runs the programs that an attachment asks: probes and debuggers."""

import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

Programs = Callable[[str], Sequence[Path]]  # every install of a tool, best first
Command = Sequence[str | Path]

LONGEST_OUTPUT = 4 << 20
SECONDS_TO_DIE = 2


class Output(NamedTuple):
    status: int | None  # negative for a signal; None if it ran out of time
    text: str


def run(
    command: Command,
    output: IO[bytes],
    seconds: float | None,
    variables: Mapping[str, str] | None = None,
) -> int | None:
    """Output goes to a file, since a pipe would stay open for as long as any child of the command lives."""
    process = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
        env={**os.environ, **(variables or {})},
        start_new_session=True,
    )
    try:
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        if process.returncode is None:
            stop(process)


def stop(process: subprocess.Popen[bytes]) -> None:
    """Ends a process that leads a session, and its children."""
    # A debugger that is asked first takes its program with it. One stuck in the driver never dies.
    for request in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, request)
            process.wait(SECONDS_TO_DIE)


def output_of(command: Command, seconds: float | None, variables: Mapping[str, str] | None = None) -> Output:
    """The end of what it printed."""
    with tempfile.TemporaryFile() as file:
        try:
            status = run(command, file, seconds, variables)
        except OSError as error:
            return Output(127, f"{command[0]}: {error.strerror}")
        file.seek(max(file.seek(0, os.SEEK_END) - LONGEST_OUTPUT, 0))
        return Output(status, file.read().decode("utf-8", "replace"))
