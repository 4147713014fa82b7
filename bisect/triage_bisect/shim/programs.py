"""Gives the programs that a build starts the recipe's arguments, and keeps the shim in their environment."""

from __future__ import annotations

import functools
import os
import shutil
import zlib
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from .finder import FINDER
from .pass_logs import logged_command
from .plan import CALL, HOME, new_folder, note, plan

TEST_VARIABLE = "TRIAGE_TEST"
POSITION_OF_ENV = 10  # among the arguments of Popen


def with_arguments(command: Sequence[str], folder: str) -> list[str]:
    """Return a command with its recipe's arguments. An option that it already has keeps its value."""
    addition = plan()["arguments"].get(os.path.basename(command[0]))
    if not addition or "/CMakeFiles/" in folder:  # CMake's trial compiles
        return list(command)
    note("read", files=[os.path.join(folder, word) for word in command[1:] if not word.startswith("-")])
    program = shutil.which(command[0]) or os.path.join(folder, command[0])
    note("program", file=program, arguments=list(command[1:]), folder=folder)
    given = set(map(_option, command[1:]))
    words = [word for word in addition["words"] if not word.startswith("-") or _option(word) not in given]
    if not any(CALL in word for word in words):
        return [command[0], *words, *command[1:]]
    dumps = new_folder(addition["folder"], _name_of_call(command, folder))
    return logged_command([command[0], *(word.replace(CALL, dumps) for word in words), *command[1:]], dumps)


def _option(word: str) -> str | None:
    return word.lstrip("-").partition("=")[0] if word.startswith("-") else None


def _name_of_call(command: Sequence[str], folder: str) -> str:
    operands = (word for index, word in enumerate(command[1:]) if command[index] != "-o")
    source = next((word for word in operands if os.path.isfile(os.path.join(folder, word))), "stdin")
    place = os.path.join(folder, source).replace(plan()["workspace"], "") + os.environ.get(TEST_VARIABLE, "")
    return f"{os.path.basename(source)[:50]}_{zlib.crc32(os.fsencode(place)):08x}"


def with_shim(environment: Mapping[Any, Any]) -> dict[str, str]:
    """Return an environment in which Python loads the shim."""
    result = {os.fsdecode(name): os.fsdecode(value) for name, value in environment.items()}
    others = [entry for entry in result.get("PYTHONPATH", "").split(os.pathsep) if entry != HOME]
    result["PYTHONPATH"] = os.pathsep.join([HOME, *others] if result.get("PYTHONPATH") else [HOME])
    if TEST_VARIABLE in os.environ:
        result[TEST_VARIABLE] = os.environ[TEST_VARIABLE]
    return result


def install() -> None:
    """Make `subprocess` pass the shim and the recipes' arguments on."""
    FINDER.after_import("subprocess", _follow)


def _follow(subprocess: ModuleType) -> None:
    start = subprocess.Popen.__init__

    @functools.wraps(start)
    def start_observed(self: Any, args: Any, *positional: Any, **options: Any) -> None:
        given = os.environ if options.get("env") is None else options["env"]
        if len(positional) < POSITION_OF_ENV and (environment := with_shim(given)) != given:
            options["env"] = environment
        if isinstance(args, (list, tuple)) and args and not options.get("shell"):
            command = list(map(os.fsdecode, args))
            if os.path.basename(command[0]) in plan()["arguments"]:
                args = with_arguments(command, os.path.abspath(os.fsdecode(options.get("cwd") or ".")))
        start(self, args, *positional, **options)

    subprocess.Popen.__init__ = start_observed
