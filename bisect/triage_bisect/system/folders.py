"""Lists, measures and removes folders that builds have written, and writes files into them."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def entries(folder: Path | str, skipped: tuple[str, ...] = ()) -> Iterator[tuple[str, os.stat_result]]:
    """Yield each file and link below a folder, with its status. Links are not followed."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in skipped)
        for name in sorted([*files, *folders]):
            path = os.path.join(parent, name)
            with suppress(FileNotFoundError):
                if not stat.S_ISDIR((status := os.lstat(path)).st_mode):
                    yield path, status


def links_above(path: Path, top: Path) -> list[Path]:
    """Return the links among the folders between the top and the path, outermost first."""
    return [top / part for part in reversed(path.relative_to(top).parents[:-1]) if (top / part).is_symlink()]


def size_of(folder: Path) -> int:
    """Return the number of bytes in the files below a folder."""
    return sum(status.st_size for _, status in entries(folder))


def write_atomically(path: Path, text: str) -> None:
    """Write a file so that another process never reads a part of it."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    partial.write_text(text)
    partial.replace(path)


def remove(path: Path) -> None:
    """Remove a file, link or folder if it is there, read-only folders included."""
    if path.is_symlink() or not path.is_dir():
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        path.chmod(0o700)
        for child in path.iterdir():
            remove(child)
        path.rmdir()
