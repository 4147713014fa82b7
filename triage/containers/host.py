"""The GPU code inside a host object, library or executable."""

from collections.abc import Iterator

from triage.containers import bundles, elf, kpack
from triage.containers.blob import Blob
from triage.containers.container import Container
from triage.containers.member import Member
from triage.model.document import Gap
from triage.model.errors import Unreadable

BUNDLE_SECTION = bundles.MAGIC.decode()
GPU_SECTIONS = (".hip_fatbin", ".llvm.offloading", ".nv_fatbin", "__nv_relfatbin")
COFF_SECTIONS = (b".hip_fat", b".nv_fatb")  # Windows cuts names to eight letters


def _is_host_elf(member: Member) -> bool:
    if not member.magic.startswith(elf.MAGIC) or elf.machine(member.magic) in (elf.EM_AMDGPU, elf.EM_CUDA):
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


def _coff_sections(blob: Blob) -> Iterator[tuple[bytes, Blob]]:
    header = int.from_bytes(blob.read(0x3C, 4), "little") + 4
    count, optional = (int.from_bytes(blob.read(header + at, 2), "little") for at in (2, 16))
    table = blob.read(header + 20 + optional, count * 40)
    for at in range(0, len(table), 40):
        used, _, size, offset = (
            int.from_bytes(table[at + n : at + n + 4], "little") for n in (8, 12, 16, 20)
        )
        yield table[at : at + 8], blob.slice(offset, min(used, size))


def _is_pe(member: Member) -> bool:
    signature = int.from_bytes(member.magic[0x3C:0x40], "little")
    return member.magic.startswith(b"MZ") and member.blob.peek(signature, 4) == b"PE\0\0"


def _pe_members(member: Member) -> Iterator[Member]:
    for name, contents in _coff_sections(member.blob):
        if name in COFF_SECTIONS and contents.size:
            yield member.child("", contents, holds_code=True)


HOST_ELF = Container("host ELF", _is_host_elf, _elf_members)
HOST_PE = Container("Windows binary", _is_pe, _pe_members)
