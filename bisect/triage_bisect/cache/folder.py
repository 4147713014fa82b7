"""The cache folder: what lies where, and how it is kept under its size."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

import platformdirs
from msgspec import Struct

from triage_bisect.cache.workspace import clear_idle_workspaces
from triage_bisect.system.errors import DriverError
from triage_bisect.system.folders import remove, size_of
from triage_bisect.system.locks import claim_folder, remove_unless_claimed

# TRIAGE_CACHE may name a scratch folder with the user's own files in it. So triage keeps to one folder
# inside it, and marks that with an empty file.
OWN_FOLDER = "triage-cache"
MARK_FILE = "made-by-gpu-triage"
DEFAULT_SIZE = "20G"
# 20G, 500 MB, 1.5GiB
SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?)\s*([KMGT]?)(?:I?B)?")
KEPT_REPORTS = 50
PARTS = ("ccache", "reports", "searches", "mirrors")


class Cache(Struct, frozen=True):
    """Half of the limit goes to the compile cache, and half to reports and interrupted searches."""

    folder: Path
    limit: int

    @classmethod
    def from_environment(cls) -> "Cache":
        """Open the cache that TRIAGE_CACHE and TRIAGE_CACHE_SIZE describe, making its folder if need be."""
        size = os.environ.get("TRIAGE_CACHE_SIZE") or DEFAULT_SIZE
        if not (match := SIZE.fullmatch(size.strip().upper())):
            raise DriverError(f"TRIAGE_CACHE_SIZE is '{size}'; write a size such as 20G or 500M")
        limit = int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " "))
        folder = cache_folder()
        _take_ownership(folder)
        return cls(folder, limit)

    @property
    def builds(self) -> Path:
        """The folder in which each running triage keeps its `Store`."""
        return self.folder / "builds"

    @property
    def mirrors(self) -> Path:
        """The folder of the bare repositories that submodules are fetched into."""
        return self.folder / "mirrors"

    @property
    def searches(self) -> Path:
        """The folder of the journals of interrupted searches."""
        return self.folder / "searches"

    @property
    def machine_lock(self) -> Path:
        """The lock that the builds on this machine share, and that a timed run holds alone."""
        return self.folder / f"machine-{os.uname().nodename}.lock"

    def ccache_environment(self, recompile: bool) -> dict[str, str]:
        """Return the variables that give ccache a private folder and private settings."""
        return {
            "CCACHE_DIR": str(self.folder / "ccache"),
            "CCACHE_CONFIGPATH": os.devnull,  # this also turns off the system's configuration
            "CCACHE_MAXSIZE": f"{max(1, self.limit // 2048)}Ki",
            # Every checkout is new, so its files' times say nothing.
            "CCACHE_SLOPPINESS": "include_file_mtime,include_file_ctime",
            "CCACHE_NOINODECACHE": "1",
            **({"CCACHE_RECACHE": "1"} if recompile else {}),
        }

    def new_report_folder(self) -> Path:
        """Return an empty folder that no other run removes before this process ends."""
        return claim_folder(self.folder / "reports", time.strftime("%Y%m%d-%H%M%S-"))[0]

    def trim(self) -> None:
        """Remove what killed runs left, and then the oldest reports and searches until the rest fit."""
        clear_idle_workspaces(self.folder)
        reports = sorted(self.folder.glob("reports/*"))
        for folder in (*self.builds.glob("*"), *reports[:-KEPT_REPORTS]):
            remove_unless_claimed(folder)
        _shrink([*reports[-KEPT_REPORTS:], *self.searches.glob("*")], self.limit // 2)

    def clear(self) -> None:
        """Empty the cache, apart from the builds, reports and searches of a triage that is running."""
        Cache(self.folder, limit=-1).trim()
        for folder in (self.folder / "ccache", self.mirrors):
            remove(folder)

    def usage(self) -> dict[str, int]:
        """Return the number of bytes in each part."""
        return {part: size_of(self.folder / part) for part in PARTS}


def cache_folder() -> Path:
    """Return the path of triage's own folder inside TRIAGE_CACHE."""
    parent = os.environ.get("TRIAGE_CACHE") or platformdirs.user_cache_dir("gpu-triage")
    return Path(parent, OWN_FOLDER).expanduser().resolve()


def _take_ownership(folder: Path) -> None:
    """Mark a new or empty folder as triage's, and refuse one that holds someone else's files."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # builds and their logs are not redacted
    names = os.listdir(folder)
    if not names:
        (folder / MARK_FILE).touch()
    elif not (folder / MARK_FILE).exists():
        raise DriverError(
            f"{folder} holds files that triage did not write; set TRIAGE_CACHE to another folder"
        )


def _shrink(folders: list[Path], limit: int) -> None:
    """Remove the least recently changed folders until the rest fit."""
    used = {}
    for folder in folders:
        with suppress(FileNotFoundError):
            used[folder] = (folder.stat().st_mtime, size_of(folder))
    total = sum(size for _, size in used.values())
    for folder in sorted(used, key=used.__getitem__):
        if total > limit and remove_unless_claimed(folder):
            total -= used[folder][1]
