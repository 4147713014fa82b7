"""Configures and builds a CMake project, choosing its compilers and its build type if nobody else did."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct

from triage_bisect.build.cmake import file_api
from triage_bisect.build.cmake.detection import DetectionKey, Detections, detection_key
from triage_bisect.build.interception import write_script
from triage_bisect.cache.workspace import Workspace
from triage_bisect.git.repository import Repository
from triage_bisect.model.settings import Settings
from triage_bisect.system.errors import DriverError
from triage_bisect.system.folders import entries
from triage_bisect.system.process import Outcome
from triage_bisect.system.stamps import is_under
from triage_bisect.toolchain.hip import NO_HIP_COMPILER, clangs_behind, hip_compiler, probe_hip, rocm_prefix
from triage_bisect.toolchain.programs import find_programs

# project(x VERSION 1 LANGUAGES CXX HIP), enable_language(HIP)
LANGUAGES = re.compile(r"(?i:\bproject\s*\(\s*[^\s()]+|\benable_language\s*\()([^()]{0,2000})\)")
# -DCMAKE_BUILD_TYPE=, -DCMAKE_BUILD_TYPE:STRING=Debug
SETS_BUILD_TYPE = re.compile(r"(?:-D)?CMAKE_BUILD_TYPE[:=]")
# "/home/me/app/gpu.cmake" in "-DCMAKE_TOOLCHAIN_FILE=/home/me/app/gpu.cmake", or after -C or --toolchain
PATH_ARGUMENT = re.compile(r"(?:^(?:-C)?|(?<==))(/.*)")
TARGET_VARIABLES = ("GPU_TARGETS", "AMDGPU_TARGETS", "CMAKE_HIP_ARCHITECTURES")
DEFAULT_BUILD_TYPE = "Release"
# What a multi-config generator offers if nobody chose; the first is Debug.
STOCK_CONFIGURATIONS = {"Debug", "Release", "RelWithDebInfo"}
# # a comment
COMMENT = re.compile(r"#.*")


class CMakeBuild(Struct):
    """The commands and the environment for building one CMake project."""

    configure: list[str]
    build: list[str]
    environment: dict[str, str]
    detection: DetectionKey | None = None
    build_type: str | None = None  # known once the project is configured


def plan_cmake(
    workspace: Workspace, settings: Settings, environment: Mapping[str, str], repository: Repository
) -> CMakeBuild:
    """Work out how to build a project. Compilers are offered through variables, so any other choice wins."""
    cmake = next(iter(find_programs("cmake", environment)), None)
    if cmake is None:
        raise DriverError("cmake is not installed; install it, or give the build command with --build")
    project = workspace.source / settings.directory
    targets = [f"--target={name}" for name in settings.cmake_targets]
    plan = CMakeBuild(
        configure=[str(cmake), "-S", str(project), "-B", str(workspace.build), "--no-warn-unused-cli"],
        build=[str(cmake), "--build", str(workspace.build), *targets],
        environment={**_defaults(environment), **environment},
    )
    if amd := ";".join(target for target in settings.arch if target.startswith("gfx")):
        plan.configure += [f"-D{name}={amd}" for name in TARGET_VARIABLES]
    _choose_compilers(plan, workspace, settings, _scripts(project))
    plan.configure += [_in_checkout(workspace.expand(a), workspace, repository) for a in settings.cmake_args]
    if toolchain := environment.get("CMAKE_TOOLCHAIN_FILE"):
        plan.environment["CMAKE_TOOLCHAIN_FILE"] = _in_checkout(toolchain, workspace, repository)
    top_script = COMMENT.sub("", (project / "CMakeLists.txt").read_text("utf-8-sig", "replace"))
    plan.detection = detection_key(top_script, settings.cmake_args, plan.environment)
    return plan


def configure(
    plan: CMakeBuild, workspace: Workspace, detections: Detections, run: Callable[[list[str]], Outcome]
) -> file_api.Reply | Outcome:
    """Configure a project, and return CMake's account of it or how the step failed.

    If neither the project nor the user chose how to optimise, the build type is Release.
    """
    detections.restore(plan.detection, workspace)
    file_api.request_reply(workspace.build)
    if not (outcome := run(plan.configure)).succeeded:
        return outcome
    if plan.detection:
        detections.save(plan.detection, workspace)
    reply = file_api.Reply(workspace.build)
    if reply.is_multi_config:
        plan.build_type = _configuration_to_build(reply, plan.environment)
        plan.build += ["--config", plan.build_type]
        return reply
    # Only now can it be known that the project sets no default of its own, perhaps in a package's script.
    chosen = any(reply.configurations) or any(map(SETS_BUILD_TYPE.match, plan.configure))
    if not chosen and not reply.sets_optimization():
        if not (outcome := run([*plan.configure, f"-DCMAKE_BUILD_TYPE={DEFAULT_BUILD_TYPE}"])).succeeded:
            return outcome
        reply = file_api.Reply(workspace.build)
    plan.build_type = reply.configurations[0] or None
    return reply


def _configuration_to_build(reply: file_api.Reply, environment: Mapping[str, str]) -> str:
    """A multi-config generator ignores CMAKE_BUILD_TYPE, and would build Debug."""
    choices = (
        reply.cache.get("CMAKE_BUILD_TYPE"),
        environment.get("CMAKE_CONFIG_TYPE"),
        environment.get("CMAKE_BUILD_TYPE"),
        reply.cache.get("CMAKE_DEFAULT_BUILD_TYPE"),
    )
    offered = reply.configurations
    default = DEFAULT_BUILD_TYPE if set(offered) >= STOCK_CONFIGURATIONS else offered[0]
    chosen = next(filter(None, choices), default)
    return next((name for name in offered if name.lower() == chosen.lower()), chosen)


def _in_checkout(argument: str, workspace: Workspace, repository: Repository) -> str:
    """Point an argument that names a file of the working tree at this revision's copy, if it has one."""
    root = os.path.realpath(repository.root)

    def relocated(match: re.Match[str]) -> str:
        path = os.path.realpath(match[1])
        copy = workspace.source / os.path.relpath(path, root)
        return match[0].replace(match[1], str(copy)) if is_under(path, root) and copy.is_file() else match[0]

    return PATH_ARGUMENT.sub(relocated, argument)


def _scripts(project: Path) -> str:
    paths = (path for path, _ in entries(project, (".git",)) if path.endswith(("/CMakeLists.txt", ".cmake")))
    return "\n".join(Path(path).read_text(errors="replace") for path in paths if os.path.isfile(path))


def _defaults(environment: Mapping[str, str]) -> dict[str, str]:
    ninja = {"CMAKE_GENERATOR": "Ninja"} if shutil.which("ninja", path=environment["PATH"]) else {}
    return ninja | {"CMAKE_BUILD_PARALLEL_LEVEL": str(len(os.sched_getaffinity(0)))}


def _choose_compilers(plan: CMakeBuild, workspace: Workspace, settings: Settings, scripts: str) -> None:
    scripts = COMMENT.sub("", scripts)
    languages = {word.strip('"') for listed in LANGUAGES.findall(scripts) for word in listed.split()}
    wants_hip_as_cxx = "hip::device" in scripts or not languages & {"HIP", "CUDA"}
    if not wants_hip_as_cxx and "HIP" not in languages:
        return
    compiler = hip_compiler(plan.environment)
    if compiler is None:
        is_named = any("_COMPILER" in text for text in (scripts, *settings.cmake_args))
        if not is_named and plan.environment.keys().isdisjoint(("CXX", "HIPCXX")):
            raise DriverError(NO_HIP_COMPILER)
        return
    prefix = rocm_prefix(compiler, plan.environment)
    if prefix:
        if "ROCM_PATH" not in plan.environment:
            plan.environment["ROCM_PATH"] = str(prefix)
            # With ROCM_PATH set, clang no longer looks for the device libraries beside itself.
            if (libraries := prefix / "lib/llvm/amdgcn/bitcode").is_dir():
                plan.environment.setdefault("HIP_DEVICE_LIB_PATH", str(libraries))
        # With hipcc, CMake cannot work out the name of Debian's lib/x86_64-linux-gnu.
        folders = {prefix, *(package.parent for package in prefix.glob("lib/*/cmake/hip"))}
        for folder in sorted(folders - {Path("/usr")}):  # naming /usr would put its programs before PATH's
            _append(plan.environment, "CMAKE_PREFIX_PATH", str(folder), os.pathsep)
    if wants_hip_as_cxx:
        plan.environment.setdefault("CXX", str(compiler))
    if "HIP" in languages:
        _offer_default_targets(plan, workspace)
        _set_up_hip_language(plan, workspace, compiler, Path(plan.environment.get("ROCM_PATH", "/usr")))


def _offer_default_targets(plan: CMakeBuild, workspace: Workspace) -> None:
    """Answer in place of rocm_agent_enumerator, which CMake asks only if nothing else named a target.

    Setting CMAKE_HIP_ARCHITECTURES would override the choice of a preset or a toolchain file.
    """
    enumerator = workspace.scratch / "default-targets"
    targets = plan.environment["HCC_AMDGPU_TARGET"].split(",")
    write_script(enumerator, f"#!/bin/sh\nprintf '%s\\n' {shlex.join(targets)}\n")
    plan.configure.append(f"-D_CMAKE_HIP_ROCM_AGENT_ENUMERATOR={enumerator}")


def _set_up_hip_language(plan: CMakeBuild, workspace: Workspace, compiler: Path, prefix: Path) -> None:
    """Give CMake's HIP language the clang behind hipcc, since it refuses hipcc itself."""
    about = probe_hip(compiler, plan.environment)
    for clang in (path.with_name("clang++") for path in clangs_behind(about)):
        if clang.exists():
            plan.environment.setdefault("HIPCXX", str(clang))
    package = next(prefix.glob("lib/*/cmake/hip-lang/hip-lang-config.cmake"), None)
    if package is None:
        return
    # Debian keeps the device libraries and the CMake package where neither clang nor CMake looks.
    _append(plan.environment, "HIPFLAGS", f"--rocm-path={prefix}", " ")
    for library in (path for path in map(Path, about["files"]) if path.name == "ocml.bc"):
        plan.environment.setdefault("HIP_DEVICE_LIB_PATH", str(library.parent))
    stand_in = workspace.scratch / "rocm/lib/cmake/hip-lang" / package.name
    stand_in.parent.mkdir(parents=True)
    stand_in.write_text(f'include("{package}")\n')
    plan.configure.append(f"-DCMAKE_HIP_COMPILER_ROCM_ROOT={workspace.scratch / 'rocm'}")


def _append(environment: dict[str, str], name: str, value: str, separator: str) -> None:
    environment[name] = separator.join(filter(None, (environment.get(name), value)))
