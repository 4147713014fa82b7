"""Runs an LLVM program on a temporary file."""

import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from triage.model.errors import NoDetail

TIMEOUT = 600


def inspect(
    program: Path, arguments: list[str], stretches: Iterable[tuple[int, bytes]], text: str = ""
) -> str | None:
    """Its output, or None if it fails. The file, `{file}`, holds each stretch of bytes at its offset."""
    try:
        # Into a file: the programs flush every line, and a pipe would wake us for each.
        # The input has no name, so that a killed process leaves nothing behind.
        with tempfile.TemporaryFile() as code, tempfile.TemporaryFile() as out:
            for offset, data in stretches:
                code.seek(offset)
                code.write(data)
            code.flush()
            command = [
                str(program),
                *(argument.format(file=f"/dev/fd/{code.fileno()}") for argument in arguments),
            ]
            subprocess.run(
                command,
                input=text.encode(),
                stdout=out,
                stderr=subprocess.DEVNULL,
                timeout=TIMEOUT,
                check=True,
                pass_fds=[code.fileno()],
            )
            out.seek(0)
            return out.read().decode(errors="replace")
    except subprocess.SubprocessError:
        return None
    except OSError as error:
        if error.filename == str(program):
            return None
        raise NoDetail(f"no ISA diffs: {program.name} could not be run ({error.strerror})") from error
