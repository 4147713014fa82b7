"""Bounded decompression. Small results live in memory, and large ones in an unnamed temporary file."""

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
from triage.containers.compressions import compression_of
from triage.containers.formats.container import Container
from triage.containers.member import HEAD_BYTES, Member
from triage.model.errors import Unreadable

CHUNK = 1 << 20
IN_MEMORY_BYTES = 128 << 20
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zstandard.ZstdError, zipfile.BadZipFile)

Chunks = Callable[[], Iterator[bytes]]


def chunks_of(file: IO[bytes] | BufferedIOBase) -> Iterator[bytes]:
    with file:
        size = HEAD_BYTES  # most members are dismissed after their first bytes
        while chunk := file.read(size):
            yield chunk
            size = CHUNK


def zstd_frame_size(blob: Blob) -> int:
    """The size of the first frame. zstandard's reader takes a frame that is cut short for a whole one."""
    header = blob.peek(0, 18)
    if header[1:4] == b"\x2a\x4d\x18":  # skippable
        position = 8 + int.from_bytes(blob.read(4, 4), "little")
    else:
        try:
            position = zstandard.frame_header_size(header)
            checksum = zstandard.get_frame_parameters(header).has_checksum
        except zstandard.ZstdError as error:
            raise Unreadable(f"damaged zstd data: {error}") from error
        file = as_file(blob)
        block = 0
        while not block & 1 and position <= blob.size:
            file.seek(position)
            block = int.from_bytes(file.read(3), "little")
            is_run = block >> 1 & 3 == 1
            position += 3 + (1 if is_run else block >> 3)
        position += 4 * checksum
    if position > blob.size:
        raise Unreadable("truncated: its zstd data ends early")
    return position


def zstd_chunks(blob: Blob) -> Iterator[bytes]:
    position = 0
    while position < blob.size:
        position += zstd_frame_size(blob.slice(position, blob.size - position))
    decompressor = zstandard.ZstdDecompressor(max_window_size=1 << 31)
    yield from chunks_of(decompressor.stream_reader(as_file(blob), read_across_frames=True))


def zlib_chunks(blob: Blob) -> Iterator[bytes]:
    inflater = zlib.decompressobj()
    position = 0
    while not inflater.eof:
        data = blob.peek(position, HEAD_BYTES)
        if not data:
            raise Unreadable("truncated: its zlib data ends early")
        position += len(data)
        yield inflater.decompress(data)


def zlib_stream_size(blob: Blob) -> int:
    inflater = zlib.decompressobj()
    position = size = 0
    while not inflater.eof and (data := blob.peek(position, HEAD_BYTES)):
        position += len(data)
        try:
            size += len(inflater.decompress(data))
        except zlib.error as error:
            raise Unreadable(f"damaged zlib data: {error}") from error
        limits.check_unpacked(size, position)
    return position - len(inflater.unused_data)


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing repeats a write that failed
        file.close()


class Spool(Blob):
    __slots__ = ("__weakref__", "_file")
    open: "weakref.WeakSet[Spool]" = weakref.WeakSet()

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the blob
        weakref.finalize(self, _discard, self._file)
        self.open.add(self)
        self.size = 0

    def append(self, data: bytes) -> None:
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
    """All of the chunks, which come from `packed` bytes and, if it is known, must add up to `size`."""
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
        """Unpacks it to a temporary file now. Other threads can read other blobs meanwhile."""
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


def _members(member: Member) -> Iterator[Member]:
    compression = compression_of(member.magic)
    assert compression
    blob = unpack(compression.decompress(member.blob.chunks(CHUNK)), member.blob.size)
    yield Member(member.origin.removesuffix(compression.suffix), blob, member.target)


COMPRESSED = Container("compressed file", lambda member: bool(compression_of(member.magic)), _members)
