"""Tells whether two machines, or one machine at two times, would build with the same tools."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from triage_bisect.model.settings import Settings
from triage_bisect.system.stamps import content_stamp, digest, stamp, with_compiler_libraries
from triage_bisect.toolchain.hip import build_environment, hip_compiler, probe_hip
from triage_bisect.toolchain.programs import find_programs

# hipcc, clang++-19, g++-12, iree-compile
TOOL_NAME = re.compile(
    r"(hipcc(\.pl|\.bin)?|amdclang(\+\+)?|clang(\+\+)?|llc|opt|(ld\.)?lld|gcc|g\+\+|cc|c\+\+|nvcc|ptxas"
    r"|cmake|ninja|make|iree-compile|python3?)(-[\d.]+)?"
)
# "/opt/llvm/bin/clang++" in "-DCMAKE_CXX_COMPILER=/opt/llvm/bin/clang++"
ABSOLUTE_PATH = re.compile(r"(?<![\w$}).*/])/[^\s:;,'\"=<>|&()]+")
# ~/bin/build.sh, "$HOME/bin/build.sh"
HOME = re.compile(r"(?:(?<![^\s=])~|\$HOME|\$\{HOME\})(?=\"?/)")
# "/my tools/flags" in "-I/my tools/flags", "@/my tools/flags" and "FLAGS=/my tools/flags"
PATH_TO_THE_END = re.compile(r"(?:^(?:-\w+|@)?|=)(/.*)")
SCRIPT_SUFFIXES = (".sh", ".py", ".cmake", ".mk", ".so")
TOOL_VARIABLES = ("CC", "CXX", "HIPCXX", "HIPCC", "CUDACXX", "CMAKE_TOOLCHAIN_FILE", "LD_PRELOAD")
FOLDER_VARIABLES = ("HIP_CLANG_PATH", "DEVICE_LIB_PATH", "HIP_DEVICE_LIB_PATH")


def local_identity(settings: Settings, environment: Mapping[str, str]) -> str:
    """Return a digest of the tools that the build could find, so that an upgrade ends a resumed search."""
    named = named_files(settings, environment)
    programs = {path for path in named if os.access(path, os.X_OK) or path.endswith(SCRIPT_SUFFIXES)}
    # Every install, since the one on PATH is often a script that calls another.
    for name in (name for recipe in settings.recipes.values() for name in recipe.arguments):
        programs.update(map(str, find_programs(name, environment)))
    tools = with_compiler_libraries({*_tools_on_path(environment), *programs})
    return digest([(path, stamp(path)) for path in tools], _python_packages(programs, environment))


def portable_identity(settings: Settings) -> dict[str, str]:
    """Return hashes that are equal on machines with the same HIP compiler, wherever it is installed."""
    environment = build_environment(settings)
    compiler = hip_compiler(environment)
    if compiler is None:
        return {}
    about = probe_hip(compiler, environment)
    return {"version": about["version"]} | {os.path.basename(f): content_stamp(f) for f in about["files"]}


def _tools_on_path(environment: Mapping[str, str]) -> Iterator[str]:
    folders = [*os.get_exec_path(environment), *(environment.get(name, "") for name in FOLDER_VARIABLES)]
    if compiler := hip_compiler(environment):
        folders += [
            f"{compiler.resolve().parent.parent}/{part}" for part in ("bin", "llvm/bin", "amdgcn/bitcode")
        ]
    for folder in filter(os.path.isabs, folders):
        with suppress(OSError):
            names = os.listdir(folder)
            yield from (f"{folder}/{n}" for n in names if TOOL_NAME.fullmatch(n) or n.endswith(".bc"))


def named_files(settings: Settings, environment: Mapping[str, str]) -> Iterator[str]:
    """Yield the files outside the checkout that the settings name, by path or as a command."""
    commands = [settings.build or "", settings.run or "", *(environment.get(n, "") for n in TOOL_VARIABLES)]
    for text in (*commands, *settings.cmake_args, *settings.env.values()):
        yield from filter(os.path.isfile, named_paths(text, environment))
    for word in {word for command in commands for word in command.split() if "/" not in word}:
        if program := shutil.which(word, path=environment["PATH"]):
            yield program


def named_paths(text: str, environment: Mapping[str, str]) -> list[str]:
    """Return all that could be an absolute path in a command or a value, with any spaces that are quoted."""
    words = [text]
    with suppress(ValueError):
        lexer = shlex.shlex(text, posix=True, punctuation_chars=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        words += list(lexer)
    words = [HOME.sub(lambda match: environment.get("HOME", match[0]), word) for word in words]
    paths = [*ABSOLUTE_PATH.findall(words[0]), *(p for word in words for p in PATH_TO_THE_END.findall(word))]
    return list(dict.fromkeys(paths))


def _python_packages(programs: set[str], environment: Mapping[str, str]) -> list[tuple[str, str]]:
    """Return a stamp of each installed Python package, since Triton, IREE and JAX are compilers too."""
    pythons = filter(None, (shutil.which(name, path=environment["PATH"]) for name in ("python", "python3")))
    prefixes = {
        Path(sys.prefix),
        Path(environment.get("HOME", "/"), ".local"),
        *(Path(p).parent.parent for p in (*pythons, *programs)),
    }
    sites = [site for prefix in prefixes for site in prefix.glob("lib/python3*/*-packages")]
    sites += map(Path, filter(os.path.isabs, environment.get("PYTHONPATH", "").split(os.pathsep)))
    return sorted(
        (str(record), stamp(str(record))) for site in sites for record in site.glob("*.dist-info/RECORD")
    )
