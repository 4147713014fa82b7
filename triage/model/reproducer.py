"""One file and the compile that shows a failure or a kernel's numbers, apart from any project."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Tool = Literal["clang", "llc", "opt", "iree-compile", "triton"]
# The names of a kernel's dumps, apart from "ttir" and "ttgir".
DISPATCH, TRITON_METADATA = "dispatch.mlir", "json"
DumpName = Annotated[str, Meta(pattern=r"\A[a-z]+(?:\.mlir)?\Z")]
# These go into file names and scripts as they are.
Suffix = Annotated[str, Meta(pattern=r"\A\.[a-z]+\Z")]
VariableName = Annotated[str, Meta(pattern=r"\A[A-Za-z_][A-Za-z0-9_]*\Z")]
# A report may come from anyone, and must not lead out of the folder that a path is meant for.
PathInside = Annotated[str, Meta(pattern=r"\A(?!/|(?s:.*)\.\.)")]


class Compiler(Struct, frozen=True, kw_only=True):
    """A compiler with its options. The input and `-o OUTPUT` follow them."""

    tool: Tool
    program: str  # its path on the machine that ran it; for Triton, that of Python
    version: str  # as it gives it: "Debian clang version 22.1.8"
    flags: list[str] = []
    environment: dict[VariableName, str] = {}  # the variables that bear on its output


class Standalone(Struct, frozen=True, kw_only=True):
    """A file that compiles by itself, and how to compile it."""

    stage: str  # in words: "optimised LLVM IR"
    suffix: Suffix  # of the file's name: ".ll"
    code: str
    compiler: Compiler


class FailedCompile(Struct, kw_only=True):
    """The compile at which a build stopped."""

    command: list[str]
    failure: str
    kernel: str | None = None
    # The path, inside the cache's folder, of a file that fails in that way by itself. It is not reduced, and
    # may be a whole source with its headers, so it stays out of a report, which gets published.
    cached_input: PathInside | None = None
