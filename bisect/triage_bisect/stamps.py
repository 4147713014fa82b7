"""Cheap proof that a tool is still the same. Standard library only: the launcher imports it."""

import glob
import hashlib
import os
from collections.abc import Iterable

# A compiler built with shared libraries changes while its executable stays the same.
COMPILER_LIBRARIES = ("libLLVM*.so*", "libclang-cpp.so*", "libclang[A-Z]*.so*", "liblld[A-Z]*.so*")


def digest(*values: object) -> str:
    """A short hash of strings, numbers, and lists and tuples of them."""
    return hashlib.blake2b(ascii(values).encode(), digest_size=16).hexdigest()


def stamp(path: str) -> str:
    """Changes whenever the file does. The change time is in it, which `cp -p` and `touch` cannot set."""
    try:
        status = os.stat(path)
    except OSError:
        return "missing"
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def content_stamp(path: str) -> str:
    """For files that each checkout writes anew."""
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha1").hexdigest()
    except OSError:
        return "missing"


def with_libraries(programs: Iterable[str]) -> list[str]:
    """The programs, and the LLVM libraries installed beside them."""
    files = set(programs)
    for prefix in {os.path.dirname(os.path.dirname(os.path.realpath(path))) for path in files}:
        for pattern in COMPILER_LIBRARIES:
            files.update(glob.glob(f"{glob.escape(prefix)}/lib/{pattern}"))
    return sorted(files)


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
