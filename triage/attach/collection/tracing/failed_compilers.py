"""Notes each compiler that fails while a command is traced, however deep in a build it was started."""

import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from triage.attach.collection.process_tree import arguments_of, environment_of

FOLDER = "failed-compilers"
# clang++-19, amdclang, llc, iree-compile, ld.lld
COMPILER = re.compile(r"(?:(?:amd)?clang(?:\+\+)?|hipcc|llc|opt|iree-compile|(?:ld\.)?lld)(?:-[\d.]+)?")
# How a file of bitcode starts, and an archive of such files
BITCODE_STARTS = (b"BC\xc0\xde", b"!<arch>\n")
MOST_NOTED = 200


class FailedProcess(NamedTuple):
    """A compiler that ended with an error or a crash."""

    command: list[str]
    folder: str
    environment: dict[str, str]


def note(process: int, scratch: Path) -> None:
    """Note a process that is about to end with a failure, if it is a compiler."""
    proc = Path(f"/proc/{process}")
    command = arguments_of(process)
    if not COMPILER.fullmatch(os.path.basename(command[0])):
        return
    folder = os.readlink(proc / "cwd")
    noted = len(list(scratch.glob(f"{FOLDER}/*.json")))
    if "/CMakeFiles/" in folder or noted >= MOST_NOTED:  # CMake's trial compiles are meant to fail
        return
    environment = environment_of(process)
    found = command[0] if "/" in command[0] else shutil.which(command[0], path=environment.get("PATH"))
    command[0] = os.path.join(folder, found or os.readlink(proc / "exe"))
    stem = scratch / FOLDER / f"{noted:04}"
    stem.parent.mkdir(exist_ok=True)
    if "lld" in os.path.basename(command[0]) and any("mcpu=gfx" in word for word in command):
        command = [_kept(word, folder, f"{stem}-{index}.bc") for index, word in enumerate(command)]
    stem.with_suffix(".json").write_text(json.dumps(FailedProcess(command, folder, environment)))


def read(scratch: Path) -> list[FailedProcess]:
    """Return the compilers that failed, in the order in which they ended."""
    return [FailedProcess(*json.loads(path.read_text())) for path in sorted(scratch.glob(f"{FOLDER}/*.json"))]


def _kept(word: str, folder: str, copy: str) -> str:
    """Copy an argument that names a file with bitcode, since clang deletes it once the linker has ended."""
    path = Path(folder, word)
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                if file.read(8).startswith(BITCODE_STARTS):
                    return shutil.copyfile(path, copy)
    return word
