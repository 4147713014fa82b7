"""AMDGPU code objects, versions 3 to 6."""

from triage.containers import elf
from triage.containers.member import Member
from triage.kernels.formats.codeobject.kernel_list import read_kernel_list
from triage.kernels.formats.codeobject.stage import CodeObject
from triage.kernels.reader import Context, Format, Level
from triage.model.kernel import Snapshot, Unreached


def recognises(member: Member) -> bool:
    """Return whether the member is an ELF file for AMDGPU."""
    return elf.machine(member.magic) == elf.EM_AMDGPU


def read(member: Member, context: Context, is_hand_written: bool = False) -> Snapshot:
    """Return the kernels of a code object. Code that was written by hand can branch between functions."""
    file = elf.Elf(member.blob)
    listed = read_kernel_list(file)
    code = CodeObject(file, member.origin, listed.target, listed.notes_digest, context, is_hand_written)
    kernels = listed.kernels(code)
    if not kernels and (table := file.symbol_table()):
        # A module with no entry points: the functions that it exports stand in for them.
        exported = {s.name for s in file.symbols(table) if s.type == elf.STT_FUNC and s.binding and s.section}
        if exported:
            units = code.unreached()
            return Snapshot(
                kernels=[unit for unit in units if unit.symbol in exported],
                outside=[unit for unit in units if unit.symbol not in exported],
            )
    return Snapshot(kernels=kernels, unreached=[Unreached(code.digest, code.unreached)])


FORMAT = Format("an AMDGPU code object", recognises, read, {"isa": Level.MACHINE_CODE}, (".hsaco", ".co"))
