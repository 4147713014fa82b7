"""Runs a disassembler, trying each install in turn: an old one cannot read what a new compiler wrote."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

TIMEOUT_SECONDS = 600


class ToolFailed(Exception):
    """No install could do it. The message gives the best install's reason."""


def first_output(name: str, installs: Sequence[Path], arguments: Sequence[str], data: bytes = b"") -> bytes:
    reasons = []
    for program in installs:
        try:
            done = subprocess.run(
                [program, *arguments], input=data, capture_output=True, timeout=TIMEOUT_SECONDS
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            reasons.append(f"{program.name}: {error}")
            continue
        if done.returncode == 0:
            return done.stdout
        complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        reasons.append(complaint[:300] or f"{program.name} ended with status {done.returncode}")
    raise ToolFailed(reasons[0] if reasons else f"{name} was not found")
