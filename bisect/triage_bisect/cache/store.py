"""The builds of one run of triage.

A build command can read anything: a library outside the checkout, a download, the clock. Since triage cannot
know all of that, a finished build is never used by a later run. The compile cache makes building again cheap.
"""

import atexit
import os
import tempfile
from pathlib import Path

from msgspec import Struct

from triage_bisect.model.manifest import BuildDetails, Manifest
from triage_bisect.system.folders import remove
from triage_bisect.system.locks import claim_folder


class Build(Struct, frozen=True):
    """A finished build. Its folder holds its logs and artifacts, and the IR that is made for it later."""

    folder: Path
    manifest: Manifest
    details: BuildDetails


class Store:
    """A folder for the builds of this run. It is removed by `close`, or else when the process ends."""

    def __init__(self, parent: Path) -> None:
        self._folder, self._lock = claim_folder(parent, "")
        # For each key, the label that it was built under and the build.
        self.shared: dict[str, tuple[str, Build]] = {}
        # A comparison reads its builds' files on demand, until its report is written.
        atexit.register(self.close)

    def new_folder(self) -> Path:
        """Return an empty folder for one build."""
        return Path(tempfile.mkdtemp(dir=self._folder))

    def close(self) -> None:
        """Remove all the builds."""
        atexit.unregister(self.close)
        remove(self._folder)
        os.close(self._lock)
