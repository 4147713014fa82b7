"""The small objects of SARIF: messages and locations."""

import re
from collections.abc import Sequence
from posixpath import normpath
from typing import Any
from urllib.parse import quote

from triage.report import escaping

Json = dict[str, Any]

SOURCE_ROOT = "%SRCROOT%"
LONGEST_MESSAGE = 4000
# "C:/src/a.cpp"
WINDOWS_PATH = re.compile(r"[A-Za-z]:/")
# the marks of "pages\[id].hip" that need a backslash in the text of a link
LINK_SYNTAX = re.compile(r"[\\\[\]]")


def message(text: str, links: Sequence[str] = ()) -> Json:
    """Return a SARIF message. Braces and [a](b) are escaped, since they mark placeholders and links.

    Each of `links` becomes a line that links to the related location with its index. GitHub shows no others.
    """
    lines = [escaping.block(escaping.cut(text, LONGEST_MESSAGE)).replace("](", "] (") or "(no message)"]
    for index, link in enumerate(links):
        words = LINK_SYNTAX.sub(r"\\\g<0>", escaping.line(escaping.cut(link, 200)).replace("](", "] ("))
        lines.append(f"[{words}]({index})")
    return {"text": "\n".join(lines).replace("{", "{{").replace("}", "}}")}


def is_absolute(file: str) -> bool:
    """Say whether a path, from either kind of system, is absolute."""
    path = file.replace("\\", "/")
    return path.startswith("/") or bool(WINDOWS_PATH.match(path))


def location(file: str, line: int | None = None, column: int | None = None) -> Json:
    """Return a SARIF location. GitHub requires a line, so the first stands for the whole file."""
    path = file.replace("\\", "/")
    if WINDOWS_PATH.match(path):
        artifact = {"uri": f"file:///{path[:2]}{quote(path[2:], errors='replace')}"}
    elif path.startswith("/"):
        artifact = {"uri": f"file://{quote(path, errors='replace')}"}
    else:
        artifact = {"uri": quote(normpath(path), errors="replace"), "uriBaseId": SOURCE_ROOT}
    region = {"startLine": max(line or 1, 1)}
    if line and column and column > 0:
        region["startColumn"] = column
    return {"physicalLocation": {"artifactLocation": artifact, "region": region}}
