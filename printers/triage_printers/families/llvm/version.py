"""Tells which release of LLVM a program uses, without debug information."""

from __future__ import annotations

import mmap
import os
import re
from typing import Sequence

# libLLVM-19.so, libLLVM.so.19.1, libLLVMCore.so.18git
LIBRARY = re.compile(r"libLLVM(?:Core)?(?:-|\.so\.)(\d\d)")
# The string that --version prints, such as 19.1.7 or 22.0.0git. Starting at the dot makes the search fast.
VERSION_STRING = re.compile(rb"\.(?<=\0[123]\d\.)\d\.\d(?:git|-rc\d)?\0")
# In every program that has LLVM's Support library.
FATAL_ERROR_PREFIX = b"LLVM ERROR: "
SEARCHED_BYTES = 1 << 28


def find_major(paths: Sequence[str]) -> int | None:
    """Return LLVM's major version, or None.

    `paths` are in the order of loading, so the program's own LLVM comes before that of, say, the HIP runtime.
    """
    chosen = os.environ.get("TRIAGE_LLVM_MAJOR", "")
    if chosen.isdecimal():
        return int(chosen)
    linked_in = _linked_in(paths[0]) if paths else set()
    if linked_in:
        return linked_in.pop() if len(linked_in) == 1 else None
    matches = (LIBRARY.match(os.path.basename(path)) for path in paths)
    return next((int(match.group(1)) for match in matches if match), None)


def _linked_in(executable: str) -> set[int]:
    try:
        with open(executable, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image:
            if image.find(FATAL_ERROR_PREFIX, 0, SEARCHED_BYTES) < 0:
                return set()
            dots = [match.start() for match in VERSION_STRING.finditer(image, 0, SEARCHED_BYTES)]
            return {int(image[dot - 2 : dot]) for dot in dots}
    except (OSError, ValueError):
        return set()
