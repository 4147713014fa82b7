"""`triage doctor`: which tools are installed, and what is lost without the others."""

import tempfile
from pathlib import Path

from msgspec import Struct

from triage.jobs.programs import programs
from triage_bisect.programs import version_of
from triage_bisect.settings import Settings
from triage_bisect.toolchain import build_environment, installed_gpus, probe_hip, try_compiling

# The names that can stand for each tool, and what is lost without it.
TOOLS = {
    ("git",): "compare, bisect and build cannot run",
    ("hipcc", "amdclang++"): "HIP projects cannot be built; diff, kernels and log still work",
    ("cmake",): "every build needs --build",
    ("ninja",): "CMake projects build with make",
    ("ccache",): "each revision compiles every source again",
    ("llvm-objdump",): "no ISA diffs; verdicts and resources stay",
    ("llvm-dis",): "LLVM bitcode, as in -fgpu-rdc objects, cannot be read",
    ("nvcc",): "CUDA projects cannot be built",
    ("nvdisasm",): "no SASS diffs; verdicts and resources stay",
    ("iree-compile",): "--recipe iree works only through IREE's Python API",
    ("rocgdb", "gdb"): "no pretty printers in gdb",
    ("lldb",): "no pretty printers in lldb",
}


class Tool(Struct):
    name: str
    path: str | None
    version: str | None
    others: list[str]
    without: str


class Diagnosis(Struct, kw_only=True):
    tools: list[Tool]
    gpus: list[str]
    default_targets: str
    hip_compiler: str | None = None  # the clang behind hipcc
    hip_problem: str | None = None  # why it could not compile a kernel


def diagnose() -> Diagnosis:
    environment = build_environment(Settings())
    diagnosis = Diagnosis(
        tools=[_tool(names, without) for names, without in TOOLS.items()],
        gpus=installed_gpus(environment),
        default_targets=environment["HCC_AMDGPU_TARGET"],
    )
    for compiler in [*programs("hipcc"), *programs("amdclang++")][:1]:
        diagnosis.hip_compiler = probe_hip(compiler, environment)["version"] or None
        with tempfile.TemporaryDirectory() as folder:
            diagnosis.hip_problem = try_compiling(compiler, environment, Path(folder))
    return diagnosis


def _tool(names: tuple[str, ...], without: str) -> Tool:
    found = [path for name in names for path in programs(name)]
    if not found:
        return Tool(names[0], None, None, [], without)
    version = ".".join(map(str, version_of(found[0]))) or None
    return Tool(next(filter(programs, names)), str(found[0]), version, list(map(str, found[1:])), without)
