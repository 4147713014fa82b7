"""Holds a sliding stretch of a log in memory, and decodes a line only when it is asked for."""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct
from rapidfuzz.distance import Hamming

from triage.findings.input.prefixes import split_prefixes
from triage.model.errors import Unreadable
from triage.text.regex import regex

LINE_BYTES = 8192  # of a longer line, this much is read around each trigger
_LEAD_BYTES = 1200  # of which this much is before the trigger: enough for a path
_TAIL_BYTES = 200  # and its end, where a diagnostic has its flag
_REACH = 256 << 10  # how far off the end of a line, or a writer's next line, is sought
_MAX_BYTES = 24 << 20  # one message, with all that is interleaved with it
_SEARCH_BYTES = 1 << 20
_MAX_SEARCHES = 256
_MAX_LINES_BACK = 500
_MAX_CACHED = 8000
_MAX_REMEMBERED_BYTES = 2000
_FEEDS = b"\n" * (256 << 10)

# Controls, direction overrides, and colour whose ESC was mangled on the way: ^[[0;1m
_UNPRINTABLE = regex(
    r"(?:\^\[|\ufffd|\u241b|\x9b)\[[\d;]{0,20}[mK]"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff]"
)
# MSBuild ends each message with its project: [C:\dev\build\shrike.vcxproj]
_PROJECT = regex(r" \[[^\[\]]+proj\]$")
#  12%|#   | 48/400    [2/3] Building CXX object    Receiving objects: 4%
_PROGRESS = regex(r"\d%|^ *\[[\d,]+ ?/ ?\d|it/s|s/it")
_PROGRESS_BAR = regex(r".*\[[\d:]+(?:<[\d:?]+)?, [^\]]{0,200}\] *")

# [2/3] Building a.o<CR>[3/3] Linking a<CR>: sure to be overwritten, as no character here can end a prefix
_NINJA_PROGRESS = re.compile(rb"(?:(?>\[\d++/\d++\] [ -\]_-{}~]*+\r))*+")


class Line(Struct, gc=False):
    """One decoded line of a log, with what its prefixes say about who wrote it."""

    text: str  # without prefixes
    writer_id: str  # equal among the lines of one rank or job
    rank: str | None
    prefix: str  # what was removed from the text; a logger's may hold a severity
    start: int  # offsets in the whole log
    end: int
    overwritten: bool = False  # progress that a bare CR wiped out


def without_controls(text: str) -> str:
    """Remove control characters, direction overrides and the remains of mangled colour codes."""
    if text.isascii() and text.isprintable() and "^[" not in text:
        return text
    return _UNPRINTABLE.sub("", text)


def _parsed(content: bytes) -> tuple[str, str, str | None, str]:
    text = without_controls(content.decode("utf-8", "replace")).rstrip()
    text, writer_id, rank, prefix = split_prefixes(text)
    return _PROJECT.sub("", text) if text.endswith("proj]") else text, writer_id, rank, prefix


# A header's warning comes again for each source and target.
_parsed_again = lru_cache(2048)(_parsed)


class Window:
    """The part of a log that is in memory. All offsets count from the start of the whole log."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.data = b"\n"  # bare CRs are line feeds here
        self.base = 0  # the offset of data[0] in the log
        self.end = 1
        self.claimed: set[int] = set()  # the starts of lines that belong to a message already read
        self.is_last = False  # whether the log ends where the window does
        self.damage: Unreadable | None = None  # why it ends early
        self._chunks = filter(None, chunks)
        self._raw = self.data  # the same with its CRs, which editors do not count as lines
        self._keep_from = 0
        self._lines: dict[int, Line] = {}
        self._progress = 0, 0  # the last run of it: each reader of a message passes over the same one
        self._searches: dict[re.Pattern[bytes], tuple[int, int, re.Match[bytes] | None]] = {}
        self._counted = 0
        self._line_number = 0

    def release(self, offset: int) -> None:
        """Allow the text before this offset to be dropped."""
        self._keep_from = max(offset, self.base)
        self.line_number(self._keep_from)
        self.claimed = {start for start in self.claimed if start >= offset}
        self._lines.clear()

    def grow(self) -> bool:
        """Read another chunk if there is one and there is room for it, and return whether one was read."""
        if self.is_last or self.end - self._keep_from > _MAX_BYTES:
            return False
        try:
            chunk = next(self._chunks, b"")
        except Unreadable as error:
            chunk, self.damage = b"", error
        if not chunk:
            self.is_last = True
            return False
        self._raw = b"".join([memoryview(self._raw)[self._keep_from - self.base :], chunk])
        self.data = self._raw.replace(b"\r", b"\n") if b"\r" in self._raw else self._raw
        self.base = self._keep_from
        self.end += len(chunk)
        return True

    def _find(self, needle: bytes, start: int, reach: int) -> int | None:
        """Return the offset of the next `needle` within `reach` bytes, reading more of the log if need be."""
        while (at := self.data.find(needle, start - self.base, start - self.base + reach)) < 0:
            if self.end >= start + reach or not self.grow():
                return None
        return self.base + at

    def search_ahead(self, pattern: re.Pattern[bytes], start: int) -> re.Match[bytes] | None:
        """Return the next match in the raw text, whoever wrote it, within 1 to 2 MiB of `start`.

        Many lines in a row ask for the same match, so the last answer for each pattern is kept.
        """
        since, until, found = self._searches.get(pattern, (0, -1, None))
        if not since <= start <= until:
            stop = start + 2 * _SEARCH_BYTES
            while self.end < stop and self.grow():
                pass
            found = pattern.search(self.data, start - self.base, stop - self.base)
            until = self.base + found.start() if found else start + _SEARCH_BYTES
            found = found and pattern.search(found[0])  # the first match would keep the whole window alive
            if len(self._searches) > _MAX_SEARCHES:
                self._searches.clear()
            self._searches[pattern] = start, until, found
        return found

    def lines_between(self, start: int, end: int) -> int:
        """Count the line feeds between two offsets that are in memory."""
        return self._raw.count(b"\n", max(0, start - self.base), end - self.base)

    def line_number(self, offset: int) -> int:
        """Return the number of the line at an offset.

        An offset before the last one asked for gets that one's.
        """
        while offset > self._counted:
            start, self._counted = self._counted, min(offset, self._counted + len(_FEEDS))
            passed = self._raw[start - self.base : self._counted - self.base]
            self._line_number += Hamming.similarity(passed, _FEEDS)  # two or three times as fast as count()
        return self._line_number

    def line_around(self, offset: int) -> Line:
        """Return the line that holds an offset, or of a very long line the piece around it."""
        at = offset - self.base
        feed = self.data.rfind(b"\n", max(0, at - LINE_BYTES // 2), at)
        return self._line(self.base + (feed + 1 if feed >= 0 else max(0, at - _LEAD_BYTES)))

    def _line(self, start: int) -> Line:
        line = self._lines.get(start)
        if line is None:
            if len(self._lines) > _MAX_CACHED:
                self._lines.clear()
            line = self._lines[start] = self._decode(start)
        return line

    def _decode(self, start: int) -> Line:
        at = start - self.base
        feed = self.data.find(b"\n", at, at + _MAX_REMEMBERED_BYTES)
        if feed >= 0 and self._raw is self.data:  # nearly every line
            return Line(*_parsed_again(self.data[at:feed]), start, self.base + feed)
        end = self._find(b"\n", start, _REACH) or min(self.end, start + _REACH)
        start, end = start - self.base, end - self.base
        if end - start <= LINE_BYTES:
            content = self.data[start:end]
        else:
            content = self.data[start : start + LINE_BYTES] + b" ... " + self.data[end - _TAIL_BYTES : end]
        parse = _parsed_again if len(content) <= _MAX_REMEMBERED_BYTES else _parsed
        line = Line(*parse(content), self.base + start, self.base + end)
        if self._raw is not self.data:
            self._undo_progress(line, start, end)
        return line

    def _undo_progress(self, line: Line, start: int, end: int) -> None:
        """Mark a line that a carriage return wiped out, and give the text after one its line's writer."""
        follows_return = self._raw[start - 1 : start] == b"\r"
        if self._raw[end : end + 1] == b"\r":
            is_blank_line = follows_return and start == end  # of a file whose lines end in CR
            line.overwritten = bool(_PROGRESS.search(line.text)) if line.text else not is_blank_line
        elif follows_return and _PROGRESS_BAR.fullmatch(line.text):
            line.text = ""
        if follows_return and not line.writer_id:
            line.writer_id, line.rank = self._writer_before_return(start)

    def _writer_before_return(self, start: int) -> tuple[str, str | None]:
        first = self._raw.rfind(b"\n", max(0, start - LINE_BYTES), start) + 1
        head = self._raw[first : first + 400].partition(b"\r")[0] if first else b""
        return split_prefixes(head.decode("utf-8", "replace"))[1:3]

    def after(self, origin: Line) -> Iterator[Line]:
        """Yield the next lines of the same writer that no message has taken."""
        writer_id, end, last = origin.writer_id, origin.end, origin.end
        reach = _REACH if writer_id else LINE_BYTES  # with no name to seek, each line must be decoded
        while end - last < reach and (end + 1 < self.end or self.grow()):
            line = self._lines.get(end + 1) or self._line(end + 1)
            if writer_id and line.writer_id != writer_id:
                # With many writers, seeking this one's name beats decoding the lines of all the others.
                name = writer_id.rpartition("\n")[2].encode()
                if (at := self._find(name, line.end, _REACH)) is None:
                    return
                line = self.line_around(at)
            end = line.end
            if line.overwritten:
                if not writer_id:
                    end = self._end_of_progress(end, last + reach + _MAX_REMEMBERED_BYTES)
            elif line.writer_id == writer_id and line.start not in self.claimed:
                last = end
                yield line

    def _end_of_progress(self, end: int, limit: int) -> int:
        """Return where the overwritten progress lines after `end` stop, without decoding them."""
        if self._progress[0] != end:
            run = _NINJA_PROGRESS.match(self._raw, end + 1 - self.base, limit - self.base)
            self._progress = end, max(end, self.base + run.end() - 1) if run else end
        return self._progress[1]

    def before(self, origin: Line) -> Iterator[Line]:
        """Yield the earlier lines of the same writer, nearest first."""
        line = origin
        for _ in range(_MAX_LINES_BACK):
            if line.start - 1 <= self.base:
                return
            line = self.line_around(line.start - 1)
            if not line.overwritten and line.writer_id == origin.writer_id:
                yield line
