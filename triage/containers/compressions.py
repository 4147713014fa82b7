"""The one table of compression formats, and a decompressor for streams in any of them."""

import bz2
import lzma
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

from msgspec import Struct

from triage.containers import limits
from triage.containers.blob import Blob
from triage.model.errors import Unreadable


class Decompressor(Protocol):
    """What the incremental decompressors of zlib, lzma, bz2 and zstandard have in common."""

    @property
    def eof(self) -> bool:
        """Tell whether the end of the frame was reached."""

    @property
    def unused_data(self) -> bytes:
        """Return the input that came after the end of the frame."""

    def decompress(self, data: bytes, /) -> bytes:
        """Return what this much more input unpacks to."""


class Compression(Struct, frozen=True):
    """A compression format: how to recognise it and how to undo it."""

    name: str
    suffix: str
    magics: tuple[bytes, ...]
    start_frame: Callable[[], Decompressor]
    feed_bytes: int  # how much input one step takes; it bounds the memory that the step's output needs

    def decompress(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Yield the data in pieces, which may be small or empty, and then raise Unreadable if it is damaged.

        The libraries' file readers are not used, because they drop what came before the damage, and
        zstandard's takes a truncated frame for a whole one.
        """
        frame = self.start_frame()
        for chunk in chunks:
            for offset in range(0, len(chunk), self.feed_bytes):
                data = chunk[offset : offset + self.feed_bytes]
                while data:
                    if frame.eof:
                        if not (data := data.lstrip(b"\0")):  # padding may follow a frame
                            break
                        frame = self.start_frame()
                    yield self._feed(frame, data)
                    data = frame.unused_data if frame.eof else b""
        if not frame.eof:
            raise Unreadable(f"its {self.name} data is truncated")

    def frame_size(self, blob: Blob) -> int:
        """Return how many bytes the first frame takes up, for a container whose header does not say."""
        frame, position, unpacked = self.start_frame(), 0, 0
        while not frame.eof and (data := blob.peek(position, self.feed_bytes)):
            position += len(data)
            unpacked += len(self._feed(frame, data))
            limits.check_unpacked(unpacked, position)
        return position - len(frame.unused_data)

    def _feed(self, frame: Decompressor, data: bytes) -> bytes:
        try:
            return frame.decompress(data)
        except MemoryError:
            raise
        except Exception as error:  # each library has errors of its own
            raise Unreadable(f"its {self.name} data is damaged ({error})") from error


def _start_zstd_frame() -> Decompressor:
    import zstandard  # a plain log does not pay for this import

    return zstandard.ZstdDecompressor(max_window_size=1 << 31).decompressobj()


# The second magic is that of a skippable frame, with which pzstd starts.
ZSTD = Compression("zstd", ".zst", (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"), _start_zstd_frame, 512)
# zlib has no magic of its own. Only offload bundles use it, and their header says so.
ZLIB = Compression("zlib", "", (), zlib.decompressobj, 16 << 10)
COMPRESSIONS = (
    Compression("gzip", ".gz", (b"\x1f\x8b\x08",), lambda: zlib.decompressobj(wbits=31), 16 << 10),
    ZSTD,
    Compression("xz", ".xz", (b"\xfd7zXZ\0",), lzma.LZMADecompressor, 2 << 10),
    Compression("bzip2", ".bz2", tuple(b"BZh%d1AY&SY" % n for n in range(1, 10)), bz2.BZ2Decompressor, 64),
)


def compression_of(head: bytes) -> Compression | None:
    """Return the compression of a file that starts with these bytes, or None if it is not compressed."""
    return next((compression for compression in COMPRESSIONS if head.startswith(compression.magics)), None)
