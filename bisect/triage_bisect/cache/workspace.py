"""The folders that one build at a time works in.

A workspace keeps its path from build to build, so that ccache hits across revisions with no rewriting of
paths, even with -g. All workspaces have paths of one length, because a device `assert` compiles the
length of __FILE__ into the kernel.
"""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from triage_bisect.system.errors import DriverError
from triage_bisect.system.folders import remove
from triage_bisect.system.locks import try_lock, unlock
from triage_bisect.system.stamps import digest

PATH_LENGTH = 80
SLOT_DIGITS = 3
# /home/me/.cache/gpu-triage/work: hipcc and most Makefiles break on spaces and quotes
PLAIN_PATH = re.compile(r"[A-Za-z0-9_./+-]+")
# $TRIAGE_OUT, ${TRIAGE_SOURCE}
OWN_VARIABLE = re.compile(r"\$(?:(TRIAGE_(?:SOURCE|BUILD|OUT))\b|\{(TRIAGE_(?:SOURCE|BUILD|OUT))\})")


class Workspace:
    """A checkout, a build folder and $TRIAGE_OUT, locked against other runs."""

    def __init__(self, root: Path, lock: int) -> None:
        self.root = root
        self.lock = lock
        self.source = root / "src"
        self.build = root / "build"
        self.out = root / "out"  # $TRIAGE_OUT
        self.scratch = root / "triage"  # the driver's own files

    @classmethod
    def claim(cls, cache: Path) -> "Workspace":
        """Lock and return the first workspace that no other run, and no orphan of a killed run, is using."""
        home = workspaces_folder(cache)
        names = (f"{slot:0{SLOT_DIGITS}}".ljust(PATH_LENGTH - len(str(home)) - 1, "_") for slot in count())
        return next(filter(None, (cls.if_free(home / name) for name in names)))

    @classmethod
    def if_free(cls, root: Path) -> "Workspace | None":
        """Lock and return the workspace at this path, or return None if it is in use."""
        lock = try_lock(root.with_name(f"{root.name[:SLOT_DIGITS]}.lock"))
        return None if lock is None else cls(root, lock)

    @property
    def variables(self) -> dict[str, str]:
        """The variables that tell a build where its folders are."""
        return {
            "TRIAGE_SOURCE": str(self.source),
            "TRIAGE_BUILD": str(self.build),
            "TRIAGE_OUT": str(self.out),
        }

    def expand(self, text: str) -> str:
        """Replace $TRIAGE_SOURCE, $TRIAGE_BUILD and $TRIAGE_OUT in a text by their values."""
        return OWN_VARIABLE.sub(lambda match: self.variables[match[1] or match[2]], text)

    def environment(self, inherited: Mapping[str, str], settings: Mapping[str, str]) -> dict[str, str]:
        """Return the environment of a command that runs here."""
        return {
            **inherited,
            **{name: self.expand(value) for name, value in settings.items()},
            **self.variables,
        }

    def reset(self) -> None:
        """Remove all that an earlier build left, and make the empty folders for the next."""
        remove(self.root)
        for folder in (self.build, self.out, self.scratch):
            folder.mkdir(parents=True)

    def set_aside(self, number: int) -> Path:
        """Move the workspace's files to a folder beside it, which the same lock protects, and return that."""
        folder = self.root.with_name(f"{self.root.name[:SLOT_DIGITS]}-kept-{number}")
        remove(folder)
        return self.root.rename(folder)

    @contextmanager
    def holding(self, folder: Path) -> Iterator[None]:
        """Move files that were set aside back to the path that they were built at, for a while."""
        remove(self.root)
        folder.rename(self.root)
        try:
            yield
        finally:
            self.root.rename(folder)

    def release(self) -> None:
        """Remove the workspace's files, and let another run claim it."""
        try:
            remove(self.root)
        finally:
            unlock(self.lock)


def workspaces_folder(cache: Path) -> Path:
    """Return the parent of all workspaces: in the cache, unless that path is too long or odd for a build."""
    if _suits(cache / "work"):
        return cache / "work"
    name = f"triage-{digest(os.getuid(), str(cache))[:12]}"
    home = next(filter(_suits, (Path(folder, name).resolve() for folder in (tempfile.gettempdir(), "/tmp"))))
    home.mkdir(mode=0o700, exist_ok=True)
    if home.name != name or home.lstat().st_uid != os.getuid():
        raise DriverError(f"{home} belongs to another user; set TRIAGE_CACHE to another folder")
    return home


def clear_idle_workspaces(cache: Path) -> None:
    """Remove the workspaces that killed runs left."""
    home = workspaces_folder(cache)
    for root in home.glob("[0-9]" * SLOT_DIGITS + "*/"):
        if root.is_dir() and (workspace := Workspace.if_free(root)):
            workspace.release()


def _suits(home: Path) -> bool:
    return len(str(home)) + 1 + SLOT_DIGITS <= PATH_LENGTH and bool(PLAIN_PATH.fullmatch(str(home)))
