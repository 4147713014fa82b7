"""The bare repositories in the cache, which a kill or a fault of the disk may have damaged."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from triage_bisect.git.repository import Repository, git
from triage_bisect.system.folders import entries, remove
from triage_bisect.system.locks import locked
from triage_bisect.system.stamps import digest, stamp


@contextmanager
def open_mirror(folder: Path, init_options: Sequence[str] = ()) -> Iterator[Repository]:
    """Lock a bare repository in the cache and yield it. A missing or damaged one is made anew, empty."""
    mirror = Repository(str(folder), str(folder))
    seal = folder.with_suffix(".seal")
    with locked(folder.with_suffix(".lock")):
        if not (seal.is_file() and seal.read_bytes() == _state(folder)):  # fsck can take minutes
            if folder.is_dir():
                _drop_locks(folder)
                if mirror.query("fsck", "--no-dangling") is None:
                    remove(folder)
            git(folder.parent, "init", "--quiet", "--bare", "--template=", *init_options, folder.name)
        yield mirror
        seal.write_bytes(_state(folder))


def _state(folder: Path) -> bytes:
    return digest([(path, stamp(path)) for path, _ in entries(folder)]).encode()


def _drop_locks(folder: Path) -> None:
    """Remove the lock files that a killed git left, which would stop every later one."""
    for path, _ in entries(folder):
        if path.endswith(".lock"):
            with suppress(FileNotFoundError):
                os.unlink(path)
