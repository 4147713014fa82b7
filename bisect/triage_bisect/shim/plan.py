"""What the driver tells the shim, and the notes in which the shim answers."""

from __future__ import annotations

import json
import os
import time
from functools import lru_cache
from io import FileIO  # a test may mock `open`
from typing import TypedDict

HOME = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))  # the folder that is on PYTHONPATH
PLAN_FILE, NOTES, TEXTS = "plan.json", "notes", "texts"
CALL = "$TRIAGE_CALL"


class Addition(TypedDict):
    """What a recipe adds to a variable or to a program's arguments."""

    words: list[str]
    folder: str  # the recipe's; each $TRIAGE_CALL is a new folder in it


class WantedLog(TypedDict):
    """The compilation that is to log its passes."""

    of: str  # the name of a Triton kernel, or of a program's $TRIAGE_CALL folder
    arguments: list[str]  # that make the program print the log


class Plan(TypedDict):
    """What the driver tells the shim about the build."""

    workspace: str  # empty outside a build, where the shim only follows Triton's compiles
    checkout: str
    working_tree: str | None  # the user's own
    packages: dict[str, list[str]]  # for each top-level name, the folders of the checkout that provide it
    other_packages: dict[str, list[str]]  # the same, for packages in places that nothing marks as importable
    follows_python: bool  # there is a recipe or a hook
    hooks: list[str]
    flags: dict[str, Addition]
    arguments: dict[str, Addition]
    pass_log: WantedLog | None


@lru_cache(maxsize=1)
def plan() -> Plan:
    """Return the plan of this build."""
    with FileIO(os.path.join(HOME, PLAN_FILE)) as file:
        loaded: Plan = json.loads(file.readall())
    return loaded


def is_fresh(path: str) -> bool:
    """Return whether a file was written during this build."""
    return os.stat(path).st_ctime_ns > os.stat(os.path.join(HOME, PLAN_FILE)).st_ctime_ns


def is_under(path: str, folder: str) -> bool:
    """Return whether a path is this folder or lies inside it."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def note(kind: str, **fields: object) -> None:
    """Record an event for the driver. It is written at once, since a process can skip its exit handlers."""
    entry = {"kind": kind, "time": time.monotonic_ns(), **fields}
    write(os.path.join(HOME, NOTES, str(os.getpid())), json.dumps(entry).encode() + b"\n", "a")


def write(path: str, data: bytes, mode: str) -> None:
    """Write bytes to a file without using `open`."""
    with FileIO(path, mode) as file:
        while data:
            data = data[file.write(data) :]


def new_folder(parent: str, name: str) -> str:
    """Make a folder whose name is the same in every build, since copies of a kernel pair by their origin."""
    plain = "".join(c if c.isascii() and c.isalnum() else "_" for c in name)[:60]
    number = 0
    while True:
        try:
            os.makedirs(folder := os.path.join(parent, f"{plain}-{number}"))
            return folder
        except FileExistsError:
            number += 1
