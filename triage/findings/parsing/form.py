"""The interface for producers: `@form` declares a kind of message, and a Block reads one message."""

import re
from collections.abc import Callable, Iterator
from itertools import islice, takewhile

from msgspec import Struct
from msgspec.structs import replace

from triage.findings.input.window import Line, Window
from triage.findings.paths import path_start
from triage.findings.results.causes import Occurrence, OutputOfTest, Role
from triage.findings.results.collector import Collector
from triage.model.finding import Category, Finding, Severity
from triage.text.regex import regex

Match = re.Match[str]
Pattern = re.Pattern[str]

MAX_BLOCK_LINES = 5000
_EXCERPT_LINES = 60
_LINES_ABOVE, _LINES_BELOW = 2, 4
_EXCERPT_WIDTH = 1000
_MESSAGE_WIDTH = 2000
_SHAPE = str.maketrans("123456789", "000000000")


def _clipped(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 205]} ... {text[-200:]}"


def _number(digits: str | None) -> int | None:
    """Convert a line or a column. Compilers print 0 for an unknown one."""
    return int(digits or 0) or None


class NotThisForm(Exception):
    """A reader raises this if its line only looked like its form. The next form that matches gets it."""


class Block:
    """One message while it is being read: its first line, the lines that it takes, and its finding."""

    def __init__(self, window: Window, collector: Collector, line: Line, producer: str, start: int) -> None:
        self.line = line
        self.collector = collector
        self._window = window
        self.producer = producer  # a reader may name the program more exactly
        self._last = line
        self._margin = ""
        self._shows_surroundings = False
        self.lines = [line.text]
        self.starts_at(start)

    def starts_at(self, column: int) -> None:
        """Let the message start at a column. The same margin is then removed from its other lines."""
        self._margin = self.line.text[:column].translate(_SHAPE) if column else ""
        self.lines[0] = self.line.text[column:]

    def whole_line(self) -> str:
        """Let the message start at the first word of its line, and return that line."""
        self.starts_at(len(self.line.text) - len(self.line.text.lstrip()))
        return self.lines[0]

    def path_before(self, match: Match) -> str:
        """Return the path that ends where the match begins, and let the message start at that path."""
        start = path_start(match.string[: match.start()])
        self.starts_at(start)
        return match.string[start : match.start()]

    def _inside_margin(self, line: Line) -> Line:
        margin = self._margin
        if margin and line.text[: len(margin)].translate(_SHAPE) in (margin, margin.rstrip()):
            return replace(line, text=line.text[len(margin) :])
        return line

    def after(self, limit: int = MAX_BLOCK_LINES, until: Pattern | None = None) -> Iterator[Line]:
        """Yield the writer's lines after the last one taken, and stop before one that holds `until`."""
        lines: Iterator[Line] = islice(self._window.after(self._last), limit)
        lines = map(self._inside_margin, lines) if self._margin else lines
        return takewhile(lambda line: not until.search(line.text), lines) if until else lines

    def before(self, limit: int) -> Iterator[Line]:
        """Yield up to `limit` of the writer's earlier lines, nearest first."""
        return map(self._inside_margin, islice(self._window.before(self.line), limit))

    def take(self, line: Line, *, show: bool = True) -> None:
        """Make a line part of this message, so that no other form reads it.

        With `show` it joins the excerpt.
        """
        self._window.claimed.add(line.start)
        self._last = line
        if show:
            self.lines.append(line.text)

    def take_all(
        self,
        pattern: Pattern,
        max_skipped: int = 0,
        until: Pattern | None = None,
        last: Pattern | None = None,
    ) -> list[Match]:
        """Take the next lines that match, passing over at most `max_skipped` others in a row.

        Stop before a line that holds `until`, or after one that holds `last`.
        """
        taken, misses = [], 0
        for line in self.after(until=until):
            misses += 1
            if found := pattern.match(line.text):
                self.take(line)
                taken.append(found)
                misses = 0
            if misses > max_skipped or (last and last.search(line.text)):
                break
        return taken

    def take_next(self, pattern: Pattern, within: int = 1) -> Match | None:
        """Take the first line that holds the pattern among the next `within` lines, and return the match."""
        for line in self.after(within):
            if found := pattern.search(line.text):
                self.take(line)
                return found
        return None

    def finding(
        self,
        category: Category,
        severity: Severity,
        message: str,
        file: str | None = None,
        line: str | None = None,
        column: str | None = None,
    ) -> Finding:
        """Make a finding for this message. It counts only once it is passed to `add` or `hold`."""
        return Finding(
            category=category,
            severity=severity,
            message=_clipped(message.strip(), _MESSAGE_WIDTH),
            file=file,
            line=_number(line),
            column=_number(column),
            producer=self.producer,
            ranks=[self.line.rank] if self.line.rank else [],
        )

    def search_ahead(self, pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
        """Return the next match in the raw log after this line, whoever wrote it."""
        return self._window.search_ahead(pattern, self.line.end)

    def show_surroundings(self) -> None:
        """Put the neighbouring lines in the excerpt, and leave them for other forms to read."""
        self._shows_surroundings = True

    def _occurrence(self, finding: Finding, role: Role, output: OutputOfTest | None = None) -> Occurrence:
        first = self._window.line_number(self.line.start)
        last = first + self._window.lines_between(self.line.start, self._last.end)
        return Occurrence(finding, self.line.start, first, last, self.line.rank, output, role)

    def add(self, finding: Finding, *, output: OutputOfTest | None = None, is_failure: bool = False) -> None:
        """Count one occurrence of a finding.

        `output` says which part of the log a failed test wrote. `is_failure` marks a warning that
        reports a failure, and so may be the cause of later errors.
        """
        cut_short = self._window.is_last and self.line.end == self._window.end
        kept = self.collector.add(finding, self.line.writer_id, cut_short)
        if kept is finding:
            self._set_excerpt(finding)
        if is_failure or finding.severity == "error":
            self.collector.failures.add(self._occurrence(kept, "error", output))

    def report(self, category: Category, severity: Severity, message: str, *place: str | None) -> None:
        """Make a finding and add it. `place` is its file, line and column, as far as they are known."""
        self.add(self.finding(category, severity, message, *place))

    def hold(self, role: Role, finding: Finding) -> None:
        """Record a line that may only repeat an error. Its role decides whether it becomes a finding."""
        if self.collector.failures.hold(self._occurrence(finding, role)):
            self._set_excerpt(finding)

    def report_consequence(self, category: Category, message: str) -> None:
        """Record a line that follows from an error. It is a finding only if the log lacks that error."""
        self.hold("signal" if category == "crash" else "summary", self.finding(category, "error", message))

    def add_call(self, library: str, function: str, arguments: dict[str, str], count: int = 1) -> None:
        """Count a call in a library's API trace."""
        self.collector.add_call(library, function, arguments, count)

    def _set_excerpt(self, finding: Finding) -> None:
        lines = self.lines
        if self._shows_surroundings:
            above = [line.text for line in self.before(_LINES_ABOVE)]
            lines = [*reversed(above), *lines, *(line.text for line in self.after(_LINES_BELOW))]
        if len(lines) > _EXCERPT_LINES:
            half = _EXCERPT_LINES // 2
            lines = [*lines[:half], f"... {len(lines) - 2 * half} more lines ...", *lines[-half:]]
        finding.excerpt = "\n".join([_clipped(text, _EXCERPT_WIDTH) for text in lines]).rstrip().lstrip("\n")
        finding.log_line = self._window.line_number(self.line.start)


Reader = Callable[[Match, Block], None]


class Form(Struct, frozen=True):
    """One kind of message: its pattern, the words that lead the scanner to it, and its reader.

    Where several forms match a line, the leftmost match wins, because that message quotes the others.
    """

    pattern: Pattern
    triggers: tuple[str, ...]  # the whole log is searched for these
    words: tuple[str, ...]  # the pattern is tried only on lines that hold one of these
    read: Reader
    producer: str


def form(pattern: str, *triggers: str, having: tuple[str, ...] = ()) -> Callable[[Reader], Form]:
    """Declare the decorated function to be the reader of the lines that match `pattern`.

    The log is searched for the `triggers`, so they must be rare in healthy logs. Lines with a word such as
    "error", "warning" or "failed" are read anyway, so messages that hold one need no trigger. Of the lines
    read, the pattern is tried on those that hold a trigger or one of `having`.
    """
    return lambda read: Form(
        regex(pattern), triggers, (*triggers, *having), read, read.__module__.rpartition(".")[2]
    )


def severity_of(word: str) -> Severity:
    """Return the severity that a word such as "WARNING" or "fatal error" stands for."""
    return "warning" if "warn" in word.lower() else "error"
