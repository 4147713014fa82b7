"""Saves a build as a zip that another machine can read."""

import os
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from triage_bisect.environment import secrets
from triage_bisect.manifest import ARTIFACTS, MANIFEST_FILE, Manifest

REDACTED = b"[redacted]"


def write_archive(
    path: Path, manifest: Manifest, files: Mapping[str, Path | bytes], environment: Mapping[str, str]
) -> None:
    """The file appears whole or not at all. The environment's secrets are cut from manifest and logs."""
    hidden = secrets(environment)
    escaped = [msgspec.json.encode(secret.encode(errors="replace").decode())[1:-1] for secret in hidden]
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".triage-{os.urandom(6).hex()}.part")
    try:
        with zipfile.ZipFile(partial, "x", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            # First, so that a saved build is known by its first bytes.
            archive.writestr(MANIFEST_FILE, _without(msgspec.json.encode(manifest), escaped))
            for name, file in files.items():
                if isinstance(file, Path) and (name.startswith(f"{ARTIFACTS}/") or name.endswith(".ll")):
                    archive.write(file, name)
                else:
                    log = file if isinstance(file, bytes) else file.read_bytes()
                    archive.writestr(name, _without(log, list(map(os.fsencode, hidden))))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _without(text: bytes, hidden: Sequence[bytes]) -> bytes:
    for secret in hidden:
        text = text.replace(secret, REDACTED)
    return text
