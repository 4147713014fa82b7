"""Reads the notes that the shim wrote in the Python processes of a build."""

import json
import os
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from triage_bisect.build.python.instrumentation import shim_home
from triage_bisect.cache.workspace import Workspace
from triage_bisect.model.manifest import BuildDetails
from triage_bisect.model.settings import Settings
from triage_bisect.shim.plan import NOTES, TEXTS
from triage_bisect.system.folders import entries
from triage_bisect.system.stamps import digest
from triage_bisect.system.text import printable
from triage_bisect.toolchain.versions import program_version

CAPTURES = "hook"
# "::" and "[" in test_gemm.py::test_tile[16-bf16]
UNPORTABLE = re.compile(r"[^A-Za-z0-9]+")
# .venv/bin/python3.12 -I emit.py
RUNS_PYTHON = re.compile(r"(?<![^\s/;&|(])(?:python[\d.]*|pytest)(?!\S)")
UNSEEN_PYTHON = (
    "triage could not see what Python imported, so both sides may have run one installed copy; "
    "keep $PYTHONPATH in the build's environment, and run Python without -E, -I or -S"
)


class Note(Struct):
    """One event in a Python process. Its `kind` says which of the other fields are set."""

    kind: str
    time: int
    message: str = ""
    module: str = ""
    file: str = ""
    files: list[str] = []
    hook: str = ""
    test: str = ""
    writer: str = ""  # a process and thread
    text: str = ""  # the name of a capture, by its content
    repeat: bool = False
    hash: str = ""
    constants: dict[str, str] = {}
    arguments: list[str] = []
    folder: str | None = None
    python: str = ""
    environment: dict[str, str] = {}


class PythonObservations:
    """What the Python processes of one build imported, tested and captured."""

    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        self._workspace = workspace
        self._settings = settings
        self._home = shim_home(workspace)
        self._notes: dict[str, list[Note]] = defaultdict(list)
        lines = (line for file in self._home.glob(f"{NOTES}/*") for line in file.read_bytes().splitlines())
        for note in sorted(map(_decoded, lines), key=lambda note: note.time):
            self._notes[note.kind].append(note)

    def failed_tests(self) -> list[str]:
        """Return the tests that failed, including those whose process died in them."""
        return sorted(self._tests("failed") | (self._tests("began") - self._tests("ended")))

    def skipped_tests(self) -> list[str]:
        """Return the tests that were skipped."""
        return sorted(self._tests("skipped"))

    def _tests(self, kind: str) -> Counter[str]:
        return Counter(note.test for note in self._notes[kind])

    def files_read(self) -> set[str]:
        """Return the modules that Python imported, and the files that it gave to a recipe's compiler."""
        return {os.path.realpath(file) for note in self._notes["read"] for file in note.files}

    def compilers(self, environment: Mapping[str, str]) -> list[str]:
        """Return the name and version of each compiler that a recipe's process imported or ran."""
        programs = {note.file for note in self._notes["program"]}
        versions = [
            *(note.message for note in self._notes["compiler"]),
            *(program_version(p, environment) for p in programs),
        ]
        return sorted(set(map(printable, filter(None, versions))))

    def programs_run(self) -> list[tuple[list[str], str]]:
        """Return each command of a recipe's compiler as the build gave it, with its folder."""
        return [([note.file, *note.arguments], note.folder or "/") for note in self._notes["program"]]

    def record_compilers(self, details: BuildDetails) -> None:
        """Record how Triton and IREE were run, so that a kernel of theirs can be compiled again."""
        commands = (command for command, _ in self.programs_run() if command[0].endswith("iree-compile"))
        details.iree_commands = [list(map(printable, command)) for command in commands]
        details.triton_pythons = {
            printable(note.python): {name: printable(value) for name, value in note.environment.items()}
            for note in self._notes["triton-compile"]
        }

    def failed_scripts(self) -> set[str]:
        """Return the Python scripts that ended with an exception."""
        return {os.path.realpath(note.file) for note in self._notes["exception"]}

    def blind_spots(self) -> list[str]:
        """Return the reasons why the build's kernels may not be all, or not this revision's."""
        problems = (note.message for note in self._notes["problem"])
        return list(map(printable, dict.fromkeys([*problems, *self._copies(), *self._missing_captures()])))

    def _copies(self) -> Iterator[str]:
        first: dict[str, Note] = {}
        for note in sorted(self._notes["copy"], key=lambda note: note.module):
            first.setdefault(note.module.partition(".")[0], note)
        for note in first.values():
            yield (
                f"Python took {note.module} from {note.file} and not from the checkout under test, "
                "so both sides ran the same code"
            )

    def _missing_captures(self) -> Iterator[str]:
        settings = self._settings
        commands = f"{settings.build or ''} {settings.run or ''}"
        in_python = settings.hooks or any(recipe.python for recipe in settings.recipes.values())
        if not self._notes["start"] and (
            in_python or (settings.follows_python and RUNS_PYTHON.search(commands))
        ):
            yield UNSEEN_PYTHON
        hooked, captured = ({note.hook for note in self._notes[kind]} for kind in ("hooked", "capture"))
        wanted: dict[str, Iterable[str]] = {f"--hook {hook}": [hook] for hook in settings.hooks}
        wanted |= {f"recipe {name}": r.hooks for name, r in settings.recipes.items() if r.hooks}
        for label, hooks in wanted.items():
            if hooked.isdisjoint(hooks):
                yield f"{label} captured nothing: the build loaded no such function"
            elif captured.isdisjoint(hooks):
                yield f"{label} captured nothing: it returned no IR"

    def write_captures(self) -> dict[str, str]:
        """Put the hooks' captures into $TRIAGE_OUT. Return the test id of each folder that this makes."""
        by_test: dict[str, list[Note]] = defaultdict(list)
        for note in self._notes["capture"]:
            if not note.repeat:
                by_test[note.test].append(note)
        scopes = {}
        for test, captures in by_test.items():
            name = f"{UNPORTABLE.sub('_', test)[-80:].strip('_')}-{digest(test)[:8]}" if test else "no-test"
            folder = self._workspace.out / CAPTURES / name
            folder.mkdir(parents=True, exist_ok=True)
            scopes[str(folder.relative_to(self._workspace.root))] = test
            # Among several threads or processes, the order of calls and their number are chance.
            in_order = len({note.writer for note in captures}) == 1
            for number, note in enumerate(captures, 1):
                stem = number if in_order else note.text
                shutil.copyfile(self._home / TEXTS / note.text, folder / f"{stem}.ir")
        return scopes

    def name_triton_constants(self) -> None:
        """Add the names and values of each kernel's constexprs to Triton's own JSON record of it."""
        constants = {note.hash: note.constants for note in self._notes["constants"]}
        files = (Path(path) for path, _ in entries(self._workspace.out) if path.endswith(".json"))
        for file in files if constants else ():
            with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
                record = msgspec.json.decode(file.read_bytes(), type=dict[str, Any])
                record["constants"] = constants[record["hash"]]
                if not file.is_symlink():
                    file.write_bytes(msgspec.json.encode(record))


def _decoded(line: bytes) -> Note:
    try:
        return msgspec.convert(json.loads(line), Note)  # json allows the surrogates of odd file names
    except ValueError:
        return Note("problem", 0, "a Python process was ended while triage was recording it")
