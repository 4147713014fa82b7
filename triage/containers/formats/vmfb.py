"""IREE's compiled modules: a flatbuffer, alone or in a zip, with code objects, PTX or SPIR-V inside it."""

import re
from collections.abc import Iterator

from triage.containers.blob import Blob, Slice
from triage.containers.formats.container import Container
from triage.containers.member import Member

# A zip whose first entry is module.fb, or a flatbuffer's size, the offset of its root and its identifier.
START = re.compile(rb"PK\x03\x04.{22}\x09\x00..module\.fb|.{3}[\0-\x7f].{3}\0IREE", re.DOTALL)
# The start of an AMDGPU or CUDA ELF file
ELF_START = re.compile(rb"\x7fELF.{14}[\xe0\xbe]\0", re.DOTALL)
# .version 7.6
PTX_START = re.compile(rb"\.version \d+\.\d+\n")
# SPIR-V's magic number and version
SPIRV_START = re.compile(rb"\x03\x02\x23\x07\0[\0-\x0f]\x01\0")
IMAGE_STARTS = (ELF_START, PTX_START, SPIRV_START)
PROGRAM = "the launch code and constants of an IREE module"
CHUNK_BYTES = 16 << 20  # a module can hold gigabytes of weights
OVERLAP_BYTES = 32
LONGEST_COMMENT = 512  # in front of PTX's .version


class Program(Slice):
    """The whole module. It stands for the launch code and the constants, which no reader takes apart."""

    __slots__ = ("kernels_are_apart",)

    def __init__(self, whole: Blob, kernels_are_apart: bool) -> None:
        super().__init__(whole, 0, whole.size)
        self.kernels_are_apart = kernels_are_apart  # whether they were found, and are members of their own


def _starts(blob: Blob) -> Iterator[tuple[int, re.Pattern[bytes]]]:
    for offset in range(0, blob.size, CHUNK_BYTES):
        chunk = blob.peek(offset, CHUNK_BYTES + OVERLAP_BYTES)
        found = {match.start(): kind for kind in IMAGE_STARTS for match in kind.finditer(chunk)}
        yield from ((offset + at, found[at]) for at in sorted(found) if at < CHUNK_BYTES)


def _images(blob: Blob) -> Iterator[Blob]:
    """Yield each image. In a flatbuffer, a vector or string follows its length in elements."""
    end = 0
    for start, kind in _starts(blob):
        if start < max(end, 4):
            continue
        # PTX begins with comments. Its length is the last thing in front of it that has a zero byte.
        before = blob.read(max(0, start - LONGEST_COMMENT), min(start, LONGEST_COMMENT))
        start -= len(before) - before.rfind(b"\0") - 1 if kind is PTX_START else 0
        size = int.from_bytes(blob.peek(max(0, start - 4), 4), "little") * (4 if kind is SPIRV_START else 1)
        if size:
            yield blob.slice(start, size)
            end = start + size


def _members(member: Member) -> Iterator[Member]:
    images = list(_images(member.blob))
    yield from (member.child("", image, holds_code=True) for image in images)
    yield member.child("", Program(member.blob, kernels_are_apart=bool(images)))


VMFB = Container(lambda member: bool(START.match(member.magic)), _members)
