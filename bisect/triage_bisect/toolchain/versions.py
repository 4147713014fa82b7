"""Asks a compiler other than clang or gcc for its version."""

import re
from collections.abc import Mapping

from triage_bisect.system.queries import query
from triage_bisect.system.text import printable

# "  IREE compiler version 3.9.0 @ 1a2b3c", "Cuda compilation tools, release 13.0, V13.0.88"
VERSION_LINE = re.compile(r"\S.*\d\.\d.*")


def program_version(program: str, environment: Mapping[str, str]) -> str | None:
    """Return the first line of `--version` that holds a version number, or None if there is none."""
    line = VERSION_LINE.search(printable(query([program, "--version"], environment).output))
    return line[0][:200] if line else None
