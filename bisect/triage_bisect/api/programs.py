"""Finding the installed tools."""

from triage_bisect.toolchain.programs import find_programs, version_of
