"""What an unfinished search has done, so that resuming it repeats nothing.

The cache holds the results. This only lists them, for the cases in which a new search would build again:
a failure that may not be the source's fault, and --rebuild.
"""

from contextlib import suppress
from pathlib import Path


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._keys: set[str] = set()
        with suppress(OSError):
            self._keys.update(path.read_text(errors="replace").split())

    def __contains__(self, key: str) -> bool:
        return key in self._keys

    def add(self, key: str) -> None:
        self._keys.add(key)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a") as file:
            file.write(f"\n{key}")

    def finish(self) -> None:
        self._path.unlink(missing_ok=True)
