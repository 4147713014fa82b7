"""A built workspace that is lent to a test outlives an interrupted run, so that resuming need not build."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from triage_bisect.folders import entries, remove
from triage_bisect.process import GRACE_SECONDS, POLL_SECONDS
from triage_bisect.workspace import LENT, Workspace, workspaces_folder


def lend(workspace: Workspace, name: str) -> None:
    state = [_files(workspace), sorted(_folders(workspace))]
    (workspace.root / f"{LENT}{name}").write_text(json.dumps(state))


def end_loan(workspace: Workspace) -> None:
    for note in workspace.root.glob(f"{LENT}*"):
        note.unlink()


def take_back(cache: Path, name: str) -> Workspace | None:
    """The workspace as its build left it, unless the test has changed any of those files."""
    for note in workspaces_folder(cache).glob(f"*/{LENT}{name}"):
        if workspace := _once_free(note.parent):
            with suppress(OSError, ValueError, TypeError, AttributeError):
                if _restore(workspace, *json.loads(note.read_bytes())):
                    return workspace
            end_loan(workspace)
            workspace.release()
    return None


def _once_free(root: Path) -> Workspace | None:
    """The processes of a killed run hold the lock until they are ended too."""
    give_up = time.monotonic() + GRACE_SECONDS + 2
    while not (workspace := Workspace.if_free(root)) and time.monotonic() < give_up:
        time.sleep(POLL_SECONDS)
    return workspace


def _restore(workspace: Workspace, files: dict[str, list[int]], folders: list[str]) -> bool:
    now, folders_now = _files(workspace), _folders(workspace)
    if any(now.get(name) != status for name, status in files.items()) or set(folders) - folders_now:
        return False
    for name in (now.keys() - files.keys()) | (folders_now - set(folders)):
        remove(workspace.root / name)
    return True


def _files(workspace: Workspace) -> dict[str, list[int]]:
    """With the driver's own files and the bytecode, which a test runs too."""
    start = len(str(workspace.root)) + 1
    return {
        path[start:]: [status.st_mode, status.st_size, status.st_ctime_ns]
        for path, status in entries(workspace.root)
        if not path.startswith(LENT, start)
    }


def _folders(workspace: Workspace) -> set[str]:
    return {os.path.relpath(folder, workspace.root) for folder, _, _ in os.walk(workspace.root)}
