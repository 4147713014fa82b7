"""Every header that a compiler reads, for the host and for each target. Standard library only.

A dependency file lacks what only the device includes, and many builds write none.
"""

import json
import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

HEADER_LOG_VARIABLES = ("CC_PRINT_HEADERS", "CC_PRINT_HEADERS_FILE")
# gcc adds a make rule to this file for each source that it preprocesses, as it does for nvcc.
GCC_LOG_VARIABLE = "SUNPRO_DEPENDENCIES"
NAME_DIGITS = 4  # commands share 65,536 files, so that the folder does not grow for ever


def logging_to(log: Path) -> dict[str, str]:
    """The variables that make clang add each header's name to this file."""
    return dict(zip(HEADER_LOG_VARIABLES, ("1", str(log)), strict=True))


def read_log(log: Path) -> set[str]:
    with suppress(FileNotFoundError), log.open("rb") as lines:
        return {os.fsdecode(line.rstrip(b"\n")) for line in set(lines)}
    return set()


def read_rules(path: Path) -> set[str]:
    """The prerequisites in a file of make rules."""
    words: set[bytes] = set()
    with suppress(FileNotFoundError), path.open("rb") as lines:
        words = {word for line in set(lines) for word in line.replace(b"\\ ", b"\0").split()}
    names = (os.fsdecode(word) for word in words - {b"\\"} if not word.endswith(b":"))
    return {name.replace("\0", " ").replace("\\#", "#").replace("$$", "$") for name in names}


class Memo:
    """The headers of one command over all its runs, since on a direct hit ccache runs no compiler.

    ccache must hash `salt`. A lost memo gets a new one, so no direct hit outlives the memo that knows it.
    """

    def __init__(self, folder: Path, key: str) -> None:
        self._path = folder / key[:NAME_DIGITS]
        self._key = key
        self.salt = os.urandom(8).hex()
        self.headers: set[str] = set()
        with suppress(OSError, ValueError, zlib.error):
            owner, salt, headers = json.loads(zlib.decompress(self._path.read_bytes()))
            if owner == key:
                self.salt, self.headers = salt, set(headers)
        # Until `save`, so that a run that is killed after ccache stored its result leaves no short list.
        self._path.unlink(missing_ok=True)

    def save(self, headers: Iterable[str]) -> None:
        self.headers.update(headers)
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            text = json.dumps([self._key, self.salt, sorted(self.headers)])
            self._path.write_bytes(zlib.compress(text.encode()))
