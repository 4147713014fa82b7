"""Reads a saved report: its JSON, the folder that holds it, or an attachment."""

import os
import zipfile
import zlib
from pathlib import Path

import msgspec

from triage.model.bisection import Bisection
from triage.model.comparison import Comparison, Inventory
from triage.model.document import SCHEMA, Document
from triage.model.errors import TriageError
from triage.model.explanation import Explanation
from triage.model.finding import Findings
from triage.model.reduction import Reduction
from triage.report.formats import FILES
from triage.text.decoding import as_utf8

REPORT = FILES["json"]
LARGEST_ZIPPED = 1 << 30


class Header(msgspec.Struct):
    """The fields that are checked before the rest of a report is decoded."""

    schema: int
    complete: bool | None = None


def _zipped(path: Path) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive:
            # Someone may have unpacked the attachment and zipped its folder again.
            found = [info for info in archive.infolist() if info.filename.rpartition("/")[2] == REPORT]
            if not found:
                raise TriageError(f"{path} holds no {REPORT}")
            info = min(found, key=lambda info: info.filename.count("/"))
            if info.file_size > LARGEST_ZIPPED:
                raise TriageError(f"{path}: its {REPORT} unpacks to more than {LARGEST_ZIPPED >> 30} GiB")
            with archive.open(info) as member:
                return member.read(info.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise TriageError(f"{path} is a damaged or unsupported zip: {error}") from error


def _read(path: Path) -> bytes:
    if path.is_dir():
        if not (path / REPORT).is_file():
            raise TriageError(f"{path} holds no {REPORT}")
        if not (path / REPORT).resolve().is_relative_to(path.resolve()):
            raise TriageError(f"{path / REPORT} is a link that leaves the folder; name its target")
        path /= REPORT
    try:
        with path.open("rb") as file:
            return _zipped(path) if file.peek(2).startswith(b"PK") else file.read()
    except OSError as error:
        raise TriageError(f"cannot read {path}: {error.strerror or error}") from error


def decode(data: bytes, name: str) -> Document:
    """Decode a report's JSON, or raise a TriageError that calls the report `name`."""
    data = as_utf8(data)
    try:
        header = msgspec.json.decode(data, type=Header)
        if header.schema > SCHEMA:
            raise TriageError(
                f"{name} has schema {header.schema}, newer than this version's {SCHEMA}; upgrade gpu-triage"
            )
        if header.complete is None:
            raise TriageError(f"{name} is not a whole triage report: it does not say whether it is complete")
        document: Document = msgspec.json.decode(
            data, type=Comparison | Inventory | Findings | Bisection | Explanation | Reduction
        )
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise TriageError(f"{name} is not a whole triage report: {error}") from error
    return document


def load(path: str | os.PathLike[str]) -> Document:
    """Read the report in a JSON file, an output folder or an attachment."""
    return decode(_read(Path(path)), os.fspath(path))
