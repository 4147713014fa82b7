"""Runs a disassembler, trying each install in turn: an old one cannot read what a new compiler wrote."""

import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from triage.text.decoding import decode

TIMEOUT_SECONDS = 600


class ProgramFailed(Exception):
    """No install of a program succeeded. The message gives the reason of the best install."""


def first_output(
    name: str,
    installs: Sequence[Path],
    arguments: Sequence[str],
    stdin: bytes = b"",
    file: Iterable[tuple[int, bytes]] = (),
) -> str:
    """Return the output of the first install that succeeds, or raise ProgramFailed.

    `{file}` in an argument stands for a temporary file that holds each chunk of `file` at its offset.
    """
    if not installs:
        raise ProgramFailed(f"{name} was not found")
    try:
        # The file has no name, so that a killed process leaves nothing behind.
        with tempfile.TemporaryFile() as copy:
            for offset, chunk in file:
                copy.seek(offset)
                copy.write(chunk)
            copy.flush()
            arguments = [argument.format(file=f"/dev/fd/{copy.fileno()}") for argument in arguments]
            reasons = []
            for program in installs:
                try:
                    return _output([str(program), *arguments], stdin, copy.fileno())
                except (ProgramFailed, OSError, subprocess.TimeoutExpired) as error:
                    reasons.append(str(error))
    except OSError as error:
        raise ProgramFailed(f"{name} could not be run ({error.strerror})") from error
    raise ProgramFailed(reasons[0])


def _output(command: list[str], stdin: bytes, descriptor: int) -> str:
    # The output goes to a file, because LLVM's programs flush every line and a pipe would wake us for each.
    with tempfile.TemporaryFile() as out:
        done = subprocess.run(
            command,
            input=stdin,
            stdout=out,
            stderr=subprocess.PIPE,
            timeout=TIMEOUT_SECONDS,
            pass_fds=[descriptor],
        )
        if done.returncode:
            complaint = decode(done.stderr).strip().partition("\n")[0][:300]
            raise ProgramFailed(complaint or f"{Path(command[0]).name} ended with status {done.returncode}")
        out.seek(0)
        return decode(out.read())
