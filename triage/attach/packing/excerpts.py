"""Cuts a log that is too large down to its start, its end and the lines around each finding."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

LINES_BEFORE, LINES_AFTER = 20, 40
LONGEST_LINE = 16 << 10
# Half a secret matches no pattern, so a cut line loses the word that the cut went through.
# b"ghp_0123" at the end
LAST_WORD = re.compile(rb"\s\S{0,4096}\Z")


class Excerpt(NamedTuple):
    """What was kept of a log."""

    text: bytes
    lines_cut: int = 0
    lines_shortened: int = 0

    def note(self) -> str:
        """Say how much was cut, or nothing if the log is whole."""
        if not self.lines_cut and not self.lines_shortened:
            return ""
        return f"cut: {self.lines_cut:,} lines left out, {self.lines_shortened:,} shortened"


def _shortened(line: bytes) -> bytes:
    start = line[: LONGEST_LINE // 2]
    word = LAST_WORD.search(start)
    return (start[: word.start()] if word else start[:-4096]) + b" [... the rest of this line was cut ...]"


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the lines. Of an endless line, only enough is held to show that it is too long."""
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        rest = rest[: LONGEST_LINE + 1]
        yield from lines
    if rest:
        yield rest


def _wanted(finding_lines: Sequence[int], room: int) -> set[int]:
    """Return the numbers of the lines around the findings. With many findings, each gets fewer lines."""
    share = min(1.0, room / 200 / (LINES_BEFORE + LINES_AFTER) / max(len(finding_lines), 1))
    before, after = int(LINES_BEFORE * share), int(LINES_AFTER * share)
    return {number for line in finding_lines for number in range(line - before, line + after + 1)}


def _cut(chunks: Iterable[bytes], finding_lines: Sequence[int], room: int) -> Excerpt:
    wanted, findings = _wanted(finding_lines, room // 2), set(finding_lines)
    kept: list[tuple[int, bytes]] = []
    tail: deque[tuple[int, bytes]] = deque()
    head_room, tail_room, context_room, finding_room = room // 5, room // 4, room // 3, room // 8
    number = shortened = 0
    for number, line in enumerate(_lines(chunks), 1):
        if len(line) > LONGEST_LINE:
            line = _shortened(line)
            shortened += 1
        size = len(line) + 1
        if head_room > 0:
            head_room -= size
        elif number in findings and finding_room > 0:
            finding_room -= size
        elif number in wanted and context_room > 0:
            context_room -= size
        else:
            tail.append((number, line))
            tail_room -= size
            while tail_room < 0:
                tail_room += len(tail.popleft()[1]) + 1
            continue
        kept.append((number, line))
    pieces, last = [], 0
    for at, line in sorted([*kept, *tail]):
        if at > last + 1:
            pieces.append(b"[... lines %d to %d were cut ...]" % (last + 1, at - 1))
        pieces.append(line)
        last = at
    return Excerpt(b"\n".join(pieces) + b"\n", number - len(kept) - len(tail), shortened)


def excerpt(chunks: Iterator[bytes], finding_lines: Sequence[int], room: int) -> Excerpt:
    """Return the whole log if it has at most `room` bytes, and otherwise about that many."""
    held, size = [], 0
    for chunk in chunks:
        held.append(chunk)
        size += len(chunk)
        if size > room:
            return _cut(chain(held, chunks), finding_lines, room)
    return Excerpt(b"".join(held))
