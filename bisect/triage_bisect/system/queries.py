"""Runs a short command for what it prints, such as a compiler's version. The launcher uses this too."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

TIMEOUT = 120


class Reply(NamedTuple):
    """What a command printed. `problem` is None if it exited with 0, and otherwise says why in a line."""

    output: str
    errors: str
    problem: str | None


def query(command: Sequence[str | Path], environment: Mapping[str, str], folder: str | None = None) -> Reply:
    """Run a command to its end. One that cannot start, or that hangs, has printed nothing."""
    try:
        done = subprocess.run(
            command, cwd=folder, env=environment, input=b"", capture_output=True, timeout=TIMEOUT
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return Reply("", "", str(error))
    lines = done.stderr.decode(errors="replace").strip().splitlines()
    last = lines[-1] if lines else f"it exited with status {done.returncode}"
    problem = next((line for line in lines if "error" in line), last) if done.returncode else None
    return Reply(os.fsdecode(done.stdout), os.fsdecode(done.stderr), problem)
