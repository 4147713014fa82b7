"""Keeps make from trusting what the user's own build left in the working tree."""

import os
import time
from pathlib import Path

from triage_bisect.source import Source

HOUR = 3600


def backdate_untracked(source: Source, folder: Path) -> None:
    """Makes untracked text older than all that is tracked, and untracked binaries older still."""
    now = time.time()
    for prefix, part in source.walk():
        tracked = {entry.path for entry in part.repository.entries(part.files)} if part.edits else set()
        for edit in part.edits:
            path = folder / prefix / edit.path
            if (
                edit.path not in tracked
                and (edit.content is not None or edit.original)
                and _is_own(path, folder)
            ):
                with path.open("rb") as file:
                    then = now - (2 * HOUR if b"\0" in file.read(512) else HOUR)
                os.utime(path, (then, then))


def _is_own(path: Path, folder: Path) -> bool:
    return path.is_file() and path.resolve().is_relative_to(folder.resolve())
