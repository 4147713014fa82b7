"""Lists the logs in a folder."""

import os
import stat
from collections.abc import Iterator


def _fail(error: OSError) -> None:
    raise error


def files_of(path: str) -> Iterator[str]:
    """Yield the regular files in and below a folder, or else the path itself."""
    if not os.path.isdir(path):
        yield path
        return
    for folder, folders, names in os.walk(path, onerror=_fail):
        folders[:] = sorted(name for name in folders if name != ".git")
        paths = (os.path.join(folder, name) for name in sorted(names))
        yield from (each for each in paths if stat.S_ISREG(os.lstat(each).st_mode))
