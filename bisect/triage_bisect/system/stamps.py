"""Hashes and file stamps, which tell cheaply whether something has changed."""

import glob
import hashlib
import os
from collections.abc import Iterable

# A compiler's libraries and back ends can change while its executable stays the same.
COMPILER_PARTS = (
    *("lib/libLLVM*.so*", "lib/libclang-cpp.so*", "lib/libclang[A-Z]*.so*", "lib/liblld[A-Z]*.so*"),
    "lib/libIREECompiler.so*",
    *("bin/ptxas", "bin/nvlink", "bin/nvcc.profile", "nvvm/bin/cicc", "nvvm/libdevice/*.bc"),
)


def digest(*values: object) -> str:
    """Return a short hash of strings, numbers, and lists and tuples of them."""
    return hashlib.blake2b(ascii(values).encode(), digest_size=16).hexdigest()


def stamp(path: str) -> str:
    """Return a text that changes whenever the file does. It has the change time, which `touch` cannot set."""
    try:
        status = os.stat(path)
    except OSError:
        return "missing"
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def content_stamp(path: str) -> str:
    """Return a hash of a file's content, for files that each checkout writes anew."""
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha1").hexdigest()
    except OSError:
        return "missing"


def workspace_stamp(path: str, workspace: str) -> str:
    """Return the stamp of a file that a build reads. One in the workspace goes by its content."""
    return content_stamp(path) if is_under(os.path.abspath(path), workspace) else stamp(path)


def with_compiler_libraries(programs: Iterable[str]) -> list[str]:
    """Return the programs, and the parts of a compiler that are installed beside them."""
    files = set(programs)
    for prefix in {os.path.dirname(os.path.dirname(os.path.realpath(path))) for path in files}:
        for pattern in COMPILER_PARTS:
            files.update(glob.glob(f"{glob.escape(prefix)}/{pattern}"))
    return sorted(files)


def is_under(path: str, folder: str) -> bool:
    """Return whether a path is this folder or lies inside it."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")
