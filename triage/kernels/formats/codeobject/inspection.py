"""Runs an LLVM program on a temporary file."""

import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

TIMEOUT = 600


def inspect(
    program: Path, arguments: list[str], stretches: Iterable[tuple[int, bytes]], text: str = ""
) -> str | None:
    """Its output, or None if it fails. The file, `{file}`, holds each stretch of bytes at its offset."""
    try:
        # Into a file: the programs flush every line, and a pipe would wake us for each.
        with (
            tempfile.NamedTemporaryFile(prefix="triage-", suffix=".o") as code,
            tempfile.TemporaryFile() as out,
        ):
            for offset, data in stretches:
                code.seek(offset)
                code.write(data)
            code.flush()
            command = [str(program), *(argument.format(file=code.name) for argument in arguments)]
            subprocess.run(
                command,
                input=text.encode(),
                stdout=out,
                stderr=subprocess.DEVNULL,
                timeout=TIMEOUT,
                check=True,
            )
            out.seek(0)
            return out.read().decode(errors="replace")
    except (OSError, subprocess.SubprocessError):
        return None
