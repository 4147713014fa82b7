"""Searches a binary file for secrets. Redaction would damage it, so one with a secret stays out."""

import re
from collections.abc import Iterator
from pathlib import Path

from triage.findings.input.unpack import Unpacker
from triage.model.errors import Unreadable
from triage.redaction.redactor import NoRedactor, Redactor

# "https://example.org", as strings(1) would list it
PRINTABLE_RUN = re.compile(rb"[ -~]{6,}")
OVERLAP = 4096  # bytes; a secret may lie across two chunks


def _overlapping(chunks: Iterator[bytes]) -> Iterator[bytes]:
    tail = b""
    for chunk in chunks:
        yield tail + chunk
        tail = chunk[-OVERLAP:]


def _holds_secret(redactor: Redactor, data: bytes) -> bool:
    if b"\0" not in data:  # a text file inside an archive
        text = data.decode("utf-8", "replace")
        return redactor.text(text) != text
    strings = b"\n".join(PRINTABLE_RUN.findall(data)).decode()
    return redactor.code(strings) != strings


def reason_to_withhold(redactor: Redactor, path: Path) -> str | None:
    """Return why this file must not be attached, or None.

    Compressed files and archives are searched unpacked.
    """
    if isinstance(redactor, NoRedactor):
        return None
    # Nearly every binary names the folder that it was built in, so user and host names do not count.
    searcher = redactor.extended([])
    try:
        with path.open("rb") as stream:
            for name, chunks in Unpacker().logs(stream, path.name):
                if any(_holds_secret(searcher, data) for data in _overlapping(chunks)):
                    return f"{name} holds a secret, and a binary file cannot be redacted"
    except Unreadable as error:
        return f"it could not be searched for secrets: {error}"
    return None
