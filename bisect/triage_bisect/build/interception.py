"""Puts the launcher between a build and its compilers, with no change to the project.

CMake takes it as a compiler launcher; anything else meets it as a wrapper on PATH. A compiler that is
called by its absolute path meets neither, so clang is also asked to log the jobs that it runs. Nor does
nvcc, but its host compiler logs the headers.
"""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import triage_bisect
from triage_bisect.cache.workspace import Workspace
from triage_bisect.launcher.compile_cache import FILE_NAMES, CacheSettings
from triage_bisect.launcher.headers import GCC_LOG_VARIABLE, logging_to
from triage_bisect.launcher.main import CALLS, PLAN_FILE, RECORDS, Plan
from triage_bisect.launcher.overrides import OverridePlan
from triage_bisect.launcher.probe_cache import DEVICE_PREPROCESSOR, DEVICE_PREPROCESSOR_SCRIPT

LAUNCHER_NAME = "launch"
JOB_LOG = "clang-jobs.log"
HEADER_LOG = "clang-headers.log"
GCC_LOG = "gcc-headers.d"
# hipcc, clang++-19
COMPILER_NAME = re.compile(r"hipcc|(amd)?clang(\+\+)?(-\d+)?")
# Compilers of IR and assembly, whose calls are only noted: llc-19, iree-compile
IR_TOOL_NAME = re.compile(
    r"(llc|opt|llvm-(mc|as|link)|(mlir|iree|triton)-opt|mlir-translate|iree-compile)(-\d+)?"
)
# hipconfig, llvm-ar, ld.lld
NEIGHBOUR_NAME = re.compile(r"\.?(hip|roc|amd|clang|llvm|lld|ld\.lld).*")
# CMake's own trial compiles are neither worth noting nor ever the same twice.
LAUNCHER = """#!/bin/sh
case "$PWD" in */CMakeFiles/*) unset CC_PRINT_OPTIONS CC_PRINT_HEADERS SUNPRO_DEPENDENCIES; exec "$@";; esac
exec {python} -IS -c {code} {scratch} "$@"
"""


def intercept(
    workspace: Workspace,
    environment: Mapping[str, str],
    *,
    on_path: bool,
    ccache: Mapping[str, str] | None,
    file_names: Iterable[str],
    overrides: OverridePlan | None,
) -> dict[str, str]:
    """Install the launcher in a workspace, and return the environment to build in.

    With `on_path`, each compiler on PATH gets a wrapper. Without `ccache`, the variables for
    that program, no compile is cached.
    """
    launcher = workspace.scratch / LAUNCHER_NAME
    code = f"import sys; sys.path.append({str(Path(triage_bisect.__file__).parent.parent)!r}); "
    code += "from triage_bisect.launcher.main import run; run()"
    quoted = {"python": sys.executable, "code": code, "scratch": str(workspace.scratch)}
    write_script(launcher, LAUNCHER.format_map({name: shlex.quote(text) for name, text in quoted.items()}))
    write_script(workspace.scratch / DEVICE_PREPROCESSOR, DEVICE_PREPROCESSOR_SCRIPT)
    plan = Plan(shim_folders=[], shims={}, cache=None, overrides=overrides)
    path = _shim_path(workspace, environment, launcher, plan) if on_path else environment["PATH"]
    if ccache is not None and (program := shutil.which("ccache", path=environment["PATH"])):
        plan["cache"] = CacheSettings(
            program=program, environment=dict(ccache), workspace=str(workspace.root)
        )
        (workspace.scratch / FILE_NAMES).write_bytes(os.fsencode("\0".join(file_names)))
    for folder in (RECORDS, CALLS):
        (workspace.scratch / folder).mkdir()
    (workspace.scratch / PLAN_FILE).write_text(json.dumps(plan))
    return {
        **environment,
        **{f"CMAKE_{language}_COMPILER_LAUNCHER": str(launcher) for language in ("C", "CXX", "HIP")},
        "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
        "PATH": path,
        "CC_PRINT_OPTIONS": "1",
        "CC_PRINT_OPTIONS_FILE": str(workspace.scratch / JOB_LOG),
        **logging_to(workspace.scratch / HEADER_LOG),
        GCC_LOG_VARIABLE: str(workspace.scratch / GCC_LOG),
        # A compiler cache that the project or the user set up is not keyed on the real compiler.
        "CCACHE_DISABLE": "1",
        "SCCACHE_RECACHE": "1",
    }


def _shim_path(workspace: Workspace, environment: Mapping[str, str], launcher: Path, plan: Plan) -> str:
    """Return PATH with a folder of wrappers in front of each folder that holds compilers."""
    folders: list[str] = []
    seen: set[str] = set()
    for folder in os.get_exec_path(environment):
        names = []
        if os.path.isabs(folder) and os.path.realpath(folder) not in seen:
            seen.add(os.path.realpath(folder))
            with suppress(OSError):
                names = os.listdir(folder)
        if any(map(_is_compiler, names)):
            mirror = workspace.scratch / f"prefix{len(seen)}" / "bin"
            plan["shims"] |= _mirror(Path(folder), names, mirror, launcher)
            plan["shim_folders"].append(str(mirror))
            folders.append(str(mirror))
        folders.append(folder)
    return os.pathsep.join(folders)


def _is_compiler(name: str) -> bool:
    return bool(COMPILER_NAME.fullmatch(name) or IR_TOOL_NAME.fullmatch(name))


def _mirror(real: Path, names: list[str], mirror: Path, launcher: Path) -> dict[str, str]:
    compilers = sorted(filter(_is_compiler, names), key=lambda name: (name != "hipcc", "clang" not in name))
    mirror_surroundings(real / compilers[0], mirror)
    for name in names:
        if name in compilers and os.access(real / name, os.X_OK):
            write_wrapper(mirror / name, launcher, real / name)
        elif NEIGHBOUR_NAME.fullmatch(name):
            (mirror / name).symlink_to(real / name)
    return {str(mirror / name): str(real / name) for name in compilers}


def mirror_surroundings(program: Path, mirror: Path) -> None:
    """Make a `bin` folder for wrappers, with links to the rest of the program's install beside it.

    Builds look for a toolkit around `which hipcc` or `which nvcc`, and must still find it.
    """
    mirror.mkdir(parents=True)
    with suppress(OSError):
        for neighbour in program.resolve().parent.parent.iterdir():
            if neighbour.name != mirror.name:
                (mirror.parent / neighbour.name).symlink_to(neighbour)


def write_script(path: Path, text: str) -> None:
    """Write an executable file."""
    path.write_bytes(os.fsencode(text))
    path.chmod(0o755)


def write_wrapper(path: Path, *command: str | Path) -> None:
    """Write a script that runs a command with the script's own arguments added."""
    write_script(path, f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
