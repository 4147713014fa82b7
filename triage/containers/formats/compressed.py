"""A single compressed file, such as kernels.ll.gz or build.tar.zst."""

from collections.abc import Iterator

from triage.containers.compressions import compression_of
from triage.containers.formats.container import Container
from triage.containers.member import Member
from triage.containers.unpacking import CHUNK, unpack


def _members(member: Member) -> Iterator[Member]:
    if compression := compression_of(member.magic):
        blob = unpack(compression.decompress(member.blob.chunks(CHUNK)), member.blob.size)
        yield Member(member.origin.removesuffix(compression.suffix), blob, member.target)


COMPRESSED = Container(lambda member: bool(compression_of(member.magic)), _members)
