"""Saves a build as a zip that another machine can read."""

import os
import zipfile
from collections.abc import Iterable
from pathlib import Path

from triage_bisect.manifest import MANIFEST_FILE


def write_archive(path: Path, manifest: bytes, files: Iterable[tuple[str, Path | bytes]]) -> None:
    """Writes a manifest and files that are already redacted. The zip appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".triage-{os.urandom(6).hex()}.part")
    try:
        with zipfile.ZipFile(partial, "x", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            # First, so that a saved build is known by its first bytes.
            archive.writestr(MANIFEST_FILE, manifest)
            for name, file in files:
                if isinstance(file, Path):
                    archive.write(file, name)
                else:
                    archive.writestr(name, file)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
