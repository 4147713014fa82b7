"""File locks. The system drops them when their holder dies, so a kill leaves none behind.

These are bare descriptors because a build's processes inherit them, and because readers share them.
"""

import fcntl
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from triage_bisect.system.cancellation import raise_if_cancelled
from triage_bisect.system.folders import remove

POLL_SECONDS = 0.1
IN_USE_FILE = "in-use"


def try_lock(path: Path, shared: bool = False) -> int | None:
    """Return a descriptor that holds the lock, or None if the lock is taken."""
    descriptor = _open(path)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def unlock(descriptor: int) -> None:
    """Release a lock, and close its descriptor."""
    # Closing is not enough while a daemon that the build started still has its copy.
    fcntl.flock(descriptor, fcntl.LOCK_UN)
    os.close(descriptor)


@contextmanager
def locked(path: Path, shared: bool = False, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Wait for a lock, and hold it for the length of the block."""
    if (descriptor := try_lock(path, shared)) is None:
        on_wait()
    while descriptor is None:  # a thread that blocked here could not be stopped
        raise_if_cancelled()
        time.sleep(POLL_SECONDS)
        descriptor = try_lock(path, shared)
    try:
        yield
    finally:
        unlock(descriptor)


def claim_folder(parent: Path, prefix: str) -> tuple[Path, int]:
    """Make a new folder. Return it with the lock that keeps other runs from removing it."""
    while True:
        folder = parent / f"{prefix}{secrets.token_hex(6)}"
        folder.mkdir(parents=True)
        # Another run may remove it before we have the lock.
        with suppress(FileNotFoundError):
            if (lock := try_lock(folder / IN_USE_FILE, shared=True)) is not None:
                if os.fstat(lock).st_nlink:
                    return folder, lock
                os.close(lock)


def remove_unless_claimed(folder: Path) -> bool:
    """Remove a folder that `claim_folder` made, unless a run is using it. Return whether it is gone."""
    try:
        lock = try_lock(folder / IN_USE_FILE)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        remove(folder)
        return True
    if lock is None:
        return False
    try:
        remove(folder)
    finally:
        unlock(lock)
    return True


def _open(path: Path) -> int:
    if path.suffix == ".lock":
        path.parent.mkdir(parents=True, exist_ok=True)
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
