"""The zip, which stays under GitHub's size limit, and the list of what is in it."""

import io
import re
import time
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import NamedTuple

from triage.redaction.redactor import Redactor
from triage.redaction.rules.memory_values import without_locals
from triage.report import escaping

ISSUE = "issue.md"
LIMIT = 24_500_000  # GitHub takes 25 MB
KEPT_FOR_ISSUE = 200_000
HEADER_BYTES = 200
# the marks in "a b;$(c).log"
UNSAFE_IN_NAME = re.compile(r"[^\w.+-]+")


class Entry(NamedTuple):
    """A file that went in the zip, or that was left out for the reason in `note`."""

    name: str
    size: int | None  # None if it was left out
    note: str = ""


class Archive:
    """A zip that is being built in memory. `room` is the number of compressed bytes that still fit."""

    def __init__(
        self, redactor: Redactor, limit: int = LIMIT, with_locals: bool = False, with_source: bool = True
    ) -> None:
        self.redactor = redactor
        self._with_locals = with_locals
        self.with_source = with_source
        self.entries: list[Entry] = []
        self.warnings: list[str] = []
        self.room = limit - KEPT_FOR_ISSUE
        self._data = io.BytesIO()
        self._zip = zipfile.ZipFile(self._data, "w")

    def file_name(self, name: str) -> str:
        """Redact a file's name.

        It is treated as a path, so that a user's name is found even beside an underscore.
        """
        return self.redactor.text(f"./{name}").removeprefix("./")

    def name(self, folder: str, *parts: str) -> str:
        """Return a redacted name that no member has yet, and that is safe to unpack anywhere."""
        words = [UNSAFE_IN_NAME.sub("_", self.file_name(part)).strip("_") for part in parts]
        path = PurePosixPath(folder, *(word[-60:].lstrip(".-") or "unnamed" for word in words))
        taken = {entry.name.lower() for entry in self.entries}
        name, number = str(path), 1
        while name.lower() in taken:
            number += 1
            name = str(path.with_name(f"{path.stem}-{number}{path.suffix}"))
        return name

    def add(self, name: str, data: bytes, note: str = "", room: int | None = None) -> bool:
        """Add data that needs no more redaction if it fits in `room`, by default all that is left.

        Return whether it did.
        """
        room = (self.room if room is None else room) - HEADER_BYTES - 2 * len(name.encode())
        if len(data) * 1.001 > room and len(zlib.compress(data)) > room:
            return False
        info = zipfile.ZipInfo(name, max(time.localtime()[:6], (1980, 1, 1, 0, 0, 0)))
        info.external_attr = (
            0o100755 if name.startswith("reproducers/") and name.endswith(".sh") else 0o100644
        ) << 16
        self._zip.writestr(info, data, zipfile.ZIP_DEFLATED)
        self.room -= info.compress_size + HEADER_BYTES + 2 * len(name.encode())
        self.entries.append(Entry(name, len(data), note))
        return True

    def add_text(self, name: str, text: str, note: str = "", room: int | None = None) -> bool:
        """Redact the text and add it, like `add`. Bytes that were not UTF-8 stay as they were."""
        text = text if self._with_locals else without_locals(text)
        self.redactor.learn_from_log(text)
        counts = self.redactor.counts.copy()
        added = self.add(name, self.redactor.text(text).encode("utf-8", "surrogateescape"), note, room)
        if not added:
            self.redactor.counts = counts
        return added

    def add_or_leave_out(self, name: str, data: bytes, room: int, note: str = "", advice: str = "") -> bool:
        """Add redacted data if it fits in `room`, and otherwise record that it was too large."""
        if not (added := self.add(name, data, note, room)):
            self.leave_out(name, f"it is too large{advice}")
        return added

    def leave_out(self, name: str, reason: str) -> None:
        """Record that a file is missing from the zip, and warn of it."""
        reason = escaping.line(self.redactor.text(reason))
        self.entries.append(Entry(name, None, f"left out: {reason}"))
        self.warnings.append(f"{name} was left out: {reason}")

    def finish(self, issue: bytes) -> bytes:
        """Add the text to paste as the last member, and return the zip's bytes."""
        self.add(ISSUE, issue, room=self.room + KEPT_FOR_ISSUE)
        self._zip.close()
        return self._data.getvalue()
