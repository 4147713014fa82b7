"""NVIDIA cubins. Verdicts come from the bytes; nvdisasm is needed only to show the code."""

from triage.containers import elf
from triage.containers.member import Member
from triage.kernels.reader import Format, Level, reader_in


def recognises(member: Member) -> bool:
    """Return whether the member is an ELF file for CUDA."""
    return elf.machine(member.magic) == elf.EM_CUDA


FORMAT = Format("a cubin", recognises, reader_in(__name__), {"sass": Level.MACHINE_CODE}, (".cubin",))
