"""Collects the files that hold GPU code from those that a build left in its workspace."""

import os
import re
import shutil
import stat
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from triage_bisect.cache.store import Build
from triage_bisect.cache.workspace import Workspace
from triage_bisect.model.manifest import ARTIFACTS
from triage_bisect.model.settings import Settings
from triage_bisect.system.folders import entries
from triage_bisect.system.text import printable

# The symbols of the kernels in a file, or None if it holds no GPU code.
ListKernels = Callable[[Path], list[str] | None]
# Each file's path from the workspace, with its mode, size and change time.
Listing = dict[str, tuple[int, int, int]]

GENERATED = "generated"  # the folder of a build that holds the sources and headers that it generated
MOST_GENERATED_BYTES = 64 << 20
# build/CMakeFiles/3.25.1/CompilerIdCXX/a.out, build/CMakeFiles/CMakeScratch/TryCompile-x/src.o
CMAKE_PROBE = re.compile(
    r"/CMakeFiles/(?:\d+\.\d+[^/]*/|CMake(?:Tmp|Scratch)/|_CMakeLTOTest|Check\w+/|FortranCInterface/)"
)
# No compiler reads these.
BUILD_SYSTEM_FILES = (".cmake", ".make", ".ninja", ".d", ".log", ".json", "/Makefile", "/CMakeCache.txt")


def list_files(workspace: Workspace) -> Listing:
    """Return the files of the checkout, the build folder and $TRIAGE_OUT, as they are now."""
    start = len(str(workspace.root)) + 1
    return {
        path[start:]: (status.st_mode, status.st_size, status.st_ctime_ns)
        for folder in (workspace.source, workspace.build, workspace.out)
        for path, status in entries(folder, (".git", "__pycache__"))
    }


def written_since(before: Listing, after: Listing) -> list[str]:
    """Return the files that are new or were rewritten, apart from those of CMake's trial compiles."""
    return [
        name for name, status in after.items() if before.get(name) != status and not CMAKE_PROBE.search(name)
    ]


def collect(
    written: list[str],
    files: Listing,
    settings: Settings,
    workspace: Workspace,
    build: Build,
    list_kernels: ListKernels,
) -> None:
    """Copy the files that hold GPU code into the build's folder, with the text that a replay will need."""
    manifest = build.manifest
    regular = _regular_files(workspace, written)
    candidates = [name for name in regular if _is_wanted(name, settings)]
    dumps = {name for name in candidates if name.startswith(f"{workspace.out.name}/")}
    outputs = {unit.output for unit in manifest.units if unit.targets}
    examined = (name for name in candidates if name in outputs or not (settings.artifacts or name in dumps))
    symbols = {name: list_kernels(workspace.root / name) for name in examined}
    for unit in manifest.units:
        unit.symbols = (symbols[unit.output] or []) if unit.output in symbols else None
    if settings.artifacts:
        matches = {pattern: _matching(workspace, files, pattern, settings) for pattern in settings.artifacts}
        manifest.unmatched = [pattern for pattern, names in matches.items() if not names]
        artifacts = {name for names in matches.values() for name in names}
        artifacts |= {name for name in dumps if os.path.dirname(name) in manifest.scopes}
    else:
        artifacts = dumps | {name for name, found in symbols.items() if found is not None}
    manifest.artifacts = sorted(map(printable, artifacts))
    _copy(workspace, artifacts, build.folder / ARTIFACTS)
    if outputs and (text := _generated_text(workspace, sorted(set(regular) - artifacts))) is not None:
        _copy(workspace, text, build.folder / GENERATED)
        links = (name for name in written if (workspace.root / name).is_symlink())
        build.details.links = {
            printable(name): printable(os.readlink(workspace.root / name)) for name in links
        }
        build.details.restorable = True


def collect_dumps(written: list[str], settings: Settings, workspace: Workspace, build: Build) -> None:
    """Copy only what the recipes dumped, for a build that failed. Those stages can be compared."""
    folders = tuple(f"{workspace.out.name}/{name}/" for name in settings.recipes)
    dumps = [
        name
        for name in _regular_files(workspace, written)
        if name.startswith(folders) and _is_wanted(name, settings)
    ]
    build.manifest.artifacts = sorted(map(printable, dumps))
    _copy(workspace, dumps, build.folder / ARTIFACTS)


def _regular_files(workspace: Workspace, names: Iterable[str]) -> list[str]:
    return [name for name in names if stat.S_ISREG((workspace.root / name).lstat().st_mode)]


def _matching(workspace: Workspace, names: Iterable[str], pattern: str, settings: Settings) -> list[str]:
    """Return the files that an --artifacts pattern names. It may start at any of the build's folders."""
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


def _is_wanted(name: str, settings: Settings) -> bool:
    """Return False for a file in a recipe's folder that the recipe does not keep."""
    top, recipe, rest = [*name.split("/", 2), "", ""][:3]
    patterns = settings.recipes[recipe].keep if top == "out" and recipe in settings.recipes else ()
    return not patterns or any(fnmatchcase(rest, pattern) for pattern in patterns)


def _copy(workspace: Workspace, names: Iterable[str], folder: Path) -> None:
    for name in names:
        copy = folder / printable(name)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(workspace.root / name, copy)


def _generated_text(workspace: Workspace, names: Iterable[str]) -> list[str] | None:
    """Return the generated files that a replay may need, or None if they are too large to keep."""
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
