"""The record of the files that triage wrote in a report folder. Only those may be replaced or deleted.

Each line has a file's hash and its name. It is added before the file appears, so the record also covers a
run that was killed. A file that someone has edited no longer has its hash, and so counts as theirs.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path

import xxhash

from triage.model.errors import TriageError
from triage.writing.whole_files import write_whole

RECORD = ".triage-files"
# 5f0e2c1d9a8b7c6d kernels/saxpy-gfx90a-0a1b2c3d/isa.diff; a name cannot lead out of the folder
LINE = re.compile(
    r"^([0-9a-f]{16}) ((?:report|reduced|regression)\.\w+|reproduce\.sh|compile\.py"
    r"|logs/(?:old|new)/\w+\.log|kernels/[\w+-]+/[\w+-]+\.[\w+-]+)$",
    re.MULTILINE,
)


def refusal(path: Path, reason: str = "triage did not write it, or it was edited since") -> TriageError:
    """Return the error for a file that is in the way."""
    return TriageError(f"{path} would be overwritten, and {reason}; move it away, or choose another -o")


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, xxhash.xxh3_64).hexdigest()


def _link_on_the_way(folder: Path, name: str) -> Path | None:
    steps = (folder / step for step in (*reversed(Path(name).parents[:-1]), Path(name)))
    return next((step for step in steps if step.is_symlink()), None)


def refuse_links(folder: Path, name: str) -> None:
    """Raise TriageError if the file, or a folder on the way to it, is a symbolic link."""
    if link := _link_on_the_way(folder, name):
        raise TriageError(f"cannot write {link}: it is a link, which is not followed")


def is_plain_file(folder: Path, name: str) -> bool:
    """Return whether this is a regular file that is not reached through a link."""
    return (folder / name).is_file() and not _link_on_the_way(folder, name)


def own_files(folder: Path, prefix: str = "") -> dict[str, str]:
    """Return the recorded files that are still as triage wrote them, with their hashes."""
    if not is_plain_file(folder, RECORD):
        return {}
    lines = set(LINE.findall((folder / RECORD).read_text("utf-8", "replace")))
    names = {name for _, name in lines if name.startswith(prefix) and is_plain_file(folder, name)}
    hashes = {name: _hash(folder / name) for name in names}
    return {name: digest for name, digest in hashes.items() if (digest, name) in lines}


def check_free(folder: Path, names: Iterable[str]) -> None:
    """Raise TriageError if writing one of these files would destroy something of the user's."""
    own = None
    for name in names:
        path = folder / name
        refuse_links(folder, name)
        for parent in Path(name).parents:
            if (folder / parent).exists() and not (folder / parent).is_dir():
                raise TriageError(f"cannot write {path}: {folder / parent} is not a folder")
        if path.exists() and not (path.is_file() and path.stat().st_size == 0):
            own = own_files(folder) if own is None else own
            if name not in own:
                raise refusal(path)


def start_again(folder: Path, names: Iterable[str]) -> None:
    """Replace the record by one of just these files, as they are now."""
    lines = [f"{_hash(folder / name)} {name}\n".encode() for name in sorted(names)]
    write_whole({folder / RECORD: lines})


def _recorded(folder: Path, name: str, pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the pieces of a file, and then add its hash to the record."""
    hasher = xxhash.xxh3_64()
    for piece in pieces:
        hasher.update(piece)
        yield piece
    # One short write to a file that is open for appending, so several processes can share the record.
    with (folder / RECORD).open("ab") as record:
        record.write(f"{hasher.hexdigest()} {name}\n".encode())


def write(folder: Path, files: Mapping[str, Iterable[bytes]]) -> None:
    """Write and record these files, or none of them if one of the user's is in the way."""
    refuse_links(folder, RECORD)
    check_free(folder, files)
    write_whole({folder / name: _recorded(folder, name, pieces) for name, pieces in files.items()})


def remove(folder: Path, prefix: str = "") -> None:
    """Delete triage's own files whose names start like this, and the folders that this leaves empty."""
    for name in own_files(folder, prefix):
        (folder / name).unlink()
        with suppress(OSError):
            for parent in Path(name).parents[:-1]:
                (folder / parent).rmdir()
