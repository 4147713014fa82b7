"""Breaks kernel names and lists where a reader would: between arguments and items, not inside them."""

import re
import textwrap

# the marks in "f<a, b>(c); d  [e]", less the ">" of "->"
MARK = re.compile(r"[<(\[{)\]}]|(?<!-)>|[,; ] ")


def _best_break(text: str, room: int, depth: int) -> tuple[int, int]:
    """Return the position and the nesting depth of the best line break.

    Of the breaks that fill at least a third of the line, that is the last of the least nested.
    """
    breaks = []
    for match in MARK.finditer(text, 0, room + 1):
        mark = match[0]
        if mark == "(" and match.start() and depth == 0:
            breaks.append((depth, match.start()))
        elif len(mark) == 2:
            breaks.append((depth, match.start() + 1))
        depth += (mark in "<([{") - (mark in ">)]}")
    if fuller := [(nesting, -at) for nesting, at in breaks if at > room // 3]:
        depth, at = min(fuller)
        return -at, depth
    # A name that is longer than the line stays whole, to be copied.
    return len(textwrap.wrap(text, room, break_on_hyphens=False, break_long_words=False)[0]), 0


def wrap_code(text: str, width: int, indent: int, hang: int) -> list[str]:
    """Wrap a text to `width`. The first line is indented by `indent`, and the others by `hang` more."""
    lines, depth, margin = [], 0, indent
    text = text.strip()
    while margin + len(text) > width:
        at, depth = _best_break(text, width - margin, depth)
        lines.append(" " * margin + text[:at].rstrip())
        text, margin = text[at:].lstrip(), indent + hang
    return [*lines, " " * margin + text] if text else lines
