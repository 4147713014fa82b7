"""The zip, which stays under GitHub's limit, and the account of what is in it."""

import io
import re
import time
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import NamedTuple

from triage.attach.memory_values import without_locals
from triage.redaction.redactor import Redactor
from triage.report import escaping

LIMIT = 24_500_000  # GitHub takes 25 MB
KEPT_FOR_ISSUE = 200_000
HEADER_BYTES = 200
# the marks in "a b;$(c).log"
UNSAFE_IN_NAME = re.compile(r"[^\w.+-]+")


class Entry(NamedTuple):
    name: str
    size: int | None  # None if it was left out
    note: str = ""


class Archive:
    def __init__(self, redactor: Redactor, limit: int = LIMIT, with_locals: bool = False) -> None:
        self.redactor = redactor
        self._with_locals = with_locals
        self.entries: list[Entry] = []
        self.warnings: list[str] = []
        self.room = limit - KEPT_FOR_ISSUE
        self._data = io.BytesIO()
        self._zip = zipfile.ZipFile(self._data, "w")

    def file_name(self, name: str) -> str:
        """Redacts a file's name. As in a path, an underscore does not make a user's name an identifier."""
        return self.redactor.text(f"./{name}").removeprefix("./")

    def name(self, folder: str, *parts: str) -> str:
        """A redacted name that no member has yet, and that is safe to unpack anywhere."""
        words = [UNSAFE_IN_NAME.sub("_", self.file_name(part)).strip("_") for part in parts]
        path = PurePosixPath(folder, *(word[-60:].lstrip(".-") or "unnamed" for word in words))
        taken = {entry.name.lower() for entry in self.entries}
        name, number = str(path), 1
        while name.lower() in taken:
            number += 1
            name = str(path.with_name(f"{path.stem}-{number}{path.suffix}"))
        return name

    def add(self, name: str, data: bytes, note: str = "", room: int | None = None) -> bool:
        """Adds data that needs no more redaction, if it fits in `room`; by default in all that is left."""
        room = (self.room if room is None else room) - HEADER_BYTES - 2 * len(name.encode())
        if len(data) * 1.001 > room and len(zlib.compress(data)) > room:
            return False
        info = zipfile.ZipInfo(name, max(time.localtime()[:6], (1980, 1, 1, 0, 0, 0)))
        info.external_attr = (0o100755 if name.endswith("/compile.sh") else 0o100644) << 16
        self._zip.writestr(info, data, zipfile.ZIP_DEFLATED)
        self.room -= info.compress_size + HEADER_BYTES + 2 * len(name.encode())
        self.entries.append(Entry(name, len(data), note))
        return True

    def add_text(self, name: str, text: str, note: str = "", room: int | None = None) -> bool:
        """Redacts it first. Bytes that were not UTF-8 stay as they were."""
        text = text if self._with_locals else without_locals(text)
        self.redactor.learn_from_log(text)
        counts = self.redactor.counts.copy()
        added = self.add(name, self.redactor.text(text).encode("utf-8", "surrogateescape"), note, room)
        if not added:
            self.redactor.counts = counts
        return added

    def leave_out(self, name: str, reason: str) -> None:
        reason = escaping.line(self.redactor.text(reason))
        self.entries.append(Entry(name, None, f"left out: {reason}"))
        self.warnings.append(f"{name} was left out: {reason}")

    def finish(self, issue: bytes) -> bytes:
        self.add("issue.md", issue, room=self.room + KEPT_FOR_ISSUE)
        self._zip.close()
        return self._data.getvalue()
