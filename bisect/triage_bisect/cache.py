"""The cache folder: what lies where, and how it is kept under its size."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

import platformdirs
from msgspec import Struct

from triage_bisect.errors import DriverError
from triage_bisect.folders import remove, size_of
from triage_bisect.store import Store, claim_folder, evict, shrink
from triage_bisect.workspace import clear_idle_workspaces

DEFAULT_SIZE = "20G"
# 20G, 500 MB, 1.5GiB
SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?)\s*([KMGT]?)(?:I?B)?")
KEPT_REPORTS = 50
KEPT_NOTES = 2000


class Usage(Struct):
    builds: int
    bytes: dict[str, int]  # by part


class Cache(Struct, frozen=True):
    """Half of the limit goes to ccache, and half to builds and reports."""

    folder: Path
    limit: int

    @classmethod
    def from_environment(cls) -> "Cache":
        folder = os.environ.get("TRIAGE_CACHE") or platformdirs.user_cache_dir("gpu-triage")
        size = os.environ.get("TRIAGE_CACHE_SIZE") or DEFAULT_SIZE
        if not (match := SIZE.fullmatch(size.strip().upper())):
            raise DriverError(f"TRIAGE_CACHE_SIZE is '{size}'; write a size such as 20G or 500M")
        limit = int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " "))
        return cls(Path(folder).expanduser().resolve(), limit)

    @property
    def store(self) -> Store:
        return Store(self.folder / "builds")

    @property
    def mirrors(self) -> Path:
        return self.folder / "mirrors"

    @property
    def detections(self) -> Path:
        return self.folder / "cmake"

    @property
    def tests(self) -> Path:
        return self.folder / "tests"

    @property
    def searches(self) -> Path:
        return self.folder / "searches"

    def key_lock(self, key: str) -> Path:
        # 4096 files serve all keys, so that the folder does not grow for ever.
        return self.folder / "locks" / f"{key[:3]}.lock"

    def ccache_environment(self) -> dict[str, str]:
        return {
            "CCACHE_DIR": str(self.folder / "ccache"),
            "CCACHE_CONFIGPATH": os.devnull,  # this also turns off the system's configuration
            "CCACHE_MAXSIZE": f"{max(1, self.limit // 2048)}Ki",
            # Every checkout is new, so its files' times say nothing.
            "CCACHE_SLOPPINESS": "include_file_mtime,include_file_ctime",
            "CCACHE_NOINODECACHE": "1",
        }

    def new_report_folder(self) -> Path:
        """It stays in use, and so is safe from other runs, until this process ends."""
        return claim_folder(self.folder / "reports", time.strftime("%Y%m%d-%H%M%S-"))[0]

    def trim(self) -> None:
        self.store.clear_unfinished()
        clear_idle_workspaces(self.folder, keep_lent=self.limit >= 0)
        for notes in (self.tests, self.searches):
            with suppress(FileNotFoundError):
                for note in sorted(notes.iterdir(), key=os.path.getmtime)[:-KEPT_NOTES]:
                    remove(note)
        for report in self._reports()[:-KEPT_REPORTS]:
            evict(report)
        shrink([*self.store.builds(), *self._reports()], self.limit // 2)

    def clear(self) -> None:
        """Removes only what triage put here, and nothing that a run is using."""
        Cache(self.folder, limit=-1).trim()
        for folder in (self.folder / "ccache", self.mirrors, self.detections, self.tests, self.searches):
            remove(folder)

    def usage(self) -> Usage:
        parts = ("builds", "ccache", "reports", "mirrors")
        return Usage(len(self.store.builds()), {part: size_of(self.folder / part) for part in parts})

    def _reports(self) -> list[Path]:
        return sorted((self.folder / "reports").glob("[0-9]" * 8 + "-" + "[0-9]" * 6 + "-*"))
