"""TorchInductor's output_code.py: its Triton and C++ kernels, and the code that launches them."""

import re

from triage.containers.member import Member
from triage.kernels.reader import Format, Level, reader_in

# The line that a generated module has, bare or as TORCH_LOGS=output_code prints it.
MARK = re.compile(
    r"(?:^|\[__output_code\] )(?:async_compile = AsyncCompile\(\)|cpp_wrapper_src = \()$", re.MULTILINE
)
# PyTorch's own sources can hold the mark, but not together with one of these.
IMPORTS = ("from ctypes import c_void_p, c_long", "import CppWrapperCodeCache\n")
# The first line of a module, by which it is known when a long docstring or a cut hides the mark.
FIRST_LINE = "# AOT ID: ["


def recognises(member: Member) -> bool:
    """Return whether the member is a module that Inductor generated, or a log that prints one."""
    head = member.head
    if head.lstrip().startswith(FIRST_LINE):
        return True
    return any(line in head for line in IMPORTS) and bool(MARK.search(head))


FORMAT = Format(
    "Inductor's output code", recognises, reader_in(__name__), {"inductor": Level.SOURCE}, ("output_code.py",)
)
