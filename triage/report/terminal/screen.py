"""Writes lines to a terminal or a pipe. All text passes through here, and has its control codes escaped."""

import os
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TextIO, TypeVar

from triage.model.document import Document
from triage.model.effect import Signal
from triage.report import escaping
from triage.report.terminal.wrapping import wrap_code
from triage.report.wording import effects, overview
from triage.text.progress_bar import is_interactive

T = TypeVar("T")

LONGEST_PARAGRAPH = 2000
GAPS_SHOWN = 8
PLAIN_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")  # gcc quotes every name


class Screen:
    """A stream with a width and perhaps colours. `has_cut` records whether any list was cut short."""

    def __init__(
        self, stream: TextIO, show_all: bool, output: str | None = None, project: Path | None = Path()
    ) -> None:
        self.stream = stream
        self.show_all = show_all
        self.output = output  # the folder in which the report was saved
        self._project = project  # a folder of the repository that the report is about, if that is known
        self.is_terminal = is_interactive(stream)
        self.width = max(40, shutil.get_terminal_size().columns) if self.is_terminal else 80
        self.colour = self.is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self._encoding = getattr(stream, "encoding", None) or "utf-8"
        self.has_cut = False
        self._blank = True
        self._said: set[str] = set()

    def encodable(self, text: str) -> str:
        """Return a text on one line, with control codes and what the stream cannot encode spelled out."""
        text = escaping.line(text).rstrip()
        if text.isascii():
            return text
        text = text if self._encoding.lower().startswith("utf") else text.translate(PLAIN_QUOTES)
        return text.encode(self._encoding, "backslashreplace").decode(self._encoding)

    def line(self, text: str = "", style: str = "", lead: str = "", link: Path | None = None) -> None:
        """Print one line without wrapping it, as is right for code, paths and commands, which people copy.

        A click on the text opens `link`. `lead` comes before it, and has no style.
        """
        text = self.encodable(text)
        self._blank = not text
        if self.colour and text and (style or link):
            from triage.report.terminal.styles import styled

            text = styled(text, style, link)
        self.stream.write(f"{lead}{text}\n")

    def existing(self, *parts: str) -> Path | None:
        """Return a path if this stream can show links, and there is a file to open."""
        return Path(*parts) if self.colour and os.path.exists(os.path.join(*parts)) else None

    @cached_property
    def _source_folders(self) -> list[Path]:
        """The top of the project's repository, and then the project's own folder."""
        if not self.colour or self._project is None:
            return []
        start = self._project.resolve()
        tops = (folder for folder in (start, *start.parents) if os.path.exists(folder / ".git"))
        return [next(tops, start), start]

    def source(self, path: str) -> Path | None:
        """Return the link for a path that starts at the top of the project's repository."""
        return self.existing(str(self._source_folders[0]), path) if self._source_folders else None

    def logged_source(self, path: str) -> Path | None:
        """Return the link for a path from a log, which starts at the top or in the project's folder.

        If it names a different file from each, there is no link.
        """
        links = {self.existing(str(folder), path) for folder in self._source_folders} - {None}
        return links.pop() if len(links) == 1 else None

    def saved(self, lead: str, *parts: str) -> None:
        """Print the path of something that triage saved."""
        self.line(str(Path(*parts)), lead=lead, link=self.existing(*parts))

    def drawn(self, text: str) -> None:
        """Print lines that rich has drawn from text that `encodable` returned."""
        self.stream.writelines(f"{line.rstrip()}\n" for line in text.removesuffix("\n").split("\n"))
        self._blank = False

    def command(self, title: str, arguments: Sequence[str]) -> None:
        """Print a command under a heading, if there is one."""
        if arguments:
            self.heading(title)
            self.line(f"  {escaping.shell(arguments)}", "hunk")

    def clipped(self, text: str, style: str = "") -> None:
        """Print as much of one line as fits the width."""
        self.line(escaping.cut(escaping.line(text[: self.width + 1].expandtabs(4)), self.width), style)

    def paragraph(self, text: str, indent: int = 0, style: str = "", lead: str = "") -> None:
        """Print wrapped text after `lead`, with the later lines aligned under its start."""
        # No-break spaces keep "64 -> 96" on one line.
        text = escaping.line(escaping.cut(text, LONGEST_PARAGRAPH)).replace(" -> ", "\xa0->\xa0")
        first = " " * indent + lead
        lines = textwrap.wrap(
            text,
            self.width,
            initial_indent=first,
            subsequent_indent=" " * len(first),
            break_on_hyphens=False,
            break_long_words=False,  # a path or a name must stay whole, to be copied
        )
        for line in lines:
            self.line(line.replace("\xa0", " "), style)

    def listed(self, text: str, indent: int, style: str = "", hang: int = 0) -> None:
        """Print a kernel's name or a list, wrapped between its parts."""
        for line in wrap_code(escaping.line(escaping.cut(text, LONGEST_PARAGRAPH)), self.width, indent, hang):
            self.line(line, style)

    def is_new(self, explanation: str) -> bool:
        """Return True only the first time that an explanation is asked about, so that it is printed once."""
        is_new = explanation not in self._said
        self._said.add(explanation)
        return is_new

    def space(self) -> None:
        """Print an empty line, unless the last line was empty."""
        if not self._blank:
            self.line()

    def heading(self, text: str, style: str = "") -> None:
        """Print a bold heading after an empty line."""
        self.space()
        self.paragraph(text, style=f"bold {style}")

    def first(self, items: Sequence[T], limit: int, indent: int = 2) -> Iterator[T]:
        """Yield the first items, and then print a line that counts the rest."""
        yield from (shown := self.fitting(items, limit))
        self.more(len(items) - len(shown), indent)

    def fitting(self, items: Sequence[T], limit: int) -> Sequence[T]:
        """Return the items to show. A single extra one takes no more room than a line that counts it."""
        return items if self.show_all or len(items) <= limit + 1 else items[:limit]

    def more(self, number: int, indent: int = 2) -> None:
        """Print the line that says how many items were left out, if any were."""
        if number:
            self.line(f"{' ' * indent}... and {number:,} more", "dim")
            self.has_cut = True

    def facts(self, facts: Sequence[tuple[str, str]]) -> None:
        """Print labelled facts in two columns."""
        width = max((len(label) for label, _ in facts), default=0)
        for label, value in facts:
            self.paragraph(escaping.cut(value, 300), lead=f"{label:<{width}}  ")

    def signal(self, signal: Signal) -> None:
        """Print a signal under its kernel, in the colour of its direction."""
        style = "bad" if signal.effect == "worse" else "good"
        self.listed(f"{signal.effect}: {effects.signal_summary(signal)}", 6, style, hang=4)

    def verdict(self, document: Document) -> None:
        """Print the document's verdict in its colour."""
        self.heading(overview.verdict(document), overview.verdict_style(document))

    def gaps(self, document: Document) -> None:
        """Print what was not checked."""
        if document.gaps:
            self.heading("Gaps: what was not checked", "" if document.complete else "bad")
        for hides, message in self.first(overview.gap_lines(document.gaps), GAPS_SHOWN):
            first, *rest = message.split("\n")
            self.paragraph(f"{first} ({hides})", 2, lead="- ")
            for line in rest[:20]:
                self.paragraph(line, 6, "dim")
