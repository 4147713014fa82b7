"""Writes lines to a terminal or a pipe. All text passes through here, and comes out inert."""

import os
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from typing import TextIO, TypeVar

from triage.model.document import Document
from triage.report import inert, wording
from triage.report.terminal.wrapping import wrap_code

T = TypeVar("T")

STYLES = {"bold": "1", "dim": "2", "bad": "31", "good": "32", "changed": "33", "hunk": "36"}
LONGEST_PARAGRAPH = 2000
GAPS_SHOWN = 8
PLAIN_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")  # gcc quotes every name


class Screen:
    def __init__(self, stream: TextIO, everything: bool) -> None:
        self.stream = stream
        self.everything = everything
        terminal = stream.isatty()
        self.width = max(40, shutil.get_terminal_size().columns) if terminal else 80
        self.colour = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self._encoding = getattr(stream, "encoding", None) or "utf-8"
        self.has_cut = False
        self._blank = True

    def line(self, text: str = "", style: str = "") -> None:
        """One line, however long: for code, paths and commands, which people copy."""
        text = inert.line(text).rstrip()
        if not text.isascii():
            text = text if self._encoding.lower().startswith("utf") else text.translate(PLAIN_QUOTES)
            text = text.encode(self._encoding, "backslashreplace").decode(self._encoding)
        if self.colour and style and text:
            text = f"\x1b[{';'.join(STYLES[name] for name in style.split())}m{text}\x1b[0m"
        self.stream.write(text + "\n")
        self._blank = not text

    def clipped(self, text: str, style: str = "") -> None:
        self.line(inert.cut(inert.line(text[: self.width + 1].expandtabs(4)), self.width), style)

    def paragraph(self, text: str, indent: int = 0, style: str = "", lead: str = "") -> None:
        """Wrapped text. Its later lines hang under the end of `lead`."""
        # No-break spaces keep "64 -> 96" on one line.
        text = inert.line(inert.cut(text, LONGEST_PARAGRAPH)).replace(" -> ", "\xa0->\xa0")
        first = " " * indent + lead
        lines = textwrap.wrap(
            text, self.width, initial_indent=first, subsequent_indent=" " * len(first), break_on_hyphens=False
        )
        for line in lines:
            self.line(line.replace("\xa0", " "), style)

    def listed(self, text: str, indent: int, style: str = "", hang: int = 0) -> None:
        """A kernel's name or a list, wrapped between its parts."""
        for line in wrap_code(inert.line(inert.cut(text, LONGEST_PARAGRAPH)), self.width, indent, hang):
            self.line(line, style)

    def space(self) -> None:
        if not self._blank:
            self.line()

    def heading(self, text: str, style: str = "") -> None:
        self.space()
        self.paragraph(text, style=f"bold {style}")

    def first(self, items: Sequence[T], limit: int, indent: int = 2) -> Iterator[T]:
        """The first items, and after them a line that counts the rest."""
        if self.everything or len(items) <= limit + 1:
            yield from items
        else:
            yield from items[:limit]
            self.more(len(items) - limit, indent)

    def more(self, number: int, indent: int = 2) -> None:
        self.line(f"{' ' * indent}... and {number:,} more", "dim")
        self.has_cut = True

    def facts(self, facts: Sequence[tuple[str, str]]) -> None:
        width = max((len(label) for label, _ in facts), default=0)
        for label, value in facts:
            self.paragraph(inert.cut(value, 300), lead=f"{label:<{width}}  ")

    def verdict(self, document: Document) -> None:
        self.heading(wording.verdict(document), wording.mood(document))

    def gaps(self, document: Document) -> None:
        if document.gaps:
            self.heading("Gaps: what was not checked", "" if document.complete else "bad")
        for hides, message in self.first(wording.gap_lines(document.gaps), GAPS_SHOWN):
            first, *rest = message.split("\n")
            self.paragraph(f"{first} ({hides})", 2, lead="- ")
            for line in rest[:20]:
                self.paragraph(line, 6, "dim")
