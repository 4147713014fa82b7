"""Adds the files that the user names: whole if they fit, and redacted if they are text."""

import zlib
from collections.abc import Iterator
from pathlib import Path

from triage.attach.collection.debuggers import is_core
from triage.attach.packing import binaries, logs
from triage.attach.packing.archive import Archive
from triage.findings.input.text import NotText, plain_text
from triage.findings.scanner.scan import scan
from triage.text.decoding import marked_encoding

LARGEST_WHOLE = 200_000_000
SAMPLE_BYTES = 1 << 16
MOST_IN_FOLDER = 2000


def _is_text(head: bytes) -> bool:
    try:
        plain = b"".join(plain_text(iter([head])))
    except NotText:
        return False
    if b"\0" not in head or marked_encoding(head) in ("utf-16", "utf-32"):
        return True
    # UTF-16 with no mark and a log with a hole hold NULs, but so does an array of floats.
    text = plain[:-4].decode("utf-8", "surrogateescape")
    return len(plain) > len(head) // 3 and "".join(text.split()).isprintable()


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(1 << 20), b"")


def add_crash_file(archive: Archive, path: Path, reserved: int) -> None:
    """Add one of the files that clang wrote after a crash. A part of one would be of no use."""
    name, text = archive.name("clang-crash", path.name), path.read_bytes().decode("utf-8", "surrogateescape")
    is_script = path.suffix == ".sh"
    note = (
        "clang's own script, not checked" if is_script else "holds your source: all of it, with its headers"
    )
    data = (archive.redactor.text(text) if is_script else archive.redactor.code(text)).encode(
        "utf-8", "surrogateescape"
    )
    archive.add_or_leave_out(name, data, (archive.room - reserved) // 2, note)


def _add_text(archive: Archive, name: str, path: Path, room: int) -> None:
    data = path.read_bytes() if path.stat().st_size <= LARGEST_WHOLE else None
    # Redaction is slow, so it is not spent on a file that is far from fitting.
    if data is not None and (len(data) < room or len(zlib.compress(data, 1)) < 2 * room):
        converted = b"\0" in data
        text = (b"".join(plain_text(_chunks(path))) if converted else data).decode("utf-8", "surrogateescape")
        if archive.add_text(name, text, "converted to UTF-8" if converted else "", room):
            return
    with path.open("rb") as stream:
        lines = [finding.log_line for finding in scan(stream, name).findings if finding.log_line]
    logs.add_excerpt(archive, name, _chunks(path), lines, room)


def _add_binary(archive: Archive, name: str, path: Path, room: int) -> None:
    may_fit = path.stat().st_size <= LARGEST_WHOLE
    if may_fit and (reason := binaries.reason_to_withhold(archive.redactor, path)):
        archive.leave_out(name, f"{reason}; --no-redact attaches it as it is")
    elif may_fit and archive.add(name, path.read_bytes(), "binary, not redacted", room):
        archive.warnings.append(f"{name} is binary, so it is not redacted")
    else:
        archive.leave_out(name, "it does not fit in a zip of 25 MB")


def _add_file(archive: Archive, name: str, path: Path, room: int, named: bool) -> None:
    with path.open("rb") as file:
        head = file.read(SAMPLE_BYTES)
    if _is_text(head):
        _add_text(archive, name, path, room)
    elif is_core(head):
        archive.leave_out(
            name, "a core holds all of a program's memory; --core with --exe attaches its stacks"
        )
    elif not named:
        archive.leave_out(name, "it is binary, and goes in only if --file names it")
    else:
        _add_binary(archive, name, path, room)


def add_input(archive: Archive, label: str, path: Path, reserved: int) -> None:
    """Add a file, or the text files of a folder, and leave `reserved` bytes of the zip free."""
    if not path.is_dir():
        _add_file(archive, archive.name("files", label), path, archive.room - reserved, named=True)
        return
    inside = sorted(
        each for each in path.rglob("*") if not any(p.startswith(".") for p in each.relative_to(path).parts)
    )
    for each in inside[:MOST_IN_FOLDER]:
        name = archive.name("files", label, *each.relative_to(path).parts)
        if each.is_symlink():
            archive.leave_out(name, "it is a link, which could lead anywhere")
        elif each.is_file():
            _add_file(archive, name, each, archive.room - reserved, named=False)
    if len(inside) > MOST_IN_FOLDER:
        archive.leave_out(
            archive.name("files", label, "rest"), f"the folder has over {MOST_IN_FOLDER:,} files"
        )
