"""Clang's offload bundles, plain and compressed, and the offload binaries of its new driver."""

import re
import struct
from collections.abc import Iterator
from functools import partial

from triage.containers import limits, unpacking
from triage.containers.blob import Blob, Bytes
from triage.containers.compressions import ZLIB, ZSTD
from triage.containers.formats.container import Container
from triage.containers.member import Member
from triage.containers.targets import target_in
from triage.model.errors import Unreadable

MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
COMPRESSED_MAGIC = b"CCOB"
OFFLOAD_MAGIC = b"\x10\xff\x10\xad"

ENTRY = struct.Struct("<QQQ")
# After the magic, version and method: the total size (not in version 1), the raw size and a hash.
COMPRESSED_SIZES = {1: struct.Struct("<I8x"), 2: struct.Struct("<II8x"), 3: struct.Struct("<QQ8x")}
OFFLOAD_HEADER = struct.Struct("<4xIQQQ")
OFFLOAD_ENTRY = struct.Struct("<8xQQQQ")
MAX_STRINGS = 64  # of one entry; clang writes three
# The offsets of a key and of its value. Version 2 adds the size of the value.
OFFLOAD_STRINGS = {1: struct.Struct("<QQ"), 2: struct.Struct("<QQ8x")}
# ; __CLANG_OFFLOAD_BUNDLE____START__ hip-amdgcn-amd-amdhsa--gfx90a
TEXT_MARKER = re.compile(r"^(?:[;#]|//) __CLANG_OFFLOAD_BUNDLE____(START|END)__ (\S+)\n?", re.MULTILINE)


def target_of(identifier: str) -> str | None:
    """Return the GPU target in a bundle entry's id, or None for the host's entry."""
    if identifier.startswith("host-"):
        return None
    return target_in(identifier) or identifier


def _plain(member: Member, blob: Blob) -> tuple[int, list[Member]]:
    count = int.from_bytes(blob.read(len(MAGIC), 8), "little")
    limits.check_count(count)
    position = end = len(MAGIC) + 8
    entries = []
    for _ in range(count):
        offset, size, length = ENTRY.unpack(blob.read(position, ENTRY.size))
        if not length:
            raise Unreadable("damaged bundle: an entry has no id")
        target = target_of(blob.read(position + ENTRY.size, length).decode(errors="replace"))
        position += ENTRY.size + length
        end = max(end, position, offset + size if size else 0)
        if size:
            contents = blob.slice(offset, size)
            entries += [member.child("", contents, target, holds_code=True)] if target else []
    return end, entries


def _compressed(member: Member, blob: Blob) -> tuple[int, list[Member]]:
    version, method = struct.unpack("<HH", blob.read(4, 4))
    if version not in COMPRESSED_SIZES or method > 1:
        raise Unreadable(f"unknown kind of compressed bundle (version {version}, method {method})")
    layout = COMPRESSED_SIZES[version]
    *total, raw = layout.unpack(blob.read(8, layout.size))
    start = 8 + layout.size
    size = total[0] - start if total else (ZSTD if method else ZLIB).frame_size(blob.slice(start))
    data = blob.slice(start, size)
    chunks = (
        partial(unpacking.zstd_chunks, data)
        if method
        else lambda: ZLIB.decompress(data.chunks(unpacking.CHUNK))
    )
    return start + size, [member.child("", unpacking.Unpacked(chunks, size, raw), holds_code=True)]


def _offload_binary(member: Member, blob: Blob) -> tuple[int, list[Member]]:
    """Return the size and the images of an offload binary.

    In version 1 the header ends with the size of the only entry, and in version 2 with the number of entries.
    """
    version, size, table, extent = OFFLOAD_HEADER.unpack(blob.read(0, OFFLOAD_HEADER.size))
    if version not in OFFLOAD_STRINGS or size < OFFLOAD_HEADER.size:
        raise Unreadable(f"damaged or unknown offload binary (version {version})")
    blob = blob.slice(0, size)
    count = 1 if version == 1 else extent
    limits.check_count(count)
    entries, layout = [], OFFLOAD_STRINGS[version]
    for strings, pairs, offset, length in OFFLOAD_ENTRY.iter_unpack(
        blob.read(table, count * OFFLOAD_ENTRY.size)
    ):
        if length or version == 1:  # an entry of version 2 can hold nothing but strings
            offsets = layout.iter_unpack(blob.read(strings, min(pairs, MAX_STRINGS) * layout.size))
            target = _offload_target(blob, offsets)
            entries.append(member.child("", blob.slice(offset, length), target, holds_code=True))
    return size, entries


def _offload_target(blob: Blob, offsets: Iterator[tuple[int, ...]]) -> str | None:
    def string(at: int) -> str:
        return blob.peek(at, 256).partition(b"\0")[0].decode(errors="replace")

    strings = {string(key): string(value) for key, value in offsets}
    arch = strings.get("arch", "")
    return arch if arch not in ("", "generic") else target_in(strings.get("triple", ""))


KINDS = {MAGIC: _plain, COMPRESSED_MAGIC: _compressed, OFFLOAD_MAGIC: _offload_binary}


def _members(member: Member) -> Iterator[Member]:
    """Yield the entries of every bundle.

    A library holds one bundle for each source, with zeros between them.
    """
    position = 0
    while position < member.blob.size:
        rest = member.blob.slice(position)
        start = rest.peek(0, len(MAGIC))
        read = next((read for magic, read in KINDS.items() if start.startswith(magic)), None)
        if read is None:
            raise Unreadable(f"truncated or damaged: no bundle begins at byte {position} of its GPU code")
        size, entries = read(member, rest)
        yield from entries
        position = member.blob.after_padding(position + size)


def _text_members(member: Member) -> Iterator[Member]:
    pieces = TEXT_MARKER.split(member.text())
    markers = pieces[1::3]
    for marker, identifier, text in zip(markers, pieces[2::3], pieces[3::3], strict=True):
        if marker == "START" and (target := target_of(identifier)):
            yield member.child("", Bytes(text.encode()), target)
    if markers[-1:] != ["END"]:
        raise Unreadable("truncated: its last bundle entry has no end marker")


BUNDLE = Container(lambda member: member.magic.startswith(tuple(KINDS)), _members)
TEXT_BUNDLE = Container(lambda member: bool(TEXT_MARKER.match(member.head.lstrip())), _text_members)
