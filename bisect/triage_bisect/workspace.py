"""The folders that one build at a time works in.

A workspace keeps its path from build to build, so that ccache hits across revisions with no rewriting of
paths, even with -g. All workspaces have paths of one length, because a device `assert` compiles the
length of __FILE__ into the kernel.
"""

import itertools
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from triage_bisect.errors import DriverError
from triage_bisect.folders import remove
from triage_bisect.locks import try_lock, unlock
from triage_bisect.stamps import digest

PATH_LENGTH = 80
SLOT_DIGITS = 3
# /home/me/.cache/gpu-triage/work: hipcc and most Makefiles break on spaces and quotes
PLAIN_PATH = re.compile(r"[A-Za-z0-9_./+-]+")
# $TRIAGE_OUT, ${TRIAGE_SOURCE}
OWN_VARIABLE = re.compile(r"\$(?:(TRIAGE_(?:SOURCE|BUILD|OUT))\b|\{(TRIAGE_(?:SOURCE|BUILD|OUT))\})")


class Workspace:
    def __init__(self, root: Path, lock: int) -> None:
        self.root = root
        self.lock = lock
        self.source = root / "src"
        self.build = root / "build"
        self.out = root / "out"  # $TRIAGE_OUT
        self.scratch = root / "triage"  # the driver's own files

    @classmethod
    def claim(cls, cache: Path) -> "Workspace":
        """The first one that no other run, and no orphan of a killed run, is using."""
        home = workspaces_folder(cache)
        for slot in itertools.count():
            name = f"{slot:0{SLOT_DIGITS}}"
            if workspace := cls.if_free(home / name.ljust(PATH_LENGTH - len(str(home)) - 1, "_")):
                return workspace
        raise AssertionError("unreachable")

    @classmethod
    def if_free(cls, root: Path) -> "Workspace | None":
        lock = try_lock(root.with_name(f"{root.name[:SLOT_DIGITS]}.lock"))
        return None if lock is None else cls(root, lock)

    @property
    def variables(self) -> dict[str, str]:
        return {
            "TRIAGE_SOURCE": str(self.source),
            "TRIAGE_BUILD": str(self.build),
            "TRIAGE_OUT": str(self.out),
        }

    def expand(self, text: str) -> str:
        """With $TRIAGE_OUT and its kin replaced, since the user cannot know them in advance."""
        return OWN_VARIABLE.sub(lambda match: self.variables[match[1] or match[2]], text)

    def environment(self, inherited: Mapping[str, str], settings: Mapping[str, str]) -> dict[str, str]:
        """The environment of a command that runs here."""
        return {
            **inherited,
            **{name: self.expand(value) for name, value in settings.items()},
            **self.variables,
        }

    def reset(self) -> None:
        remove(self.root)
        for folder in (self.build, self.out, self.scratch):
            folder.mkdir(parents=True)

    def release(self) -> None:
        try:
            remove(self.root)
        finally:
            unlock(self.lock)


def workspaces_folder(cache: Path) -> Path:
    """In the cache, unless its path is too long or too odd to build in."""
    if _suits(cache / "work"):
        return cache / "work"
    name = f"triage-{digest(os.getuid(), str(cache))[:12]}"
    home = next(filter(_suits, (Path(folder, name).resolve() for folder in (tempfile.gettempdir(), "/tmp"))))
    home.mkdir(mode=0o700, exist_ok=True)
    if home.name != name or home.lstat().st_uid != os.getuid():
        raise DriverError(f"{home} belongs to another user; set TRIAGE_CACHE to another folder")
    return home


def clear_idle_workspaces(cache: Path) -> None:
    """Removes what killed runs left."""
    home = workspaces_folder(cache)
    for root in home.glob("[0-9]" * SLOT_DIGITS + "*/"):
        if root.is_dir() and (workspace := Workspace.if_free(root)):
            workspace.release()


def _suits(home: Path) -> bool:
    return len(str(home)) + 1 + SLOT_DIGITS <= PATH_LENGTH and bool(PLAIN_PATH.fullmatch(str(home)))
