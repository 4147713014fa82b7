"""Reuses what CMake found out about the compilers, which is most of the time of configuring a HIP project.

It is reused only for the same CMake files, settings, environment and toolchain. All else in CMake's
cache, such as the results of a project's own checks, is found anew.
"""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from triage_bisect.folders import remove
from triage_bisect.stamps import digest, is_under, stamp
from triage_bisect.workspace import Workspace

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
# Detecting any other language also sets cache entries that are not listed above.
LANGUAGES = {"C", "CXX"}
KEPT = 100


class Detection:
    def __init__(self, path: Path, workspace: Workspace) -> None:
        self._path = path
        self._workspace = workspace

    def restore(self) -> None:
        with suppress(OSError, ValueError, TypeError):
            seal, files = json.loads(self._path.read_bytes())
            if seal == _seal(self._path.name, files):
                for name, text in files.items():
                    (self._workspace.build / name).parent.mkdir(parents=True, exist_ok=True)
                    (self._workspace.build / name).write_text(text, errors="surrogateescape")

    def save(self) -> None:
        build = self._workspace.build
        paths = [build / "CMakeCache.txt", *build.glob("CMakeFiles/[0-9]*.[0-9]*/CMake*.cmake")]
        if not paths[0].exists():
            return
        files = {str(path.relative_to(build)): path.read_text(errors="surrogateescape") for path in paths}
        files["CMakeCache.txt"] = "".join(
            f"{entry}\n" for entry in DETECTED_ENTRY.findall(files["CMakeCache.txt"])
        )
        if any(map(FAILED_TRIAL.search, files.values())):
            return
        compilers = _compilers(files)
        if compilers.keys() <= LANGUAGES and not any(
            is_under(c, str(self._workspace.root)) for c in compilers.values()
        ):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.write_text(json.dumps([_seal(self._path.name, files), files]))
            with suppress(FileNotFoundError):
                for old in sorted(self._path.parent.iterdir(), key=os.path.getmtime)[:-KEPT]:
                    remove(old)

    def forget(self) -> None:
        remove(self._path)


def _compilers(files: dict[str, str]) -> dict[str, str]:
    return dict(COMPILER.findall("\n".join(dict(files).values())))


def _seal(key: str, files: dict[str, str]) -> str:
    return digest(key, sorted(dict(files).items()), [stamp(path) for path in _compilers(files).values()])
