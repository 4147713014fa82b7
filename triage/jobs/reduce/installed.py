"""Finds the compiler that a saved report asks for. A report may come from anyone, so it runs nothing else."""

import os
import re
import shutil
import sys
from collections.abc import Iterator

from msgspec import structs

from triage.jobs.programs import programs
from triage.jobs.reduce.compilers.job import version_of
from triage.jobs.reduce.scripts import TRITON_VERSION
from triage.jobs.reduce.session import Session
from triage.model.reproducer import Compiler, Standalone, Tool
from triage.report.wording.reductions import VARIABLES

# /usr/lib/llvm-19/bin/clang, /opt/rocm/bin/amdclang++, /srv/venv/bin/python3.12
PROGRAM = re.compile(
    r"/(?!proc/|dev/)(?:[^./][^/]*/|\.\w[^/]*/)*(?:amd)?(?P<name>[a-z-]+?)(?:\+\+)?(?:-?[\d.]+)?"
)
# An option that names a file outside the clean folder, or that loads or starts other code.
UNSAFE_OPTION = re.compile(
    r"/|\.\.|^@|^--?load|plugin(?!-opt)|preprocess.*-with|fuse-ld|ld-path|wrapper|-config\b"
)
# TRITON_HIP_USE_BLOCK_PINGPONG
TRITON_VARIABLE = re.compile(r"(?:TRITON|AMDGCN|DISABLE|LLVM)_[A-Z0-9_]+")
# The 22.1.8 of "Debian clang version 22.1.8 (1~deb12u1)"
VERSION_NUMBER = re.compile(r"\d+\.\d+[\w.]*")


class CannotRun(Exception):
    """A reproducer cannot be run here. The message is a clause that says why."""


def version_number(version: str | None) -> str | None:
    """Return the number in a compiler's version, which clang and its llc share."""
    return next(iter(VERSION_NUMBER.findall(version or "")), None)


def installs(session: Session, tool: Tool, *first: str | None) -> Iterator[tuple[str, str]]:
    """Yield the path and the version of each install of a compiler, starting with these paths."""
    others = [sys.executable, "python3", "python"] if tool == "triton" else map(str, programs(tool))
    paths = (shutil.which(each) for each in [*first, os.environ.get(VARIABLES[tool]), *others] if each)
    for path in dict.fromkeys(map(os.path.abspath, filter(None, paths))):
        if tool != "triton":
            yield path, version_of(path)
        elif not (run := session.run([path, "-c", TRITON_VERSION], session.scratch)).status:
            yield path, run.log.strip().rpartition("\n")[2]


def installed(session: Session, compiler: Compiler, side: str = "") -> Compiler:
    """Return a report's compiler with the path that it has here, or raise CannotRun."""
    words = [*compiler.flags, *compiler.environment.values()]
    if unsafe := [
        *filter(UNSAFE_OPTION.search, words),
        *(n for n in compiler.environment if not TRITON_VARIABLE.fullmatch(n)),
    ]:
        raise CannotRun(f"triage does not run {unsafe[0]} from a saved report")
    named = PROGRAM.fullmatch(compiler.program)
    name = "python" if compiler.tool == "triton" else compiler.tool
    recorded = compiler.program if named and named["name"] == name else None
    variable = "_".join(filter(None, [side.upper(), VARIABLES[compiler.tool]]))
    for path, version in installs(session, compiler.tool, os.environ.get(variable), recorded):
        if version == compiler.version:
            return structs.replace(compiler, program=path)
    raise CannotRun(f"it needs {compiler.version}, which was not found; set {variable} to its path")


def runnable(session: Session, standalone: Standalone, side: str = "") -> Standalone:
    """Return a report's reproducer for the compiler that is installed here, or raise CannotRun."""
    if standalone.suffix == ".py":
        raise CannotRun("triage does not run Python source from a saved report")
    return structs.replace(standalone, compiler=installed(session, standalone.compiler, side))
