"""The stretch of a log that is in memory, and its lines. A line is decoded only when it is asked for."""

from collections.abc import Iterator

from msgspec import Struct

from triage.findings.prefixes import split_prefixes
from triage.findings.regex import regex

LINE_BYTES = 8192  # of a longer line, this much is read around each trigger
_TAIL_BYTES = 200  # and its end, where a diagnostic has its flag
_MAX_SKIPPED = 2000  # lines of other writers in a row, before a block counts as ended

# Controls, direction overrides, and colour whose ESC was mangled on the way: ^[[0;1m
_UNPRINTABLE = regex(
    r"(?:\^\[|\ufffd|\u241b|#033|\x9b)\[[\d;]{0,20}[mK]"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff]"
)
# MSBuild ends each message with its project: [C:\dev\build\shrike.vcxproj]
_PROJECT = regex(r" \[[^\[\]]+proj\]$")
#  12%|#   | 48/400    [2/3] Building CXX object    Receiving objects: 4%
_PROGRESS = regex(r"\d%|^ *\[[\d,]+ ?/ ?\d|it/s|s/it")
_PROGRESS_BAR = regex(r".*\[[\d:]+(?:<[\d:?]+)?, [^\]]{0,200}\] *")


class Line(Struct, gc=False):
    text: str  # without prefixes
    channel: str  # equal among the lines of one rank or job
    rank: str | None
    start: int  # offsets in the whole log
    end: int
    overwritten: bool = False  # progress that a bare CR wiped out


def printable(text: str) -> str:
    return text if text.isprintable() and "^[" not in text and text.isascii() else _UNPRINTABLE.sub("", text)


class Window:
    def __init__(self) -> None:
        self.data = b"\n"  # bare CRs are line feeds here
        self.base = 0  # the offset of data[0] in the log
        self.claimed: set[int] = set()  # the starts of lines that belong to a message already read
        self._raw = self.data  # the same with its CRs, which editors do not count as lines
        self._lines: dict[int, Line] = {}
        self._counted = 0
        self._line_number = 0

    @property
    def end(self) -> int:
        return self.base + len(self.data)

    def advance(self, keep_from: int, chunks: list[bytes]) -> None:
        keep_from = max(keep_from, self.base)
        self.line_number(keep_from)
        self._raw = b"".join([memoryview(self._raw)[keep_from - self.base :], *chunks])
        self.data = self._raw.replace(b"\r", b"\n") if b"\r" in self._raw else self._raw
        self.base = keep_from
        self.claimed = {start for start in self.claimed if start >= keep_from}
        self._lines.clear()

    def line_number(self, offset: int) -> int:
        """Offsets must come in order; an earlier one gets the latest answer."""
        if offset > self._counted:
            passed = self._raw[self._counted - self.base : offset - self.base]
            self._line_number += len(passed) - len(passed.replace(b"\n", b""))  # twice as fast as count()
            self._counted = offset
        return self._line_number

    def line_around(self, offset: int) -> Line:
        at = offset - self.base
        reach = max(0, at - LINE_BYTES // 2)
        feed = self.data.rfind(b"\n", reach, at)
        return self._line(self.base + (feed + 1 if feed >= 0 else reach))

    def _line(self, start: int) -> Line:
        line = self._lines.get(start)
        if line is None:
            if len(self._lines) > 4 * _MAX_SKIPPED:
                self._lines.clear()
            line = self._lines[start] = self._decode(start - self.base)
        return line

    def _decode(self, start: int) -> Line:
        end = self.data.find(b"\n", start)
        end = len(self.data) if end < 0 else end
        if end - start <= LINE_BYTES:
            content = self.data[start:end]
        else:
            content = self.data[start : start + LINE_BYTES] + b" ... " + self.data[end - _TAIL_BYTES : end]
        text, channel, rank = split_prefixes(printable(content.decode("utf-8", "replace")).rstrip())
        if text.endswith("proj]"):
            text = _PROJECT.sub("", text)
        line = Line(text, channel, rank, self.base + start, self.base + end)
        if self._raw is not self.data:
            self._undo_progress(line, start, end)
        return line

    def _undo_progress(self, line: Line, start: int, end: int) -> None:
        follows_return = self._raw[start - 1 : start] == b"\r"
        if self._raw[end : end + 1] == b"\r":
            is_blank_line = follows_return and start == end  # of a file whose lines end in CR
            line.overwritten = bool(_PROGRESS.search(line.text)) if line.text else not is_blank_line
        elif follows_return and _PROGRESS_BAR.fullmatch(line.text):
            line.text = ""
        if follows_return and not line.channel:
            line.channel, line.rank = self._writer_before_return(start)

    def _writer_before_return(self, start: int) -> tuple[str, str | None]:
        first = self._raw.rfind(b"\n", max(0, start - LINE_BYTES), start) + 1
        head = self._raw[first : first + 400].partition(b"\r")[0] if first else b""
        return split_prefixes(head.decode("utf-8", "replace"))[1:]

    def after(self, origin: Line) -> Iterator[Line]:
        """The unclaimed lines that the same writer printed next."""
        line, skipped = origin, 0
        while line.end + 1 < self.end and skipped < _MAX_SKIPPED:
            line = self._line(line.end + 1)
            if line.channel != origin.channel or line.overwritten or line.start in self.claimed:
                skipped += 1
            else:
                skipped = 0
                yield line

    def before(self, origin: Line) -> Iterator[Line]:
        """The lines that the same writer printed earlier; nearest first."""
        line = origin
        for _ in range(_MAX_SKIPPED):
            if line.start - 1 <= self.base:
                return
            line = self.line_around(line.start - 1)
            if not line.overwritten and line.channel == origin.channel:
                yield line
