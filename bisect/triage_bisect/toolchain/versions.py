"""Asks a compiler other than clang or gcc for its version."""

import re
import subprocess
from collections.abc import Mapping

# "  IREE compiler version 3.9.0 @ 1a2b3c", "Cuda compilation tools, release 13.0, V13.0.88"
VERSION_LINE = re.compile(r"\S.*\d\.\d.*")
SECONDS = 30


def program_version(program: str, environment: Mapping[str, str]) -> str | None:
    """Return the first line of `--version` that holds a version number, or None if the program
    prints none.
    """
    try:
        result = subprocess.run(
            [program, "--version"],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    line = VERSION_LINE.search(result.stdout.decode(errors="replace"))
    return line[0][:200] if line else None
