"""Tells a saved build from any other path."""

from pathlib import Path

# A zip whose first entry is the manifest. The name starts at byte 30.
ZIP_START, FIRST_NAME = b"PK\x03\x04", b"triage-build.json"


def is_build(path: Path) -> bool:
    """Return whether a path is a zip that `triage build` wrote, or a folder that one was unpacked into."""
    try:
        if path.is_dir():
            return (path / FIRST_NAME.decode()).is_file()
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(30 + len(FIRST_NAME))
    except OSError:
        return False
    return start.startswith(ZIP_START) and start.endswith(FIRST_NAME)
