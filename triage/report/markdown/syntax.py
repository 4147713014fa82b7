"""GitHub's Markdown, written so that no text from outside becomes markup, a link or a mention."""

import html
import re
from collections.abc import Iterable

from triage.report import escaping

# the marks in "*a* _b_ `c` [d](e) ~f~ $g$ | \"; an "_" inside a word means nothing
MARKUP = re.compile(r"[\\`*\[\]~$|]|(?<![^\W_])_|_(?![^\W_])")
# where "@octocat", "#12", "GH-12", "https://a" and "www.a" would turn into links
LINK = re.compile(r"(?<=@)|(?<=#)(?=\d)|(?<=GH-)(?=\d)|(?<=:)(?=//)|(?<=www)(?=\.)", re.IGNORECASE)
# "# a", "- a", "1. a", "===" at the start of a line
BLOCK_START = re.compile(r"^(\d*)([#+=.)-])")
BACKTICKS = re.compile(r"`+")
ZERO_WIDTH_SPACE = "&#8203;"


def prose(text: str, limit: int = 500) -> str:
    """Escape a text for use in a sentence or a table cell."""
    text = MARKUP.sub(r"\\\g<0>", escaping.line(escaping.cut(text, limit)).strip())
    return BLOCK_START.sub(r"\1\\\2", LINK.sub(ZERO_WIDTH_SPACE, html.escape(text, quote=False)))


def _ticks(text: str, fewest: int) -> str:
    return "`" * max(fewest, max(map(len, BACKTICKS.findall(text)), default=0) + 1)


def code(text: str, limit: int = 200) -> str:
    """Return a text as inline code."""
    text = escaping.line(escaping.cut_middle(text, limit)).strip()
    ticks, space = _ticks(text, 1), " " if "`" in text else ""
    return f"{ticks}{space}{text}{space}{ticks}" if text else ""


def cell_code(text: str, limit: int = 200) -> str:
    """Return inline code for a table cell.

    A bar ends the cell even inside code, and parsers disagree on a backslash before it.
    """
    return code(text, limit).replace("\\|", "\\ |").replace("|", "\\|")


def fence(lines: list[str], language: str = "text", limit: int = 40, width: int = 300) -> str:
    """Return a fenced code block of at most `limit` lines, each of at most `width` characters."""
    shown = [escaping.block(escaping.cut(line, width)) for line in lines[:limit]]
    if len(lines) > limit:
        shown.append(f"... {len(lines) - limit:,} more lines cut")
    text = "\n".join(shown)
    ticks = _ticks(text, 3)
    return f"{ticks}{language}\n{text}\n{ticks}\n"


def command(arguments: Iterable[str]) -> str:
    """Return a code block with a command that can be pasted into a shell."""
    return fence([escaping.shell(arguments)], "sh", width=4000)


def details(name: str, note: str, body: str) -> str:
    """Return a collapsed block.

    Its summary is escaped as HTML, since Markdown's escapes mean nothing there.
    """
    summary = html.escape(escaping.line(escaping.cut_middle(name, 200))).replace("@", "@" + ZERO_WIDTH_SPACE)
    remark = LINK.sub(ZERO_WIDTH_SPACE, html.escape(escaping.line(escaping.cut(note, 200)), quote=False))
    return f"<details><summary><code>{summary}</code> {remark}</summary>\n\n{body}\n</details>\n\n"


def row(*cells: str) -> str:
    """Return a table row of cells that are already escaped."""
    return f"| {' | '.join(cells)} |\n"


def table_head(*titles: str) -> str:
    """Return the two lines that start a table."""
    return row(*titles) + "|---" * len(titles) + "|\n"
