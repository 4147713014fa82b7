"""LLVM IR, as text and as bitcode."""

import re

from triage.containers.member import Member
from triage.kernels.formats.llvm import bitcode
from triage.kernels.reader import Format, Level, reader_in

# The first line that is no comment decides, since logs and Python sources quote IR too.
# define amdgpu_kernel void @scale(ptr %x) {
FIRST_LINE = re.compile(
    r"""(?:(?>\s*+;(?!\ ModuleID\ =\ ').*+))*+\s*+
    (?: ;\ ModuleID\ =\ ' | source_filename\ =\ " | target\ (?:triple|datalayout)\ =\ " | module\ asm\ "
      | (?:define|declare)\ [^@\n]*+@(?:"[^"\n]*+"|[-\w$.]++)\ ?\(
      | %(?:"[^"\n]*+"|[-\w$.]++)\ =\ type\b | \$\S++\ =\ comdat\b
      | @(?:"[^"\n]*+"|[-\w$.]++)\ =\ [\w() ]{0,200}\b(?:global|constant|alias)\ )""",
    re.VERBOSE,
)
# target triple = "amdgcn-amd-amdhsa"
TRIPLE = re.compile(r'target triple = "([^"\n]*+)"')
DEVICES = ("amdgcn", "amdgpu", "r600", "nvptx", "spir", "dxil", "air64")


def recognises(member: Member) -> bool:
    """Return whether the member is bitcode, or text whose first statement is LLVM IR."""
    return member.magic.startswith(bitcode.MAGICS) or FIRST_LINE.match(member.head) is not None


def is_host_triple(triple: str | None) -> bool:
    """Return whether a target triple is known, and is not a GPU's."""
    return triple is not None and triple != "" and not triple.startswith(DEVICES)


def is_host(member: Member) -> bool:
    """Return whether the member is LLVM IR for a CPU. This reads little and runs no program."""
    if member.magic.startswith(bitcode.MAGICS):
        return is_host_triple(bitcode.triple(member.blob))
    match = TRIPLE.search(member.head) if recognises(member) else None
    return match is not None and is_host_triple(match[1])


FORMAT = Format(
    "LLVM IR",
    recognises,
    reader_in(__name__),
    {"llvm": Level.LLVM_IR},
    suffixes=(".ll", ".llir", ".bc"),
    unterminated="llvm",
)
