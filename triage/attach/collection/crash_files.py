"""Finds the files that clang writes after a crash, and asks to have attached."""

import re
from pathlib import Path

# clang++: note: diagnostic msg: /tmp/k-30f21c.cpp
NAMED_FILE = re.compile(rb"\S*: note: diagnostic msg: (/.+-[0-9a-f]{6}\.\w+)\r?\n")
MOST_FILES = 8


def crash_files(log: Path, since: float) -> list[Path]:
    """Return the files that a command's log names, if they were written after the command started."""
    with log.open("rb") as lines:
        named = [
            Path(match[1].decode(errors="replace")) for line in lines if (match := NAMED_FILE.fullmatch(line))
        ]
    fresh = (
        path
        for path in named
        if path.is_file() and not path.is_symlink() and path.stat().st_mtime >= since - 1
    )
    return list(dict.fromkeys(fresh))[:MOST_FILES]
