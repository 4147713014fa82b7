"""CUDA fatbins: cubins and PTX for several targets, each perhaps compressed."""

import struct
from collections.abc import Iterator
from functools import partial

from triage.containers import unpacking
from triage.containers.blob import Blob, Slice
from triage.containers.formats.container import Container
from triage.containers.member import Member
from triage.model.errors import Unreadable

MAGIC = b"\x50\xed\x55\xba"
NVVM_MAGIC = b"\xed\x43\x4e\x7f"  # of a file of LTO IR or OptiX IR
# Magic, version, size of this header, size of the entries.
HEADER = struct.Struct("<4s2xHQ")
# Kind, size of this header, padded size, compressed size, SM version, flags, size when unpacked.
ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")
LTO_IR = 8
LZ4, ZSTD = 0x2000, 0x8000
LZ4_MAX_RATIO = 255


class LinkTimeIr(Slice):
    """An entry of LTO IR. It is packed in a way of NVIDIA's own, so its bytes do not tell what it is."""

    __slots__ = ()


def _lz4_chunks(blob: Blob, size: int) -> Iterator[bytes]:
    import lz4.block

    # The library allocates all that the header asks for before it looks at the data.
    if size > min(blob.size * LZ4_MAX_RATIO, 2**31 - 1):
        raise Unreadable(f"damaged: {blob.size} bytes of LZ4 data cannot unpack to {size}")
    try:
        yield lz4.block.decompress(blob.read(), uncompressed_size=size)
    except lz4.block.LZ4BlockError as error:
        raise Unreadable(f"damaged LZ4 data: {error}") from error


def _entries(member: Member, blob: Blob) -> Iterator[Member]:
    position = 0
    while position < blob.size:
        kind, header, padded, packed, version, flags, size = ENTRY.unpack(blob.read(position, ENTRY.size))
        if header < ENTRY.size:
            raise Unreadable("damaged: a fatbin entry's header is too short")
        contents = blob.slice(position + header, padded)
        position += header + padded
        if kind == LTO_IR:
            yield member.child("", LinkTimeIr(contents, 0, contents.size), f"sm_{version}", holds_code=True)
            continue
        if flags & (LZ4 | ZSTD):
            data = contents.slice(0, packed)
            chunks = partial(_lz4_chunks, data, size) if flags & LZ4 else partial(unpacking.zstd_chunks, data)
            contents = unpacking.Unpacked(chunks, packed, size)
        yield member.child("", contents, f"sm_{version}", holds_code=True)


def _members(member: Member) -> Iterator[Member]:
    """Yield the entries of every fatbin.

    A library holds one fatbin for each source, with zeros between them.
    """
    blob, position = member.blob, 0
    while (position := blob.after_padding(position)) < blob.size:
        magic, header, size = HEADER.unpack(blob.read(position, HEADER.size))
        if magic != MAGIC or header < HEADER.size:
            raise Unreadable(f"truncated or damaged: no fatbin begins at byte {position} of its GPU code")
        yield from _entries(member, blob.slice(position + header, size))
        position += header + size


FATBIN = Container(lambda member: member.magic.startswith(MAGIC), _members)
