"""One file and the compile that shows a failure or a kernel's numbers, apart from any project."""

from typing import Literal

from msgspec import Struct

Tool = Literal["clang", "llc", "opt", "iree-compile", "triton"]


class Compiler(Struct, frozen=True, kw_only=True):
    """A compiler with its options. The input and `-o OUTPUT` follow them."""

    tool: Tool
    program: str  # its path on the machine that ran it; for Triton, that of Python
    version: str  # as it gives it: "Debian clang version 22.1.8"
    flags: list[str] = []
    environment: dict[str, str] = {}  # the variables that bear on its output


class Standalone(Struct, frozen=True, kw_only=True):
    """A file that compiles by itself, and how to compile it."""

    stage: str  # in words: "optimised LLVM IR"
    suffix: str  # of the file's name: ".ll"
    code: str
    compiler: Compiler


class FailedCompile(Struct, kw_only=True):
    """The compile at which a build stopped."""

    command: list[str]
    failure: str
    reproducer: Standalone | None = None  # not reduced; None if no file fails in that way by itself
