"""Finds LLVM's programs from inside a debugger, which cannot use the search of the `triage` command."""

from __future__ import annotations

import glob
import os
import re

# llvm-objdump-22
VERSION = re.compile(r"-(\d+)$")


def installs(name: str) -> list[str]:
    """Return ROCm's installs of a program, and then those on PATH with the newest first."""
    roots = filter(None, [os.environ.get("ROCM_PATH"), "/opt/rocm"])
    path = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    numbered = [each for folder in path for each in glob.glob(f"{glob.escape(folder)}/{name}-[0-9]*")]
    versions = {each: int(match.group(1)) for each in numbered for match in VERSION.finditer(each)}
    candidates = [
        *(f"{root}/llvm/bin/{name}" for root in roots),
        *sorted(versions, key=versions.__getitem__, reverse=True),
        *(f"{folder}/{name}" for folder in path),
    ]
    return [each for each in candidates if os.access(each, os.X_OK)]
