"""A file to the logs in it, as streams of bytes: through compression, zip and tar."""

import io
import itertools
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from typing import IO, TYPE_CHECKING, Protocol

from triage.model.errors import Unreadable

if TYPE_CHECKING:
    from zipfile import ZipInfo

Chunks = Iterator[bytes]

CHUNK_BYTES = 256 << 10  # stays in the cache; with more, malloc maps fresh pages for every chunk
MAX_NESTING = 5
# Past FREE_BYTES, a file may expand this many times. gzip alone cannot pass about 1,030.
MAX_RATIO = 2000
FREE_BYTES = 1 << 30
_FEED_BYTES = 512  # the most that zstd can make of this is 16 MB

# 0_build (gfx90a).txt
_ACTIONS_JOB = re.compile(r"-?\d+_([^/]+)\.txt")


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, /) -> bytes: ...


def _zstd() -> _Decompressor:
    import zstandard

    return zstandard.ZstdDecompressor().decompressobj()


_COMPRESSIONS: dict[bytes, tuple[str, Callable[[], _Decompressor]]] = {
    b"\x1f\x8b": ("gzip", lambda: zlib.decompressobj(wbits=31)),
    b"\x28\xb5\x2f\xfd": ("zstd", _zstd),
    b"\x50\x2a\x4d\x18": ("zstd", _zstd),  # pzstd starts with a skippable frame
    b"\xfd7zXZ\0": ("xz", lzma.LZMADecompressor),
}


def _read(stream: IO[bytes]) -> Chunks:
    return iter(lambda: stream.read(CHUNK_BYTES), b"")


def _refusal(reason: str) -> Chunks:
    yield from ()
    raise Unreadable(reason)


def _checked(chunks: Chunks, kind: str) -> Chunks:
    try:
        yield from chunks
    except (Unreadable, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own, and zipfile leaks others
        raise Unreadable(f"its {kind} data is damaged ({error})") from error


def _decompressed(chunks: Chunks, kind: str, start: Callable[[], _Decompressor]) -> Chunks:
    # The libraries' own readers drop what came before the damage, and zstd's ignores truncation.
    frame = start()
    for chunk in chunks:
        for offset in range(0, len(chunk), _FEED_BYTES):
            data = chunk[offset : offset + _FEED_BYTES]
            while data:
                if frame.eof:
                    if not (data := data.lstrip(b"\0")):
                        break
                    frame = start()
                yield frame.decompress(data)
                data = frame.unused_data if frame.eof else b""
    if not frame.eof:
        raise Unreadable(f"its {kind} data is truncated")


def _unpacked_whole(first: bytes, chunks: Chunks) -> Chunks | None:
    """Unpack any other compression that `triage.containers` knows, such as bzip2. It needs the whole file."""
    if first[:_FEED_BYTES].isascii():  # spares a plain log the import
        return None
    from triage.containers.compression import STREAMS, Spool

    for magic, (_, read) in STREAMS.items():
        if first.startswith(magic):
            copy = Spool()
            for chunk in chunks:
                copy.append(chunk)
            return read(copy)
    return None


def _gathered(pieces: Chunks) -> Chunks:
    """Full chunks. What came before an error is delivered before it."""
    held: list[bytes] = []
    size = 0
    try:
        for piece in pieces:
            held.append(piece)
            size += len(piece)
            if size >= CHUNK_BYTES:
                yield b"".join(held)
                held, size = [], 0
    except Unreadable:
        if size:
            yield b"".join(held)
        raise
    if size:
        yield b"".join(held)


class _Stream(io.RawIOBase):
    def __init__(self, chunks: Chunks) -> None:
        self._chunks = chunks
        self._current = io.BytesIO()

    def read(self, size: int = -1) -> bytes:
        if data := self._current.read(size):
            return data
        self._current = io.BytesIO(next(self._chunks, b""))
        return self._current.read(size)


def _without_step_copies(entries: "list[ZipInfo]") -> "list[ZipInfo]":
    """GitHub Actions stores each job's log whole, and again step by step in a folder of the job's name."""
    jobs = {found[1] for entry in entries if (found := _ACTIONS_JOB.fullmatch(entry.filename))}
    return [entry for entry in entries if entry.filename.rpartition("/")[0] not in jobs]


class Unpacker:
    """Reading a log's chunks raises Unreadable where the log is damaged; later logs still follow."""

    def __init__(self) -> None:
        self._stored = 0
        self._expanded = 0

    def logs(self, stream: IO[bytes], name: str) -> Iterator[tuple[str, Chunks]]:
        return self._open(self._counted(_read(stream)), name, 0)

    def _counted(self, chunks: Chunks) -> Chunks:
        for chunk in chunks:
            self._stored += len(chunk)
            yield chunk

    def _expand(self, pieces: Chunks, kind: str) -> Chunks:
        for chunk in _gathered(_checked(pieces, kind)):
            self._expanded += len(chunk)
            if self._expanded > max(FREE_BYTES, MAX_RATIO * self._stored):
                raise Unreadable(f"it expands to over {MAX_RATIO} times its size")
            yield chunk

    def _open(self, chunks: Chunks, name: str, depth: int) -> Iterator[tuple[str, Chunks]]:
        try:
            if depth > MAX_NESTING:
                raise Unreadable(f"it is packed more than {MAX_NESTING} deep")
            first = next(chunks, b"")
            chunks = itertools.chain([first], chunks)
            for magic, (kind, start) in _COMPRESSIONS.items():
                if first.startswith(magic):
                    pieces = _decompressed(chunks, kind, start)
                    yield from self._open(self._expand(pieces, kind), name, depth + 1)
                    return
            if first.startswith((b"PK\3\4", b"PK\5\6")):
                yield from self._zip(chunks, name, depth + 1)
            elif first[257:263] in (b"ustar\0", b"ustar ") and b"\0" in first[:257]:
                yield from self._tar(chunks, name, depth + 1)
            elif unpacked := _unpacked_whole(first, chunks):
                yield from self._open(self._expand(unpacked, "compressed"), name, depth + 1)
            else:
                yield name, chunks
        except Unreadable as error:
            yield name, _refusal(str(error))

    def _zip(self, chunks: Chunks, name: str, depth: int) -> Iterator[tuple[str, Chunks]]:
        import tempfile
        import zipfile

        def content(entry: zipfile.ZipInfo) -> Chunks:
            with archive.open(entry) as member:
                yield from _read(member)

        with tempfile.SpooledTemporaryFile(16 << 20) as copy:  # a zip's index is at its end
            for chunk in chunks:
                copy.write(chunk)
            try:
                archive = zipfile.ZipFile(copy)
            except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
                raise Unreadable("its zip index is truncated or damaged") from error
            for entry in _without_step_copies(archive.infolist()):
                if not entry.filename.endswith("/") and not entry.filename.startswith("__MACOSX/"):
                    yield from self._open(
                        self._expand(content(entry), "zip"), f"{name}!{entry.filename}", depth
                    )

    def _tar(self, chunks: Chunks, name: str, depth: int) -> Iterator[tuple[str, Chunks]]:
        import tarfile

        try:
            with tarfile.open(fileobj=_Stream(chunks), mode="r|") as archive:
                for entry in archive:
                    if entry.isfile() and (member := archive.extractfile(entry)):
                        yield from self._open(
                            self._expand(_read(member), "tar"), f"{name}!{entry.name}", depth
                        )
                # tarfile takes a missing or damaged header for the end, which is really two blank blocks.
                if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                    raise Unreadable("its tar data is truncated or damaged")
        except (tarfile.TarError, ValueError) as error:
            raise Unreadable(f"its tar data is damaged ({error})") from error
        for _ in chunks:  # the compression's checksum is at the very end
            pass
