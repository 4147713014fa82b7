"""What the user asks to attach, and what they get."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from triage.attach.archive import Entry
from triage.report import escaping
from triage.text.counting import count


class Request(Struct, kw_only=True):
    output: Path  # the zip; the text to paste gets the same name with .md
    report: Path | None = None  # report.json, or a folder or attachment that holds it
    logs: Sequence[Path] = ()  # "-" is standard input
    files: Sequence[Path] = ()
    core: Path | None = None
    exe: Path | None = None
    command: Sequence[str] = ()
    timeout: float | None = None
    rerun: bool = False  # whether a command that crashes is run again, under the debugger itself
    debugger: str | None = None
    with_locals: bool = False
    title: str | None = None
    redact: bool = True
    secrets: Sequence[str] = ()  # more text to redact

    @property
    def text(self) -> Path:
        """Where the text to paste goes."""
        return self.output.with_name(self.output.name.removesuffix(".zip") + ".md")


class Attachment(Struct, kw_only=True):
    zip: Path
    text: Path
    title: str
    size: int
    entries: list[Entry]
    redacted: Counter[str] | None  # by kind; None if redaction was off
    warnings: list[str]

    def account(self) -> list[str]:
        """Lines for the terminal: what went in, and what was redacted or cut."""
        lines = [
            f"  {'-' if size is None else format(size, ','):>11}  {name}" + (f"  ({note})" if note else "")
            for name, size, note in self.entries
        ]
        if self.redacted is None:
            redaction = "Nothing was redacted, as you asked."
        else:
            kinds = ", ".join(f"{kind} ({times:,})" for kind, times in self.redacted.most_common())
            redaction = f"Redacted: {kinds or 'nothing was found'}."
        lines = [
            f"Attachment: {self.zip} ({count(self.size, 'byte')})",
            *lines,
            redaction,
            f"Title: {self.title}",
            f"Text to paste: {self.text}",
            "Nothing was sent. Read both before you post them: anyone can read a public issue's files.",
        ]
        return list(map(escaping.line, lines))
