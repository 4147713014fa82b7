"""Zip files (wheels among them), tar files and static libraries. Nothing is extracted by name."""

import re
import stat
import struct
import tarfile
import threading
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO, cast

from triage.containers import limits
from triage.containers.blob import Blob, File, as_file
from triage.containers.formats.container import Container
from triage.containers.formats.parallel_unzip import unpacked_in_parallel
from triage.containers.member import Member
from triage.containers.unpacking import Unpacked, chunks_of, unpack
from triage.model.document import Gap, Hides
from triage.model.errors import Unreadable

ZIP_DAMAGE = (zipfile.BadZipFile, OSError, ValueError, NotImplementedError, OverflowError, struct.error)
AR_HEADER = struct.Struct("16s12x6x6x8x10s2s")
# "/123": an offset into the table of long names
AR_LONG_NAME = re.compile(rb"/(\d+)")


class _FileForEachThread(threading.local):
    """Some releases of zipfile seek relative to wherever another thread left the file."""

    def __init__(self, blob: Blob) -> None:
        file = as_file(blob)
        self.read, self.seek, self.tell, self.seekable = file.read, file.seek, file.tell, file.seekable


def _zip_chunks(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[bytes]:
    if entry.flag_bits & 1:
        raise Unreadable("it is encrypted")
    try:
        file = archive.open(entry)
    except ZIP_DAMAGE as error:
        raise Unreadable(f"cannot unzip it: {error}") from error
    yield from chunks_of(file)


def _zip_members(member: Member) -> Iterator[Member]:
    try:
        archive = zipfile.ZipFile(cast(BinaryIO, _FileForEachThread(member.blob)))
    except ZIP_DAMAGE as error:
        raise Unreadable(f"truncated or damaged zip: {error}") from error
    entries, size = archive.infolist(), member.blob.size
    limits.check_count(len(entries))
    # Entries can share their compressed bytes, so the ratio of each proves nothing about the sum.
    limits.check_ratio(sum(entry.file_size for entry in entries), size)
    return unpacked_in_parallel(
        member.child(entry.filename, Unpacked(partial(_zip_chunks, archive, entry), size, entry.file_size))
        for entry in sorted(entries, key=lambda entry: entry.filename)
        if not entry.filename.endswith("/") and not stat.S_ISLNK(entry.external_attr >> 16)
    )


def _tar_blob(whole: Blob, archive: tarfile.TarFile, entry: tarfile.TarInfo) -> Blob:
    if not entry.issparse():
        return whole.slice(entry.offset_data, entry.size)
    limits.check_unpacked(entry.size, whole.size)
    file = archive.extractfile(entry)
    assert file
    return unpack(chunks_of(file), whole.size, entry.size)


def _tar_members(member: Member) -> Iterator[Member]:
    seen: dict[str, Blob] = {}
    try:
        with tarfile.open(fileobj=as_file(member.blob), mode="r:", errors="backslashreplace") as archive:
            position = -1
            for entry in archive:
                if entry.offset <= position:
                    raise Unreadable("damaged tar: an entry has a negative size")
                position = entry.offset
                if entry.isreg():
                    seen[entry.name] = _tar_blob(member.blob, archive, entry)
                elif entry.islnk() and entry.linkname in seen:
                    seen[entry.name] = seen[entry.linkname]
                else:
                    continue
                yield member.child(entry.name.removeprefix("./"), seen[entry.name])
            end = archive.offset
    except (tarfile.TarError, OSError, ValueError, OverflowError, RecursionError) as error:
        raise Unreadable(f"truncated or damaged tar: {error}") from error
    # tarfile stops without a word at a cut or damaged header.
    if member.blob.peek(end, tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise Unreadable("truncated or damaged tar: it lacks its end marker")


def _ar_entries(blob: Blob) -> Iterator[tuple[int, bytes, Blob]]:
    position = 8
    while position < blob.size:
        name, size, end = AR_HEADER.unpack(blob.read(position, AR_HEADER.size))
        if end != b"`\n" or not size.strip().isdigit():
            raise Unreadable(f"damaged archive: no member header at byte {position}")
        yield position, name.rstrip(), blob.slice(position + AR_HEADER.size, int(size))
        position += AR_HEADER.size + int(size) + int(size) % 2


def _last_indexed(name: bytes, index: Blob) -> int:
    """Return the greatest member offset in a static library's symbol index."""
    width = 4 if name == b"/" else 8
    count = int.from_bytes(index.peek(0, width), "big")
    offsets = index.peek(width, count * width)
    return max(
        (int.from_bytes(offsets[at : at + width], "big") for at in range(0, len(offsets), width)), default=0
    )


def _ar_members(member: Member) -> Iterator[Member | Gap]:
    if member.magic.startswith(b"!<thin>"):
        # Its members are other files. In a folder they are read in their own right.
        hides: Hides = "detail" if isinstance(member.blob, File) else "kernels"
        yield Gap(f"{member.origin}: a thin archive holds no code; name its object files", hides)
        return
    long_names = b""
    expected = position = 0
    for position, name, blob in _ar_entries(member.blob):  # noqa: B007 - the last one is checked below
        if name in (b"/", b"/SYM64/"):
            expected = expected or _last_indexed(name, blob)
            continue
        if name == b"//":
            long_names = blob.read()
            continue
        if match := AR_LONG_NAME.fullmatch(name):
            name = long_names[int(match[1]) : int(match[1]) + 4096].partition(b"\n")[0]
        elif name.startswith(b"#1/") and name[3:].isdigit():  # BSD: the name leads the data
            length = int(name[3:])
            name, blob = blob.read(0, length).rstrip(b"\0"), blob.slice(length, blob.size - length)
        yield member.child(name.removesuffix(b"/").decode(errors="replace"), blob)
    if expected > position:
        raise Unreadable("truncated: its index names members that it lacks")


ZIP = Container(lambda member: member.magic.startswith((b"PK\x03\x04", b"PK\x05\x06")), _zip_members)
TAR = Container(lambda member: member.magic[257:263] in (b"ustar\0", b"ustar "), _tar_members)
AR = Container(lambda member: member.magic.startswith((b"!<arch>\n", b"!<thin>\n")), _ar_members)
