"""The bare repositories in the cache, which a kill or a fault of the disk may have damaged."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from triage_bisect.git.repository import Repository
from triage_bisect.system.folders import entries, remove
from triage_bisect.system.locks import locked
from triage_bisect.system.stamps import digest, stamp


@contextmanager
def open_mirror(folder: Path, commit: str) -> Iterator[Repository]:
    """Lock and yield a bare repository that can hold a commit. A missing or damaged one is made anew."""
    mirror = Repository(str(folder), str(folder))
    seal = folder.with_suffix(".seal")
    with locked(folder.with_suffix(".lock")):
        if not (seal.is_file() and seal.read_bytes() == _state(folder)):  # fsck can take minutes
            if folder.is_dir():
                _drop_locks(folder)
                if mirror.query("fsck", "--no-dangling") is None:
                    remove(folder)
            Repository.create(folder, commit, bare=True)
        yield mirror
        seal.write_bytes(_state(folder))


def _state(folder: Path) -> bytes:
    return digest([(path, stamp(path)) for path, _ in entries(folder)]).encode()


def _drop_locks(folder: Path) -> None:
    """Remove the lock files that a killed git left, which would stop every later one."""
    for path, _ in entries(folder):
        if path.endswith(".lock"):
            Path(path).unlink(missing_ok=True)
