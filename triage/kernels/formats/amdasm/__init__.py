"""AMDGPU assembly, from clang, llc, Triton or IREE, or written by hand."""

import re

from triage.containers.member import HEAD_BYTES, Member
from triage.kernels.reader import Format, Level, reader_in

# The first line that is no comment is a directive, unlike in a log or a script that quotes assembly: .text
FIRST_LINE = re.compile(r"(?:(?>\s*+(?:(?:;|//|#).*+|/\*(?s:.*?)\*/)))*+\s*+\.(?!version\b)[a-z]")
# With such a name, a file can also start with a label, an assignment or an instruction: gemm.s, macros.inc
FILE_NAME = re.compile(r"\.(?:s|asm|inc|isa|gcn|amdgcn|rocmasm)$", re.IGNORECASE)
# A directive or an instruction of no other assembler: .amdhsa_kernel gemm, s_endpgm, v_add_f32 v0, v1, v2
AMDGPU_STATEMENT = re.compile(
    r"^[ \t]*+(?:\.(?:amdgcn_target|amdhsa_|amdgpu_|hsa_code_object_isa|section\s++\.AMDGPU\.)"
    r"|s_(?:endpgm|barrier)[ \t]*+(?:$|;.|//|/\*)|s_waitcnt[ \t]++\w"
    r"|[sv]_\w+_[biuf](?:16|32|64)\w*+[ \t]++[\w\\]"
    r"|(?:s|buffer|global|flat|ds)_(?:load|store|read|write)\w*+[ \t]++[vsa\\])",
    re.MULTILINE,
)
# .include "macros.inc"
ASSEMBLER_INCLUDE = re.compile(r"^[ \t]*+\.include\b", re.MULTILINE)
# #include "body.h"
PREPROCESSOR_INCLUDE = re.compile(r'^[ \t]*+#[ \t]*+include[ \t]*+"', re.MULTILINE)


def recognises(member: Member) -> bool:
    """Return whether this looks like AMDGPU assembly, or like assembly that may include some."""
    head = member.head
    if not head or not (FIRST_LINE.match(head) or FILE_NAME.search(member.origin)):
        return False
    if AMDGPU_STATEMENT.search(head) or ASSEMBLER_INCLUDE.search(head):
        return True
    if member.origin.endswith(".S") and PREPROCESSOR_INCLUDE.search(head):
        return True
    return member.blob.size > HEAD_BYTES and AMDGPU_STATEMENT.search(member.text()) is not None


FORMAT = Format(
    "AMDGPU assembly",
    recognises,
    reader_in(__name__),
    {"asm": Level.ASSEMBLY},
    suffixes=(".amdgcn", ".rocmasm"),
    unterminated="asm",
    has_includes=True,
)
