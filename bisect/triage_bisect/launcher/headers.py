"""Learns every header that a compiler reads, for the host and for each target.

A dependency file lacks what only the device includes, and many builds write none.
"""

import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

HEADER_LOG_VARIABLES = ("CC_PRINT_HEADERS", "CC_PRINT_HEADERS_FILE")
# gcc adds a make rule to this file for each source that it preprocesses, as it does for nvcc.
GCC_LOG_VARIABLE = "SUNPRO_DEPENDENCIES"


class Compile(NamedTuple):
    """How a compile command ended."""

    status: int
    diagnostics: bytes
    headers: set[str]


def run_compiler(command: list[str], environment: dict[str, str], scratch: Path) -> Compile:
    """Run a compile command with clang's header log turned on."""
    with tempfile.TemporaryFile(dir=scratch) as errors, tempfile.NamedTemporaryFile(dir=scratch) as log:
        logging = environment | logging_to(Path(log.name))
        status = subprocess.call(command, env=logging, stderr=errors, close_fds=False)
        errors.seek(0)
        return Compile(shell_status(status), errors.read(), read_log(Path(log.name)))


def shell_status(returncode: int) -> int:
    """Return a process's status as a shell gives it, which is 128 plus the number of a fatal signal."""
    return 128 - returncode if returncode < 0 else returncode


def logging_to(log: Path) -> dict[str, str]:
    """Return the variables that make clang add each header's name to this file."""
    return dict(zip(HEADER_LOG_VARIABLES, ("1", str(log)), strict=True))


def read_log(log: Path) -> set[str]:
    """Return the distinct lines of a log that clang wrote. A missing log has none."""
    with suppress(FileNotFoundError), log.open("rb") as lines:
        return {os.fsdecode(line.rstrip(b"\n")) for line in set(lines)}
    return set()


def read_rules(path: Path) -> set[str]:
    """Return the prerequisites in a file of make rules."""
    words: set[bytes] = set()
    with suppress(FileNotFoundError), path.open("rb") as lines:
        words = {word for line in set(lines) for word in line.replace(b"\\ ", b"\0").split()}
    names = (os.fsdecode(word) for word in words - {b"\\"} if not word.endswith(b":"))
    return {name.replace("\0", " ").replace("\\#", "#").replace("$$", "$") for name in names}
