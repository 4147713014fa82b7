"""Bytes that are read only when, and only where, someone needs them."""

import os
from abc import ABC, abstractmethod

from triage.model.errors import Unreadable


class Blob(ABC):
    __slots__ = ("size",)
    size: int

    @abstractmethod
    def _read(self, offset: int, size: int) -> bytes: ...

    def _check(self, offset: int, size: int) -> None:
        if offset < 0 or size < 0 or offset + size > self.size:
            raise Unreadable(f"truncated: it has {self.size} bytes, and needs {offset + size}")

    def read(self, offset: int = 0, size: int | None = None) -> bytes:
        """Exactly `size` bytes, or all the rest."""
        size = self.size - offset if size is None else size
        self._check(offset, size)
        return self._read(offset, size)

    def peek(self, offset: int, size: int) -> bytes:
        """At most `size` bytes."""
        return self.read(offset, min(size, self.size - offset)) if offset < self.size else b""

    def slice(self, offset: int, size: int) -> "Blob":
        self._check(offset, size)
        return Slice(self, offset, size)


class Bytes(Blob):
    __slots__ = ("_data",)

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.size = len(data)

    def _read(self, offset: int, size: int) -> bytes:
        return self._data[offset : offset + size]


class Slice(Blob):
    __slots__ = ("_start", "_whole")

    def __init__(self, whole: Blob, start: int, size: int) -> None:
        self._whole = whole
        self._start = start
        self.size = size

    def _read(self, offset: int, size: int) -> bytes:
        return self._whole._read(self._start + offset, size)


class File(Blob):
    """Opened anew for each read, since a folder can hold more files than a process may keep open."""

    __slots__ = ("path",)

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        try:
            self.size = os.stat(path).st_size
        except OSError as error:
            raise Unreadable(error.strerror) from error

    def _read(self, offset: int, size: int) -> bytes:
        try:
            with open(self.path, "rb") as file:
                file.seek(offset)
                data = file.read(size)
        except OSError as error:
            raise Unreadable(error.strerror) from error
        if len(data) != size:
            raise Unreadable("it shrank while it was being read")
        return data
