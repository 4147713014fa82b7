"""`triage doctor`: which tools are installed, whether they work, and what is lost without the others."""

import tempfile
from pathlib import Path

from msgspec import Struct, structs

from triage.jobs.builds.revision import BuiltRevision, new_builder
from triage.jobs.programs import programs
from triage.jobs.project.project import BuildOptions, Project, driver_errors
from triage.model.errors import NoDetail, TriageError
from triage.model.kernel import Kernel
from triage_bisect.api import compilers
from triage_bisect.api.builds import Cache, Progress, Settings
from triage_bisect.api.programs import version_of
from triage_bisect.api.revisions import commit_sample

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
# CMake projects use HIP in two ways, which need different parts of an install.
SAMPLE_PROJECTS = {
    "enables the HIP language": "project(sample LANGUAGES HIP)\nadd_library(sample OBJECT kernel.hip)\n",
    "links hip::device": (
        "project(sample LANGUAGES CXX)\nfind_package(hip REQUIRED)\n"
        "set_source_files_properties(kernel.hip PROPERTIES LANGUAGE CXX)\n"
        "add_library(sample OBJECT kernel.hip)\ntarget_link_libraries(sample hip::device)\n"
    ),
}


class Tool(Struct):
    """One tool that triage can use, and where it was found."""

    name: str
    path: str | None
    version: str | None
    others: list[str]
    without: str
    problem: str | None = None  # why it does not start


class Diagnosis(Struct, kw_only=True):
    """All that `triage doctor` found out."""

    tools: list[Tool]
    gpus: list[str]
    default_targets: str
    hip_compiler: str | None = None  # the clang behind hipcc
    hip_problem: str | None = None  # why it could not compile a kernel
    # For each way of using HIP that was tried, why a CMake project gave no kernel; None if it gave one.
    cmake_problems: dict[str, str | None] = {}
    disassembles: bool = False
    disassembly_problem: str | None = None


def diagnose() -> Diagnosis:
    """Start each tool, and try the steps of a comparison on a sample kernel."""
    environment = compilers.build_environment(Settings())
    diagnosis = Diagnosis(
        tools=[_tool(names, without, environment) for names, without in TOOLS.items()],
        gpus=compilers.installed_gpus(environment),
        default_targets=environment["HCC_AMDGPU_TARGET"],
    )
    if compiler := compilers.hip_compiler(environment):
        diagnosis.hip_compiler = compilers.probe_hip(compiler, environment)["version"] or None
        diagnosis.hip_problem = compilers.compile_sample(compiler, environment)
    if compiler and not diagnosis.hip_problem and programs("cmake") and programs("git"):
        with tempfile.TemporaryDirectory() as folder:
            _try_cmake_projects(diagnosis, Path(folder))
    return diagnosis


def _try_cmake_projects(diagnosis: Diagnosis, folder: Path) -> None:
    for number, (style, script) in enumerate(SAMPLE_PROJECTS.items()):
        try:
            kernel = _build_sample(
                script, folder / f"project{number}", Cache(folder / "cache", limit=1 << 30)
            )
            diagnosis.cmake_problems[style] = None
            kernel.stages[-1].parts()
            diagnosis.disassembles = True
        except NoDetail as error:
            diagnosis.disassembly_problem = str(error)
        except TriageError as error:
            diagnosis.cmake_problems[style] = str(error)


def _build_sample(script: str, folder: Path, cache: Cache) -> Kernel:
    """Build a CMake project just as `triage compare` would, and return its kernel."""
    folder.mkdir()
    (folder / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.21)\n{script}")
    (folder / "kernel.hip").write_text(compilers.SAMPLE_KERNEL)
    with driver_errors():
        commit_sample(folder, "Sample")
        project = structs.replace(Project.open(BuildOptions(start=folder)), cache=cache)
        with new_builder(project, Progress()) as builder:
            spec = project.spec("the sample", project.source("HEAD"))
            snapshot = BuiltRevision.build_now(project, builder, spec).snapshot()
    if not snapshot.kernels:
        raise TriageError(snapshot.gaps[0].message if snapshot.gaps else "the build made no kernel")
    return snapshot.kernels[0]


def _tool(names: tuple[str, ...], without: str, environment: dict[str, str]) -> Tool:
    found = [path for name in names for path in programs(name)]
    if not found:
        return Tool(names[0], None, None, [], without)
    version = ".".join(map(str, version_of(found[0]))) or None
    others = list(map(str, found[1:]))
    problem = compilers.query([found[0], "--version"], environment).problem
    return Tool(next(filter(programs, names)), str(found[0]), version, others, without, problem)
