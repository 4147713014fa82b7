"""The cache of finished builds.

A build enters by one rename, with a checksum of every file, and is checked again each time it is reused.
Each seal also names its place, so that a whole file in the wrong one does not pass.
"""

import json
import os
import secrets
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
import xxhash

from triage_bisect.folders import entries, remove, size_of
from triage_bisect.locks import try_lock, unlock
from triage_bisect.manifest import MANIFEST_FILE, Local, Manifest
from triage_bisect.stamps import digest, stamp

LOCAL_FILE, SUMS_FILE, IN_USE_FILE = "local.json", "checksums.json", "in-use"
EXTRAS = "extras"  # what is added later: IR and the audit's log, each file with its own checksum
UNFINISHED = "unfinished-"


class Build:
    """A build in the cache. Its folder cannot be evicted while this object lives."""

    def __init__(self, folder: Path, lock: int, cached: bool) -> None:
        weakref.finalize(self, os.close, lock)
        self.folder = folder
        self.cached = cached
        self.manifest = msgspec.json.decode((folder / MANIFEST_FILE).read_bytes(), type=Manifest)
        self.local = msgspec.json.decode((folder / LOCAL_FILE).read_bytes(), type=Local)

    def contents(self) -> dict[str, bytes]:
        """The files that it was added with, by name."""
        _, names = json.loads((self.folder / SUMS_FILE).read_bytes())
        return {name: (self.folder / name).read_bytes() for name in names}

    def extra(self, name: str) -> Path | None:
        path = self.folder / EXTRAS / name
        with suppress(OSError):
            if Path(f"{path}.sum").read_bytes() == self._seal(name, checksum(path)):
                return path
        return None

    def add_extra(self, name: str, content: bytes) -> None:
        path = self.folder / EXTRAS / name
        path.parent.mkdir(parents=True, exist_ok=True)
        for final, data in (
            (path, content),
            (Path(f"{path}.sum"), self._seal(name, xxhash.xxh3_128_hexdigest(content))),
        ):
            partial = path.with_name(f"{UNFINISHED}{secrets.token_hex(6)}")
            partial.write_bytes(data)
            partial.replace(final)

    def _seal(self, name: str, content_sum: str) -> bytes:
        return digest(self.folder.name, name, content_sum).encode()


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def find(self, key: str) -> Build | None:
        """The newest build of this key, if it is whole and its tools and headers are still the same."""
        for folder in sorted(self.folder.glob(f"{key}-*"), reverse=True)[:1]:
            with suppress(OSError, ValueError, RecursionError):
                if (lock := try_lock(folder / IN_USE_FILE, shared=True)) is not None:
                    build = Build(folder, lock, cached=True)
                    inputs = build.local.inputs.items()
                    if _is_whole(folder, key) and all(stamp(path) == was for path, was in inputs):
                        os.utime(folder)
                        return build
        return None

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A folder to assemble a build in. Nothing trusts it before `add`."""
        folder, lock = claim_folder(self.folder, UNFINISHED)
        try:
            yield folder
        finally:
            remove(folder)
            os.close(lock)

    def add(self, key: str, staged: Path, manifest: Manifest, local: Local) -> Build:
        (staged / MANIFEST_FILE).write_bytes(msgspec.json.encode(manifest))
        (staged / LOCAL_FILE).write_bytes(msgspec.json.encode(local))
        (staged / SUMS_FILE).write_text(json.dumps([key, _checksums(staged)]))
        lock = try_lock(staged / IN_USE_FILE, shared=True)
        assert lock is not None
        earlier = list(self.folder.glob(f"{key}-*"))
        folder = staged.rename(self.folder / f"{key}-{time.time_ns():020}")
        for superseded in earlier:
            evict(superseded)
        return Build(folder, lock, cached=False)

    def builds(self) -> list[Path]:
        return [path for path in self.folder.glob("*-*") if not path.name.startswith(UNFINISHED)]

    def clear_unfinished(self) -> None:
        for folder in self.folder.glob(f"{UNFINISHED}*"):
            evict(folder)


def claim_folder(parent: Path, prefix: str) -> tuple[Path, int]:
    """A new folder, and the lock that keeps it from being evicted."""
    while True:
        folder = parent / f"{prefix}{secrets.token_hex(6)}"
        folder.mkdir(parents=True)
        # Another run may evict it before we have the lock.
        with suppress(FileNotFoundError):
            if (lock := try_lock(folder / IN_USE_FILE, shared=True)) is not None:
                if os.fstat(lock).st_nlink:
                    return folder, lock
                os.close(lock)


def evict(folder: Path) -> bool:
    """Removes a build or a report, unless a run is using it."""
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


def shrink(folders: list[Path], limit: int) -> None:
    """Evicts the least recently used until the rest fit."""
    used = {}
    for folder in folders:
        with suppress(FileNotFoundError):
            used[folder] = (folder.stat().st_mtime, size_of(folder))
    total = sum(size for _, size in used.values())
    for folder in sorted(used, key=used.__getitem__):
        if total > limit and evict(folder):
            total -= used[folder][1]


def checksum(path: Path | str) -> str:
    state = xxhash.xxh3_128()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            state.update(block)
    return state.hexdigest()


def _checksums(folder: Path) -> dict[str, str]:
    names = (os.path.relpath(path, folder) for path, _ in entries(folder))
    sealed = (
        name for name in names if name not in (SUMS_FILE, IN_USE_FILE) and not name.startswith(f"{EXTRAS}/")
    )
    return {name: checksum(folder / name) for name in sealed}


def _is_whole(folder: Path, key: str) -> bool:
    return bool(json.loads((folder / SUMS_FILE).read_bytes()) == [key, _checksums(folder)])
