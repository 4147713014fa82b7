"""The installed tools, for readers and commands."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path


@cache
def programs(name: str) -> Sequence[Path]:
    """Return every install of a tool such as "llvm-objdump", "nvdisasm" or "gdb", best first."""
    from triage_bisect.api.programs import find_programs

    return tuple(find_programs(name))
