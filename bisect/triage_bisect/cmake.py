"""Builds a CMake project that says nothing about triage."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from triage_bisect.errors import DriverError
from triage_bisect.folders import entries
from triage_bisect.programs import find
from triage_bisect.settings import Settings
from triage_bisect.toolchain import hip_compiler, probe_hip
from triage_bisect.workspace import Workspace

# project(x VERSION 1 LANGUAGES CXX HIP), enable_language(HIP)
LANGUAGES = re.compile(r"(?i:\bproject\s*\(\s*[^\s()]+|\benable_language\s*\()([^()]{0,2000})\)")
# set(CMAKE_HIP_ARCHITECTURES gfx90a)
OWN_HIP_TARGETS = re.compile(r"(?i:\bset)\s*\(\s*CMAKE_HIP_ARCHITECTURES\b")
# # a comment
COMMENT = re.compile(r"#.*")
NO_HIP_COMPILER = (
    "found neither hipcc nor amdclang++; install ROCm or set ROCM_PATH (`triage doctor` shows more)"
)


class CMakeBuild(Struct):
    configure: list[str]
    build: list[str]
    environment: dict[str, str]
    scripts: str  # the text of all the project's CMake files


def plan_cmake(workspace: Workspace, settings: Settings, environment: Mapping[str, str]) -> CMakeBuild:
    """Compilers are chosen through variables, so that the project's and the user's own choices win."""
    cmake = next(iter(find("cmake", environment)), None)
    if cmake is None:
        raise DriverError("cmake is not installed; install it, or give the build command with --build")
    project = workspace.source / settings.directory
    scripts = _scripts(project)
    configure = [str(cmake), "-S", str(project), "-B", str(workspace.build), "--no-warn-unused-cli"]
    if amd := ";".join(target for target in settings.arch if target.startswith("gfx")):
        configure += [
            f"-D{name}={amd}" for name in ("GPU_TARGETS", "AMDGPU_TARGETS", "CMAKE_HIP_ARCHITECTURES")
        ]
    plan = CMakeBuild(
        configure=configure,
        build=[str(cmake), "--build", str(workspace.build)],
        environment={**_defaults(environment), **environment},
        scripts=scripts,
    )
    _choose_compilers(plan, workspace, settings)
    plan.configure += map(workspace.expand, settings.cmake_args)
    return plan


def _scripts(project: Path) -> str:
    paths = (path for path, _ in entries(project, (".git",)) if path.endswith(("/CMakeLists.txt", ".cmake")))
    return "\n".join(Path(path).read_text(errors="replace") for path in paths if os.path.isfile(path))


def _defaults(environment: Mapping[str, str]) -> dict[str, str]:
    ninja = {"CMAKE_GENERATOR": "Ninja"} if shutil.which("ninja", path=environment["PATH"]) else {}
    return ninja | {"CMAKE_BUILD_PARALLEL_LEVEL": str(len(os.sched_getaffinity(0)))}


def _choose_compilers(plan: CMakeBuild, workspace: Workspace, settings: Settings) -> None:
    scripts = COMMENT.sub("", plan.scripts)
    languages = {word.strip('"') for listed in LANGUAGES.findall(scripts) for word in listed.split()}
    wants_hip_as_cxx = "hip::device" in scripts or not languages & {"HIP", "CUDA"}
    if not wants_hip_as_cxx and "HIP" not in languages:
        return
    compiler = hip_compiler(plan.environment)
    if compiler is None:
        chosen = plan.environment.keys() & {"CXX", "HIPCXX"} or "_COMPILER" in scripts + "".join(
            settings.cmake_args
        )
        if not chosen:
            raise DriverError(NO_HIP_COMPILER)
        return
    prefix = _rocm_prefix(compiler)
    if prefix:
        plan.environment.setdefault("ROCM_PATH", str(prefix))
        # With hipcc, CMake cannot work out the name of Debian's lib/x86_64-linux-gnu.
        folders = {prefix, *(package.parent for package in prefix.glob("lib/*/cmake/hip"))}
        for folder in sorted(folders - {Path("/usr")}):  # naming /usr would put its programs before PATH's
            _append(plan.environment, "CMAKE_PREFIX_PATH", str(folder), os.pathsep)
    if wants_hip_as_cxx:
        plan.environment.setdefault("CXX", str(compiler))
    if "HIP" in languages:
        if not settings.arch and not OWN_HIP_TARGETS.search(scripts):
            targets = plan.environment["HCC_AMDGPU_TARGET"].replace(",", ";")
            plan.configure.append(f"-DCMAKE_HIP_ARCHITECTURES={targets}")
        _set_up_hip_language(plan, workspace, compiler, Path(plan.environment.get("ROCM_PATH", "/usr")))


def _rocm_prefix(compiler: Path) -> Path | None:
    """None for a wrapper script that lies outside any install."""
    return next(
        (folder for folder in compiler.resolve().parents[1:4] if (folder / "include/hip").is_dir()), None
    )


def _set_up_hip_language(plan: CMakeBuild, workspace: Workspace, compiler: Path, prefix: Path) -> None:
    """CMake's HIP language refuses hipcc, so it gets the clang behind it."""
    files = list(map(Path, probe_hip(compiler, plan.environment)["files"]))
    for clang in (path.with_name("clang++") for path in files if path.name.partition("-")[0] == "clang"):
        if clang.exists():
            plan.environment.setdefault("HIPCXX", str(clang))
    package = next(prefix.glob("lib/*/cmake/hip-lang/hip-lang-config.cmake"), None)
    if package is None:
        return
    # Debian keeps the device libraries and the CMake package where neither clang nor CMake looks.
    _append(plan.environment, "HIPFLAGS", f"--rocm-path={prefix}", " ")
    for library in (path for path in files if path.name == "ocml.bc"):
        plan.environment.setdefault("HIP_DEVICE_LIB_PATH", str(library.parent))
    stand_in = workspace.scratch / "rocm/lib/cmake/hip-lang" / package.name
    stand_in.parent.mkdir(parents=True)
    stand_in.write_text(f'include("{package}")\n')
    plan.configure.append(f"-DCMAKE_HIP_COMPILER_ROCM_ROOT={workspace.scratch / 'rocm'}")


def _append(environment: dict[str, str], name: str, value: str, separator: str) -> None:
    environment[name] = separator.join(filter(None, (environment.get(name), value)))
