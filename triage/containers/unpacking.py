"""Holds decompressed data: a small result in memory, and a large one in an unnamed temporary file."""

import lzma
import tempfile
import threading
import weakref
import zipfile
import zlib
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from io import BufferedIOBase
from typing import IO

import zstandard

from triage.containers import limits
from triage.containers.blob import Blob, Bytes, as_file, read_at
from triage.containers.member import HEAD_BYTES
from triage.model.errors import Unreadable

CHUNK = 1 << 20
IN_MEMORY_BYTES = 128 << 20
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zstandard.ZstdError, zipfile.BadZipFile)

Chunks = Callable[[], Iterator[bytes]]


def chunks_of(file: IO[bytes] | BufferedIOBase) -> Iterator[bytes]:
    """Yield the contents of a file in chunks, and then close it."""
    with file:
        size = HEAD_BYTES  # most members are dismissed after their first bytes
        while chunk := file.read(size):
            yield chunk
            size = CHUNK


def zstd_chunks(blob: Blob) -> Iterator[bytes]:
    """Unpack zstd data whose size is known. This is faster than `ZSTD.decompress`, but sees no truncation."""
    decompressor = zstandard.ZstdDecompressor(max_window_size=1 << 31)
    return chunks_of(decompressor.stream_reader(as_file(blob), read_across_frames=True))


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing repeats a write that failed
        file.close()


class Spool(Blob):
    """A blob in an unnamed temporary file, which grows by appending."""

    __slots__ = ("__weakref__", "_file")
    open: "weakref.WeakSet[Spool]" = weakref.WeakSet()

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the blob
        weakref.finalize(self, _discard, self._file)
        self.open.add(self)
        self.size = 0

    def append(self, data: bytes) -> None:
        """Add data at the end, or raise Unreadable if the disk is full."""
        try:
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise Unreadable(f"cannot unpack it in {tempfile.gettempdir()}: {error.strerror}") from error
        self.size += len(data)

    def _read(self, offset: int, size: int) -> bytes:
        return read_at(self._file.fileno(), offset, size)


def _checked(chunks: Iterable[bytes]) -> Iterator[bytes]:
    try:
        yield from chunks
    except DAMAGE as error:
        kind = "truncated" if isinstance(error, EOFError) else "damaged"
        raise Unreadable(f"{kind} compressed data: {error}") from error


def unpack(chunks: Iterable[bytes], packed: int, size: int | None = None, on_disk: bool = False) -> Blob:
    """Collect decompressed chunks in a blob, within the limits.

    `packed` is the size of the compressed data. If `size` is given, the chunks must add up to it.
    """
    held: list[bytes] = []
    spool: Spool | None = None
    total = 0
    for chunk in _checked(chunks):
        total += len(chunk)
        limits.check_unpacked(total, packed)
        if size is not None and total > size:
            break
        held.append(chunk)
        if on_disk or max(total, size or 0) > IN_MEMORY_BYTES:
            spool = spool or Spool()
            while held:
                spool.append(held.pop(0))
    if size is not None and total != size:
        raise Unreadable(f"damaged: it does not unpack to the {size} bytes that its header gives")
    return spool or Bytes(b"".join(held))


class Unpacked(Blob):
    """Compressed data of known size. It is unpacked again when needed, so memory stays level."""

    __slots__ = ("_chunks", "_packed", "_spooled")
    _recent: "OrderedDict[Unpacked, Blob]" = OrderedDict()
    _recent_bytes = 0
    _lock = threading.RLock()

    def __init__(self, chunks: Chunks, packed: int, size: int) -> None:
        limits.check_unpacked(size, packed)
        self._chunks = chunks
        self._packed = packed
        self._spooled: Blob | None = None
        self.size = size

    def _read(self, offset: int, size: int) -> bytes:
        with self._lock:
            whole = self._spooled or self._recent.get(self)
            if whole is None and offset + size <= HEAD_BYTES < self.size:
                head = next(_checked(self._chunks()), b"")
                if len(head) >= offset + size:
                    return head[offset : offset + size]
            return (whole or self._unpack()).read(offset, size)

    def spool(self) -> None:
        """Unpack it to a temporary file now. Other threads can read other blobs meanwhile."""
        self._spooled = unpack(self._chunks(), self._packed, self.size, on_disk=True)

    def _unpack(self) -> Blob:
        whole = unpack(self._chunks(), self._packed, self.size)
        if isinstance(whole, Spool):
            self._spooled = whole
            return whole
        self._recent[self] = whole
        Unpacked._recent_bytes += self.size
        # Two for a comparison, each perhaps inside another.
        while Unpacked._recent_bytes > IN_MEMORY_BYTES and len(self._recent) > 4:
            Unpacked._recent_bytes -= self._recent.popitem(last=False)[0].size
        return whole
