"""ROCm's kpack archives, which hold the code objects that were split out of host libraries."""

import struct
from collections.abc import Iterator
from functools import partial

from msgspec import Struct

from triage.containers import limits, messagepack
from triage.containers.blob import Blob, Bytes
from triage.containers.compressions import ZSTD
from triage.containers.formats.container import Container
from triage.containers.member import Member
from triage.containers.unpacking import CHUNK, Unpacked, unpack, zstd_chunks
from triage.model.errors import Unreadable

HEADER = struct.Struct("<4sIQ")


class Entry(Struct):
    """The table of contents' record of one code object. `ordinal` is the number of its blob."""

    ordinal: int
    original_size: int | None = None


class Extent(Struct):
    """The place of an uncompressed code object in the archive."""

    offset: int
    size: int


class Contents(Struct):
    """The archive's table of contents."""

    toc: dict[str, dict[str, Entry]]  # by "lib/librocblas.so.5#0", then by target
    compression_scheme: str = "none"
    blobs: list[Extent] = []
    zstd_offset: int = 0
    zstd_size: int = 0


class Marker(Struct):
    """The contents of a host library's .rocm_kpack_ref section."""

    kernel_name: str
    kpack_search_paths: list[str] = []


class Reference(Bytes):
    """The section that a host library keeps in place of its GPU code.

    It names the kpack that has the code.
    """

    __slots__ = ("library", "paths")

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        # The section can be padded, and the marker's last string never ends in a NUL.
        marker = messagepack.unpack(data.rstrip(b"\0"), Marker, "its kpack reference")
        self.library = marker.kernel_name
        self.paths = marker.kpack_search_paths


def _frames(blob: Blob) -> list[Blob]:
    count = int.from_bytes(blob.read(0, 4), "little")
    limits.check_count(count)
    position = 4
    frames = []
    for _ in range(count):
        size = int.from_bytes(blob.read(position, 4), "little")
        frames.append(blob.slice(position + 4, size))
        position += 4 + size
    return frames


def _members(member: Member) -> Iterator[Member]:
    whole = member.blob
    _, version, offset = HEADER.unpack(whole.read(0, HEADER.size))
    if version != 1:
        raise Unreadable(f"unknown kpack version {version}")
    contents = messagepack.unpack(whole.peek(offset, whole.size), Contents, "its table of contents")
    compressed = contents.compression_scheme == "zstd-per-kernel"
    if compressed:
        blobs = _frames(whole.slice(contents.zstd_offset, contents.zstd_size))
    elif contents.compression_scheme == "none":
        blobs = [whole.slice(extent.offset, extent.size) for extent in contents.blobs]
    else:
        raise Unreadable(f"unknown kpack compression {contents.compression_scheme!r}")
    for name, entries in contents.toc.items():
        for target, entry in entries.items():
            if not 0 <= entry.ordinal < len(blobs):
                raise Unreadable(f"damaged: it lacks the code of {name} for {target}")
            blob = blobs[entry.ordinal]
            if compressed and entry.original_size is not None:
                blob = Unpacked(partial(zstd_chunks, blob), blob.size, entry.original_size)
            elif compressed:
                blob = unpack(ZSTD.decompress(blob.chunks(CHUNK)), blob.size)
            child = member.child(name.partition("#")[0], blob, target, holds_code=True)
            child.split_from = name.partition("#")[0]
            yield child


KPACK = Container(lambda member: member.magic.startswith(b"KPAK") and not member.head, _members)
