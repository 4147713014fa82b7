"""A code object's MessagePack note, and the target in its header."""

import msgspec
from msgspec import Struct

from triage.containers.elf import Elf
from triage.containers.messagepack import unpack
from triage.containers.targets import target_in
from triage.model.errors import Unreadable

NT_AMDGPU_METADATA = 32
OSABI_HSA = 64

# The low byte of e_flags, from 0x20. Only version 3 lacks the target in its note.
PROCESSOR_ROWS = """
    600 601 700 701 702 703 704 - 801 802 803 810 900 902 904 906
    908 909 90c 1010 1011 1012 1030 1031 1032 1033 602 705 805 1035 1034 90a
    940 1100 1013 1150 1103 1036 1101 1102 1200 1250 1151 941 942 - 1201 950
    1310 9-generic 10-1-generic 10-3-generic 11-generic 1152 - 1154
    1153 12-generic 1251 12-5-generic 1172 1170 1171 9-4-generic
    - - 11-7-generic 13-generic
"""
PROCESSORS = dict(enumerate(PROCESSOR_ROWS.split(), 0x20)) | {0xEB: "1250-strict"}


class Entry(Struct, gc=False, kw_only=True):
    """One kernel's metadata. The fields are in the order of the note, which msgspec decodes fastest."""

    agpr: int | None = msgspec.field(name=".agpr_count", default=None)
    lds: int | None = msgspec.field(name=".group_segment_fixed_size", default=None)
    workgroup: int = msgspec.field(name=".max_flat_workgroup_size", default=1024)
    scratch: int | None = msgspec.field(name=".private_segment_fixed_size", default=None)
    sgpr: int | None = msgspec.field(name=".sgpr_count", default=None)
    sgpr_spills: int | None = msgspec.field(name=".sgpr_spill_count", default=None)
    symbol: str = msgspec.field(name=".symbol")
    vgpr: int | None = msgspec.field(name=".vgpr_count", default=None)
    vgpr_spills: int | None = msgspec.field(name=".vgpr_spill_count", default=None)
    wave: int = msgspec.field(name=".wavefront_size", default=64)


class Note(Struct):
    """The parts of the metadata note that a list of kernels needs."""

    kernels: list[Entry] = msgspec.field(name="amdhsa.kernels", default=[])
    target: str = msgspec.field(name="amdhsa.target", default="")


def raw_notes(file: Elf) -> list[memoryview]:
    """Return the bytes of each metadata note. Linking several assembled objects leaves a note for each."""
    if not file.sections:
        raise Unreadable("its section table was stripped")
    if file.os_abi == OSABI_HSA and file.abi_version == 0:
        raise Unreadable("it is a version 2 code object; versions 3 to 6 can be read")
    return [data for owner, kind, data in file.notes() if (owner, kind) == (b"AMDGPU", NT_AMDGPU_METADATA)]


def decode(notes: list[memoryview]) -> list[Note]:
    """Decode the metadata notes."""
    return [unpack(data, Note) for data in notes]


def target(file: Elf, notes: list[Note]) -> str:
    """Return the target, such as gfx90a:xnack-, from the notes or else from the ELF header."""
    for note in notes:
        if "-gfx" in note.target and (named := target_in(note.target)):
            return named
    number = PROCESSORS.get(file.flags & 0xFF, "-")
    name = f"gfx{number}" if number != "-" else f"amdgcn-{file.flags & 0xFF:#x}"
    if file.abi_version < 2:  # one bit a feature, which cannot tell "on" from "any"
        return name
    states = {"sramecc": file.flags >> 10 & 3, "xnack": file.flags >> 8 & 3}
    return name + "".join(f":{feature}{'-+'[state - 2]}" for feature, state in states.items() if state > 1)
