"""Tells an earlier attachment, which may be replaced, from the user's own files."""

import zipfile
import zlib
from pathlib import Path

import xxhash

from triage.attach.issue import SIGNATURE
from triage.attach.packing.archive import ISSUE
from triage.writing.record import refusal

CHECKSUM = b"Checksum: "


def with_checksum(text: bytes) -> bytes:
    """End the text to paste with a checksum, which shows later whether someone has edited it."""
    return _signed(text.rstrip() + b" ")


def _signed(text: bytes) -> bytes:
    return text + CHECKSUM + xxhash.xxh32_hexdigest(text).encode() + b"\n"


def _issue_in(path: Path) -> bytes | None:
    """Return the zip's copy of the text to paste, if the zip is an attachment to which nothing was added."""
    try:
        with zipfile.ZipFile(path) as archive:
            text = archive.read(ISSUE) if archive.namelist()[-1:] == [ISSUE] else b""
    except (OSError, zipfile.BadZipFile, zlib.error, RuntimeError):
        return None
    return text if SIGNATURE.encode() in text else None


def check_replaceable(zip_path: Path, text_path: Path) -> None:
    """Raise TriageError unless each of the two files is missing, empty, or as triage wrote it."""
    for path in (zip_path, text_path):
        if path.is_symlink() or (path.exists() and not path.is_file()):
            raise refusal(path, "it is a link" if path.is_symlink() else "it is not a regular file")
    issue = _issue_in(zip_path)
    if zip_path.exists() and zip_path.stat().st_size and issue is None:
        raise refusal(zip_path)
    text = text_path.read_bytes() if text_path.exists() else b""
    if text and text not in (issue, _signed(text.rpartition(CHECKSUM)[0])):
        raise refusal(text_path)
