"""Gives random access to bytes that are read only when someone needs them."""

import io
import os
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, BinaryIO

from triage.model.errors import Unreadable


class Blob(ABC):
    """A run of bytes of known size, in memory, in a file or inside another blob."""

    __slots__ = ("size",)
    size: int

    @abstractmethod
    def _read(self, offset: int, size: int) -> bytes: ...

    def _check(self, offset: int, size: int) -> None:
        if offset < 0 or size < 0 or offset + size > self.size:
            raise Unreadable(f"truncated: it has {self.size} bytes, and needs {offset + size}")

    def read(self, offset: int = 0, size: int | None = None) -> bytes:
        """Return exactly `size` bytes, or all the rest. Raise Unreadable if the blob is too short."""
        size = self.size - offset if size is None else size
        self._check(offset, size)
        return self._read(offset, size)

    def peek(self, offset: int, size: int) -> bytes:
        """Return up to `size` bytes, and fewer at the end of the blob."""
        return self.read(offset, min(size, self.size - offset)) if offset < self.size else b""

    def chunks(self, size: int) -> Iterator[bytes]:
        """Yield the whole blob in chunks of this size."""
        return (self.peek(offset, size) for offset in range(0, self.size, size))

    def after_padding(self, offset: int) -> int:
        """Return the position of the first byte from `offset` on that is not zero, or else the size."""
        while (data := self.peek(offset, 4096)).startswith(b"\0"):
            offset += len(data) - len(data.lstrip(b"\0"))
        return offset

    def slice(self, offset: int, size: int | None = None) -> "Blob":
        """Return a part of the blob without reading it. Without a size it runs to the end."""
        size = self.size - offset if size is None else size
        self._check(offset, size)
        return Slice(self, offset, size)


class Bytes(Blob):
    """A blob in memory."""

    __slots__ = ("_data",)

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.size = len(data)

    def _read(self, offset: int, size: int) -> bytes:
        return self._data[offset : offset + size]


class Slice(Blob):
    """A part of another blob."""

    __slots__ = ("start", "whole")

    def __init__(self, whole: Blob, start: int, size: int) -> None:
        self.whole: Blob = whole.whole if isinstance(whole, Slice) else whole
        self.start: int = whole.start + start if isinstance(whole, Slice) else start
        self.size = size

    def _read(self, offset: int, size: int) -> bytes:
        return self.whole._read(self.start + offset, size)


def read_at(descriptor: int, offset: int, size: int) -> bytes:
    """Read from an open file at an offset, without moving the file's position."""
    step = 1 << 30  # one pread returns under 2 GiB
    if size <= step:
        return os.pread(descriptor, size, offset)
    end = offset + size
    return b"".join(os.pread(descriptor, min(step, end - at), at) for at in range(offset, end, step))


class _Descriptor:
    def __init__(self, path: str) -> None:
        self.number = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self.number)


@lru_cache(maxsize=8)  # a folder can hold more files than a process may keep open
def _opened(file: "File") -> _Descriptor:
    return _Descriptor(file.path)


class File(Blob):
    """A blob that is a file on disk. The file is opened when it is first read."""

    __slots__ = ("path",)

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        try:
            self.size = os.stat(path).st_size
        except OSError as error:
            raise Unreadable(error.strerror) from error

    def _read(self, offset: int, size: int) -> bytes:
        try:
            descriptor = _opened(self)
            data = read_at(descriptor.number, offset, size)
        except OSError as error:
            raise Unreadable(error.strerror) from error
        if len(data) != size:
            raise Unreadable("it shrank while it was being read")
        return data


class Stream(io.RawIOBase):
    """Presents a blob as a raw file, for libraries that want one."""

    def __init__(self, blob: Blob) -> None:
        self._blob = blob
        self._position = 0

    def readable(self) -> bool:
        """Return True, since every blob can be read."""
        return True

    def seekable(self) -> bool:
        """Return True, since every blob allows random access."""
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """Move to a position, and return it."""
        position = offset + (0, self._position, self._blob.size)[whence]
        if position < 0:
            raise OSError("seek before the start")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        """Fill the buffer from the current position, and return the number of bytes read."""
        data = self._blob.peek(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def as_file(blob: Blob) -> BinaryIO:
    """Return a buffered binary file that reads from the blob."""
    return io.BufferedReader(Stream(blob), 64 * 1024)
