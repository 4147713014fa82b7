"""Reuses what CMake found out about the compilers, which is most of the time of configuring a HIP project.

It is reused within one run, and only where nothing in the revision can choose another compiler or other
flags for it. All else in CMake's cache, such as the results of a project's own checks, is found anew.
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from triage_bisect.cache.workspace import Workspace
from triage_bisect.system.stamps import digest, is_under

# Not CMAKE_CXX_COMPILER itself: projects ask whether the user has set it.
# CMAKE_CXX_COMPILER_AR:FILEPATH=/usr/bin/llvm-ar-15
DETECTED_ENTRY = re.compile(
    r"^CMAKE_(?:\w+_COMPILER(?:_AR|_RANLIB|_CLANG_SCAN_DEPS)|AR|RANLIB|STRIP|LINKER|NM|OBJDUMP|OBJCOPY"
    r"|READELF|DLLTOOL|ADDR2LINE|TAPI|UNAME|EXECUTABLE_FORMAT|PLATFORM_INFO_INITIALIZED):\w+=.*$",
    re.MULTILINE,
)
# set(CMAKE_CXX_COMPILER "/usr/bin/hipcc")
COMPILER = re.compile(r'^set\(CMAKE_(\w+)_COMPILER "(.*)"\)', re.MULTILINE)
# CMake goes on when a trial compile is killed, and only its own log says so.
# set(CMAKE_CXX_ABI_COMPILED FALSE)
FAILED_TRIAL = re.compile(r'^set\(CMAKE_\w+_(?:ABI_COMPILED FALSE|COMPILER_ID "")\)', re.MULTILINE)
# A script that does nothing before it enables its languages:
# cmake_minimum_required(VERSION 3.21) project(p CXX)
PLAIN_START = re.compile(
    r"\s*(?:(?:cmake_minimum_required|cmake_policy)\s*\([^()]*\)\s*)*project\s*\(([^()$]*)\)", re.IGNORECASE
)
# -DBUILD_TESTS=OFF, -DCMAKE_BUILD_TYPE=Release. Not -DCMAKE_TOOLCHAIN_FILE=gpu.cmake or --preset=gpu.
PLAIN_ARGUMENT = re.compile(r"-D(?:(?!CMAKE_)\w+|CMAKE_BUILD_TYPE)(?::\w+)?=.*")
# Detecting any other language also sets cache entries that are not listed above.
LANGUAGES = {"C", "CXX"}


class DetectionKey(NamedTuple):
    """All that decides what CMake detects, for a project in which that can be known."""

    environment: str  # a digest
    languages: frozenset[str]


def detection_key(
    script: str, arguments: Iterable[str], environment: Mapping[str, str]
) -> DetectionKey | None:
    """Return None if the revision could steer the detection. `script` is its top file, without comments."""
    start = PLAIN_START.match(script)
    if (
        not start
        or "CMAKE_TOOLCHAIN_FILE" in environment
        or not all(map(PLAIN_ARGUMENT.fullmatch, arguments))
    ):
        return None
    named = set(start[1].split()[1:]) & {*LANGUAGES, "HIP", "CUDA", "NONE"}
    return DetectionKey(digest(sorted(environment.items())), frozenset(named or LANGUAGES))


class Detections:
    """The results of compiler detection in one workspace, as the text of CMake's files by name."""

    def __init__(self) -> None:
        self._files: dict[DetectionKey | None, dict[str, str]] = {}

    def restore(self, key: DetectionKey | None, workspace: Workspace) -> None:
        """Write what was saved under this key into the empty build folder."""
        for name, text in self._files.get(key, {}).items():
            (workspace.build / name).parent.mkdir(parents=True, exist_ok=True)
            (workspace.build / name).write_text(text, errors="surrogateescape")

    def save(self, key: DetectionKey, workspace: Workspace) -> None:
        """Keep what a successful configure step detected, if it is safe to use again."""
        build = workspace.build
        paths = [build / "CMakeCache.txt", *build.glob("CMakeFiles/[0-9]*.[0-9]*/CMake*.cmake")]
        files = {str(path.relative_to(build)): path.read_text(errors="surrogateescape") for path in paths}
        files["CMakeCache.txt"] = "".join(
            f"{entry}\n" for entry in DETECTED_ENTRY.findall(files["CMakeCache.txt"])
        )
        compilers = dict(COMPILER.findall("\n".join(files.values())))
        if (
            compilers.keys() <= key.languages & LANGUAGES
            and not any(is_under(compiler, str(workspace.root)) for compiler in compilers.values())
            and not any(map(FAILED_TRIAL.search, files.values()))
        ):
            self._files[key] = files
