"""Opens compressed files, zips and tars, and yields each log in them as a stream of bytes."""

import io
import itertools
import re
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING

from triage.containers.compressions import compression_of
from triage.model.errors import Unreadable
from triage.text.progress_bar import ProgressBar

if TYPE_CHECKING:
    from zipfile import ZipInfo

Chunks = Iterator[bytes]
Logs = Iterator[tuple[str, Chunks]]  # the name and the data of each

CHUNK_BYTES = 256 << 10  # stays in the cache; with more, malloc maps fresh pages for every chunk
MAX_NESTING = 5
# Past FREE_BYTES, a file may expand this many times. gzip alone cannot pass about 1,030.
MAX_RATIO = 2000
FREE_BYTES = 1 << 30

# 0_build (gfx90a).txt
_ACTIONS_JOB = re.compile(r"-?\d+_([^/]+)\.txt")


def _read(stream: IO[bytes]) -> Chunks:
    return iter(lambda: stream.read(CHUNK_BYTES), b"")


def _failing_stream(reason: str) -> Chunks:
    """Return a stream that raises Unreadable when it is read."""
    yield from ()
    raise Unreadable(reason)


def _with_damage_reported(chunks: Chunks, kind: str) -> Chunks:
    try:
        yield from chunks
    except (Unreadable, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own, and zipfile leaks others
        raise Unreadable(f"its {kind} data is damaged ({error})") from error


def _rechunked(pieces: Chunks) -> Chunks:
    """Join small pieces into full chunks. What came before an error is yielded before it is raised."""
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
    """Presents chunks as a file, for tarfile."""

    def __init__(self, chunks: Chunks) -> None:
        self._chunks = chunks
        self._current = io.BytesIO()

    def read(self, size: int = -1) -> bytes:
        if data := self._current.read(size):
            return data
        self._current = io.BytesIO(next(self._chunks, b""))
        return self._current.read(size)


def _without_step_copies(entries: "list[ZipInfo]") -> "list[ZipInfo]":
    """Drop the second copy of each job's log, which GitHub Actions stores step by step in a folder."""
    jobs = {found[1] for entry in entries if (found := _ACTIONS_JOB.fullmatch(entry.filename))}
    return [entry for entry in entries if entry.filename.rpartition("/")[0] not in jobs]


class Unpacker:
    """Unpacks one file, and refuses it if it is nested too deeply or expands too much."""

    def __init__(self, bar: ProgressBar | None = None) -> None:
        self._bar = bar
        self._stored = 0
        self._expanded = 0

    def logs(self, stream: IO[bytes], name: str) -> Logs:
        """Yield the name and the chunks of each log in a file.

        Reading the chunks raises Unreadable where that log is damaged, and later logs still follow.
        """
        return self._open(self._counted(_read(stream)), name, 0)

    def _counted(self, chunks: Chunks) -> Chunks:
        for chunk in chunks:
            self._stored += len(chunk)
            if self._bar:
                self._bar.update(self._bar.done + len(chunk))
            yield chunk

    def _expand(self, pieces: Chunks, kind: str) -> Chunks:
        for chunk in _rechunked(_with_damage_reported(pieces, kind)):
            self._expanded += len(chunk)
            if self._expanded > max(FREE_BYTES, MAX_RATIO * self._stored):
                raise Unreadable(f"it expands to over {MAX_RATIO} times its size")
            yield chunk

    def _open(self, chunks: Chunks, name: str, depth: int) -> Logs:
        try:
            if depth > MAX_NESTING:
                raise Unreadable(f"it is packed more than {MAX_NESTING} deep")
            first = next(chunks, b"")
            chunks = itertools.chain([first], chunks)
            if compression := compression_of(first):
                yield from self._open_member(compression.decompress(chunks), compression.name, name, depth)
            elif first.startswith((b"PK\3\4", b"PK\5\6")):
                yield from self._zip(chunks, name, depth)
            elif first[257:263] in (b"ustar\0", b"ustar ") and b"\0" in first[:257]:
                yield from self._tar(chunks, name, depth)
            else:
                yield name, chunks
        except Unreadable as error:
            yield name, _failing_stream(str(error))

    def _open_member(self, data: Chunks, kind: str, name: str, depth: int) -> Logs:
        return self._open(self._expand(data, kind), name, depth + 1)

    def _zip(self, chunks: Chunks, name: str, depth: int) -> Logs:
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
                    yield from self._open_member(content(entry), "zip", f"{name}!{entry.filename}", depth)

    def _tar(self, chunks: Chunks, name: str, depth: int) -> Logs:
        import tarfile

        try:
            with tarfile.open(fileobj=_Stream(chunks), mode="r|") as archive:
                for entry in archive:
                    if entry.isfile() and (member := archive.extractfile(entry)):
                        yield from self._open_member(_read(member), "tar", f"{name}!{entry.name}", depth)
                # tarfile takes a missing or damaged header for the end, which is really two blank blocks.
                if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                    raise Unreadable("its tar data is truncated or damaged")
        except (tarfile.TarError, ValueError) as error:
            raise Unreadable(f"its tar data is damaged ({error})") from error
        for _ in chunks:  # the compression's checksum is at the very end
            pass
