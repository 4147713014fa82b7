"""GitHub's Markdown, written so that no text from outside becomes markup, a link or a mention."""

import html
import re
from collections.abc import Iterable

from triage.report import inert

# the marks in "*a* _b_ `c` [d](e) ~f~ $g$ | \"; an "_" inside a word means nothing
MARKUP = re.compile(r"[\\`*\[\]~$|]|(?<![^\W_])_|_(?![^\W_])")
# where "@octocat", "#12", "GH-12", "https://a" and "www.a" would turn into links
LINK = re.compile(r"(?<=@)|(?<=#)(?=\d)|(?<=GH-)(?=\d)|(?<=:)(?=//)|(?<=www)(?=\.)", re.IGNORECASE)
# "# a", "- a", "1. a", "===" at the start of a line
BLOCK_START = re.compile(r"^(\d*)([#+=.)-])")
BACKTICKS = re.compile(r"`+")
ZERO_WIDTH_SPACE = "&#8203;"


def prose(text: str, limit: int = 500) -> str:
    text = MARKUP.sub(r"\\\g<0>", inert.line(inert.cut(text, limit)).strip())
    return BLOCK_START.sub(r"\1\\\2", LINK.sub(ZERO_WIDTH_SPACE, html.escape(text, quote=False)))


def _ticks(text: str, fewest: int) -> str:
    return "`" * max(fewest, max(map(len, BACKTICKS.findall(text)), default=0) + 1)


def code(text: str, limit: int = 200) -> str:
    text = inert.line(inert.cut_middle(text, limit)).strip()
    ticks, space = _ticks(text, 1), " " if "`" in text else ""
    return f"{ticks}{space}{text}{space}{ticks}" if text else ""


def cell_code(text: str, limit: int = 200) -> str:
    """In a table, a bar ends the cell even inside code, and parsers disagree on a backslash before it."""
    return code(text, limit).replace("\\|", "\\ |").replace("|", "\\|")


def fence(lines: list[str], language: str = "text", limit: int = 40, width: int = 300) -> str:
    shown = [inert.block(inert.cut(line, width)) for line in lines[:limit]]
    if len(lines) > limit:
        shown.append(f"... {len(lines) - limit:,} more lines cut")
    text = "\n".join(shown)
    ticks = _ticks(text, 3)
    return f"{ticks}{language}\n{text}\n{ticks}\n"


def command(arguments: Iterable[str]) -> str:
    return fence([inert.shell(arguments)], "sh", width=4000)


def details(name: str, note: str, body: str) -> str:
    """A closed block. Its first line is HTML, where Markdown's escapes mean nothing."""
    summary = html.escape(inert.line(inert.cut_middle(name, 200))).replace("@", "@" + ZERO_WIDTH_SPACE)
    remark = LINK.sub(ZERO_WIDTH_SPACE, html.escape(inert.line(inert.cut(note, 200)), quote=False))
    return f"<details><summary><code>{summary}</code> {remark}</summary>\n\n{body}\n</details>\n\n"


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |\n"


def table_head(*titles: str) -> str:
    return row(*titles) + "|---" * len(titles) + "|\n"
