"""AMDGPU assembly, from clang, llc, Triton or IREE, or written by hand."""

import re

from triage.containers.member import Member
from triage.kernels.reader import Context, Format
from triage.model.kernel import Snapshot

# The first line that is no comment is a directive, unlike in a log or a script that quotes assembly: .text
FIRST_LINE = re.compile(r"(?:(?>\s*+(?:(?:;|//|#).*+|/\*(?s:.*?)\*/)))*+\s*+\.(?!version\b)[a-z]")
# .amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
AMDGPU_DIRECTIVE = re.compile(
    r"^[ \t]*+\.(?:amdgcn_target|amdhsa_kernel|amdgpu_hsa_kernel|hsa_code_object_isa|section\s++\.AMDGPU\.)",
    re.MULTILINE,
)


def recognises(member: Member) -> bool:
    return bool(FIRST_LINE.match(member.head) and AMDGPU_DIRECTIVE.search(member.head))


def read(member: Member, context: Context) -> Snapshot:
    from triage.kernels.formats.amdasm.units import read_text

    return read_text(member.text(), member, context)


FORMAT = Format("AMDGPU assembly", recognises, read, suffixes=(".amdgcn", ".rocmasm"), unterminated="asm")
