"""NVIDIA cubins. Verdicts come from the bytes; nvdisasm is needed only to show the code."""

from triage.containers import elf
from triage.containers.member import Member
from triage.kernels.reader import Context, Format
from triage.model.kernel import Snapshot


def read(member: Member, context: Context) -> Snapshot:
    from triage.kernels.formats.cubin.reader import CubinReader

    return CubinReader(member, context).snapshot()


FORMAT = Format(
    "a cubin", lambda member: elf.machine(member.magic) == elf.EM_CUDA, read, suffixes=(".cubin",)
)
