"""Sorts out the files that a build left in its workspace."""

import os
import re
import shutil
import stat
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from triage_bisect.folders import entries
from triage_bisect.git import printable
from triage_bisect.settings import Settings
from triage_bisect.workspace import Workspace

# The symbols of the kernels in a file, or None if it holds no GPU code.
Inspect = Callable[[Path], list[str] | None]
# Each file's path from the workspace, with its mode, size and change time.
Listing = dict[str, tuple[int, int, int]]

MOST_GENERATED_BYTES = 64 << 20
# build/CMakeFiles/3.25.1/CompilerIdCXX/a.out, build/CMakeFiles/CMakeScratch/TryCompile-x/src.o
CMAKE_PROBE = re.compile(
    r"/CMakeFiles/(?:\d+\.\d+[^/]*/|CMake(?:Tmp|Scratch)/|_CMakeLTOTest|Check\w+/|FortranCInterface/)"
)
# No compiler reads these.
BUILD_SYSTEM_FILES = (".cmake", ".make", ".ninja", ".d", ".log", ".json", "/Makefile", "/CMakeCache.txt")


def listing(workspace: Workspace) -> Listing:
    start = len(str(workspace.root)) + 1
    return {
        path[start:]: (status.st_mode, status.st_size, status.st_ctime_ns)
        for folder in (workspace.source, workspace.build, workspace.out)
        for path, status in entries(folder, (".git", "__pycache__"))
    }


def made(before: Listing, after: Listing) -> list[str]:
    """What is new or was rewritten."""
    return [
        name for name, status in after.items() if before.get(name) != status and not CMAKE_PROBE.search(name)
    ]


def regular_files(workspace: Workspace, names: Iterable[str]) -> list[str]:
    return [name for name in names if stat.S_ISREG((workspace.root / name).lstat().st_mode)]


def matching(workspace: Workspace, names: Iterable[str], pattern: str, settings: Settings) -> list[str]:
    """The files that an --artifacts pattern names. It starts at any of the build's folders."""
    pattern = workspace.expand(pattern)
    starts = {workspace.source / settings.directory, workspace.source, workspace.build, workspace.out}
    if settings.build is None:
        starts.add(workspace.root)  # so that "build/lib*.so" means what a CMake user expects
    whole = {
        os.path.normpath(start / glob) for start in starts for glob in (pattern, pattern.replace("**/", ""))
    }
    globs = [*whole, *(f"{glob}/*" for glob in whole)]
    paths = (workspace.root / name for name in names if not CMAKE_PROBE.search(name))
    # libx.so is often a link to libx.so.1.
    real = {path.resolve() for path in paths if any(fnmatchcase(str(path), glob) for glob in globs)}
    return sorted(
        str(p.relative_to(workspace.root)) for p in real if p.is_file() and p.is_relative_to(workspace.root)
    )


def is_wanted(name: str, settings: Settings) -> bool:
    """False for the files in a recipe's folder that it does not keep."""
    top, recipe, rest = [*name.split("/", 2), "", ""][:3]
    patterns = settings.recipes[recipe].keep if top == "out" and recipe in settings.recipes else ()
    return not patterns or any(fnmatchcase(rest, pattern) for pattern in patterns)


def keep(workspace: Workspace, names: Iterable[str], folder: Path) -> None:
    for name in names:
        copy = folder / printable(name)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(workspace.root / name, copy)


def generated_text(workspace: Workspace, names: Iterable[str]) -> list[str] | None:
    """The files that a replay may need besides the checkout. None if they are too many to keep."""
    found, size = [], 0
    for name in names:
        if not name.endswith(BUILD_SYSTEM_FILES):
            with (workspace.root / name).open("rb") as file:
                if b"\0" not in file.read(512):
                    found.append(name)
                    size += file.seek(0, os.SEEK_END)
        if size > MOST_GENERATED_BYTES:
            return None
    return found
