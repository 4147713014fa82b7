"""The GPU code inside a host object, library or executable."""

import struct
from collections.abc import Iterator

from triage.containers import elf
from triage.containers.formats import bundles, kpack
from triage.containers.formats.container import Container
from triage.containers.member import Member
from triage.model.document import Gap
from triage.model.errors import Unreadable

BUNDLE_SECTION = bundles.MAGIC.decode()
GPU_SECTIONS = (".hip_fatbin", ".llvm.offloading", ".nv_fatbin", "__nv_relfatbin")
GPU_MACHINES = (elf.EM_AMDGPU, elf.EM_CUDA, elf.EM_INTELGT)
COFF_SECTIONS = (b".hip_fat", b".nv_fatb")  # Windows cuts names to eight letters
COFF_AMD64 = b"\x64\x86"
COFF_HEADER = struct.Struct("<2xH4xIIH2x")
COFF_SECTION = struct.Struct("<8sI4xII16x")


def _is_host_elf(member: Member) -> bool:
    if not member.magic.startswith(elf.MAGIC) or elf.machine(member.magic) in GPU_MACHINES:
        return False
    # GPU runtimes exist only for 64-bit little-endian hosts.
    return len(member.magic) < elf.HEADER.size or member.magic[4:6] == b"\2\1"


def _elf_members(member: Member) -> Iterator[Member | Gap]:
    file = elf.Elf(member.blob)
    sections = {section.name: section for section in file.sections}
    if not sections and file.type != elf.ET_CORE:
        raise Unreadable("its section table was stripped, so its GPU code cannot be found")
    if reference := sections.get(".rocm_kpack_ref"):
        yield member.child("", kpack.Reference(file.contents(reference).read()))
        return
    for section in file.sections:
        target = None
        if section.name.startswith(BUNDLE_SECTION):
            target = bundles.target_of(section.name.removeprefix(BUNDLE_SECTION))
            if target is None:
                continue
        elif section.name not in GPU_SECTIONS:
            continue
        contents = file.contents(section)
        if contents.size:
            yield member.child("", contents, target, holds_code=True)


def _coff_header(member: Member) -> int | None:
    """Return the offset of the COFF header of a Windows binary, or None for any other file."""
    magic = member.magic
    if magic.startswith(COFF_AMD64) and magic[16:18] == b"\0\0" and magic[20:21] in (b".", b"/"):
        return 0
    signature = int.from_bytes(magic[0x3C:0x40], "little")
    return signature + 4 if magic.startswith(b"MZ") and member.blob.peek(signature, 4) == b"PE\0\0" else None


def _coff_members(member: Member) -> Iterator[Member]:
    blob, header = member.blob, _coff_header(member) or 0
    count, symbols, symbol_count, optional = COFF_HEADER.unpack(blob.read(header, COFF_HEADER.size))
    table = blob.read(header + COFF_HEADER.size + optional, count * COFF_SECTION.size)
    for name, used, size, offset in COFF_SECTION.iter_unpack(table):
        if name.startswith(b"/") and name[1:].rstrip(b"\0").isdigit():  # in the strings after the symbols
            name = blob.read(symbols + 18 * symbol_count + int(name[1:].rstrip(b"\0")), 8)
        contents = blob.slice(offset, min(used or size, size) if offset else 0)
        if name in COFF_SECTIONS and contents.size:
            yield member.child("", contents, holds_code=True)


HOST_ELF = Container(_is_host_elf, _elf_members)
HOST_COFF = Container(lambda member: _coff_header(member) is not None, _coff_members)
