"""A minimal line diff."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz.distance import Indel, Postfix, Prefix

CONTEXT = 3
LONG_LINE = 2000
HUGE_LINE_END = 100_000
WINDOW = 60  # characters shown around the place where two long lines differ
CELLS = 1 << 28  # the most pairs of lines for one exact alignment, which takes a bit for each


class Edit(NamedTuple):
    """Lines old_start to old_end became lines new_start to new_end."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def _anchors(old: Sequence[int], new: Sequence[int]) -> list[tuple[int, int]]:
    """Return the longest chain of lines that stand once on each side."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {line: index for index, line in enumerate(new) if new_counts[line] == old_counts[line] == 1}
    tails: list[int] = []
    ends: list[tuple[int, int]] = []
    previous: dict[tuple[int, int], tuple[int, int] | None] = {}
    for anchor in ((index, places[line]) for index, line in enumerate(old) if line in places):
        length = bisect_left(tails, anchor[1])
        previous[anchor] = ends[length - 1] if length else None
        tails[length : length + 1], ends[length : length + 1] = [anchor[1]], [anchor]
    chain = []
    link = ends[-1] if ends else None
    while link:
        chain.append(link)
        link = previous[link]
    return chain[::-1]


def _matches(old: list[int], new: list[int]) -> Iterator[tuple[int, int]]:
    """Yield the indices of equal lines, in order."""
    head = Prefix.similarity(old, new)
    tail = Postfix.similarity(old[head:], new[head:])
    yield from zip(range(head), range(head), strict=True)
    middle_old, middle_new = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(middle_old) * len(middle_new) <= CELLS:
        for block in Indel.editops(middle_old, middle_new).as_matching_blocks():
            yield from ((head + block.a + step, head + block.b + step) for step in range(block.size))
    else:
        anchors = _anchors(middle_old, middle_new)
        a, b = anchors[len(anchors) // 2] if anchors else (0, 0)
        if not len(middle_old) // 8 < a < len(middle_old) * 7 // 8:
            a, b = len(middle_old) // 2, len(middle_new) // 2
        yield from ((head + x, head + y) for x, y in _matches(middle_old[:a], middle_new[:b]))
        yield from ((head + a + x, head + b + y) for x, y in _matches(middle_old[a:], middle_new[b:]))
    yield from zip(range(len(old) - tail, len(old)), range(len(new) - tail, len(new)), strict=True)


def matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Return the old and the new index of each line that a minimal diff keeps."""
    numbers: dict[Hashable, int] = {}
    old_numbers, new_numbers = (
        [numbers.setdefault(line, len(numbers)) for line in side] for side in (old, new)
    )
    return list(_matches(old_numbers, new_numbers))


def edits(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Edit]:
    """Return the edits of a minimal diff."""
    bounds = pairwise([(-1, -1), *matches(old, new), (len(old), len(new))])
    return [Edit(a + 1, c, b + 1, d) for (a, b), (c, d) in bounds if (a + 1, b + 1) != (c, d)]


def substitute(pattern: re.Pattern[str], replacement: str | Callable[[re.Match[str]], str], line: str) -> str:
    """Replace a pattern in a line. The middle of a huge line is a constant, and is not searched."""
    if len(line) <= 2 * HUGE_LINE_END:
        return pattern.sub(replacement, line)
    start, middle, end = line[:HUGE_LINE_END], line[HUGE_LINE_END:-HUGE_LINE_END], line[-HUGE_LINE_END:]
    return pattern.sub(replacement, start) + middle + pattern.sub(replacement, end)


def _excerpt(line: str, other: str | None) -> str:
    """Shorten a long line to its start, and the places where it first and last differs from the other."""
    if len(line) <= LONG_LINE:
        return line
    places = [WINDOW]
    if other is not None:
        first = Prefix.similarity(line, other)
        places += [first, max(first, len(line) - Postfix.similarity(line, other))]
    shown, position = "", 0
    for place in sorted(places):
        start, end = max(place - WINDOW, position), min(place + WINDOW, len(line))
        shown += (f"[... {start - position:,} characters ...]" if start > position else "") + line[start:end]
        position = max(end, position)
    return shown + (f"[... {len(line) - position:,} characters ...]" if position < len(line) else "")


def hunks(changes: list[Edit]) -> list[list[Edit]]:
    """Group the edits that lie close together."""
    groups: list[list[Edit]] = []
    for edit in changes:
        if groups and edit.old_start - groups[-1][-1].old_end <= 2 * CONTEXT:
            groups[-1].append(edit)
        else:
            groups.append([edit])
    return groups


def hunk_header(span: Edit) -> str:
    """Return the line that starts a hunk, as in "@@ -3,7 +3,8 @@"."""
    old, new = (f"{start + (end > start)},{end - start}" for start, end in (span[:2], span[2:]))
    return f"@@ -{old} +{new} @@"


def hunk_lines(old: Sequence[str], new: Sequence[str], hunk: list[Edit]) -> tuple[Edit, list[str]]:
    """Return the span that a hunk covers with its context, and its lines in unified form."""
    before = min(CONTEXT, hunk[0].old_start)
    after = min(CONTEXT, len(old) - hunk[-1].old_end)
    span = Edit(
        hunk[0].old_start - before,
        hunk[-1].old_end + after,
        hunk[0].new_start - before,
        hunk[-1].new_end + after,
    )
    lines = []
    position = span.old_start
    for edit in hunk:
        lines += [" " + _excerpt(line, None) for line in old[position : edit.old_start]]
        removed, added = old[edit.old_start : edit.old_end], new[edit.new_start : edit.new_end]
        for mark, side, other in (("-", removed, added), ("+", added, removed)):
            lines += [
                mark + _excerpt(line, other[n] if n < len(other) else None) for n, line in enumerate(side)
            ]
        position = edit.old_end
    return span, lines + [" " + _excerpt(line, None) for line in old[position : span.old_end]]
