"""Finding the installed tools."""

from triage_bisect.toolchain.programs import find_programs, version_of

__all__ = [
    "find_programs", "version_of",
]  # fmt: skip
