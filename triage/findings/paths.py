"""Finds file names in lines of a log, and makes them relative to the project."""

import posixpath
from collections.abc import Sequence
from functools import lru_cache

from triage.text.regex import regex

# src/kernels/gemm.hip
_PLAIN = regex(r"(?!.*\.\.\.)[\w./+-]+")
# C:\Program Files (x86)\SDK\span.h
_WINDOWS = regex(r"(?:(?<![A-Za-z])[A-Za-z]:|(?<![A-Z])[A-Z]:)[\\/](?!/)[^:*?\"<>|]*$")
# <inline asm>
_PSEUDO_FILE = regex(r"[<{][\w -]{1,30}[>}]$")
# Whatever ends a progress bar, a test's name or a label: "2.28it/s]", "test_x ...", "clang : "
_OTHER_TEXT = regex(r"^.*(?:[\]|>:\"\t=\ufffd%]|\.\.\.(?!/)|  | - |\) (?=[^ ]*$))")
# Brackets that are part of a name, and end nothing: "hist [v2].cpp", "/src/[old]/a.cpp"
_BRACKETS_IN_NAME = regex(
    r"(?:(?<=[\w/])|(?<=\w ))\[[\w .-]{1,40}\](?=[\w.-]*\.\w{1,4}$)|(?<=/)\[[\w .-]{1,40}\]"
)
# Spaces inside a path, but not after a file's name or before another path or an option.
_REST_OF_PATH = r"(?:(?!\.\w{1,4} |[.,;] | \.{0,2}/| -).)*$"
# /home/a/my project/a b.cpp
_ROOTED = regex(rf"(?<![^ ])\.{{0,2}}/{_REST_OF_PATH}")
# my project/a.cpp, src/a b c.cpp
_RELATIVE = regex(rf"(?=(?:\S+ )?\S*/|\S+ \S+$){_REST_OF_PATH}")


@lru_cache(1024)
def path_start(text: str) -> int:
    """Return where the path at the end of `text` begins. It may follow other output, and hold spaces."""
    if _PLAIN.fullmatch(text):
        return 0
    offset = max(0, len(text) - 1000)
    text = text[offset:]
    if found := _WINDOWS.search(text) if ":" in text else None:
        return offset + found.start()
    if text.endswith((">", "}")) and (found := _PSEUDO_FILE.search(text)):
        return offset + found.start()
    text = _BRACKETS_IN_NAME.sub(lambda brackets: "_" * len(brackets[0]), text)
    other = _OTHER_TEXT.match(text)
    rest = text[other.end() :].lstrip() if other else text.lstrip()
    if " " in rest:
        found = _ROOTED.search(rest) or (None if other and other[0].strip() else _RELATIVE.match(rest))
        rest = found[0] if found else rest.rpartition(" ")[2]
    return offset + len(text) - len(rest)


def is_absolute(path: str) -> bool:
    """Return whether a path with forward slashes is absolute on Linux or on Windows."""
    return path.startswith("/") or path[1:3] == ":/"


class Roots:
    """Makes paths relative to the folders of the project."""

    def __init__(self, roots: Sequence[str]) -> None:
        folders = {posixpath.normpath(root.replace("\\", "/")) + "/" for root in roots if root.strip("/")}
        self._folders = sorted(folders, key=len, reverse=True)
        self.relative = lru_cache(4096)(self._relative)

    def _relative(self, path: str) -> str:
        path = posixpath.normpath(path.replace("\\", "/"))
        if path.startswith("../") and (inside := self._through_parent(path)):
            return inside
        return next((path[len(folder) :] for folder in self._folders if path.startswith(folder)), path)

    def _through_parent(self, path: str) -> str | None:
        """Resolve a path such as ../source/a.cpp, as a compiler that runs in the build folder prints it."""
        for start in self._folders:
            whole = posixpath.normpath(start + path)
            if any(whole.startswith(folder) for folder in self._folders):
                return self._relative(whole)
        return None

    def removed_from(self, text: str) -> str:
        """Return the text with the project's folders removed from every path in it."""
        for folder in self._folders:
            text = text.replace(folder, "")
        return text
