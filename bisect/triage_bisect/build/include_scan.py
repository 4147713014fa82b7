"""Finds every file that a compile could read, from the text of its includes and without a compiler.

It ignores conditions, and follows a name into every folder that has it. So it finds more than the host pass
and all device passes read together, and never less. Where it cannot be sure of that, it gives no answer.
"""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import NamedTuple

from triage_bisect.launcher.arguments import Arguments
from triage_bisect.launcher.compile_cache import SEARCH_OPTIONS, SYSTEM_FOLDERS
from triage_bisect.launcher.includes import included_names, probed_names, reads_other_files
from triage_bisect.system.stamps import is_under, stamp

FORCED_INCLUDES = ("-include", "-imacros")
# With these, headers are found in ways that the scan does not follow.
OTHER_SEARCHES = (
    "-I=",
    "-I-",
    "-F",
    "-iwithprefix",
    "-ivfsoverlay",
    "-vfsoverlay",
    "-fmodule",
    "-include-pch",
    "@",
)
# -Wp,-include,config.h
HIDDEN_SEARCH = re.compile(r"-Wp,(?:.*,)?-[Ii]")
SEARCH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
CLOCK_MACROS = (b"__DATE__", b"__TIME__", b"__TIMESTAMP__")


class _Text(NamedTuple):
    included: list[str] | None
    probed: list[str] | None
    is_opaque: bool  # its code depends on more than its text and its headers


class IncludeScanner:
    """Scans the sources of one workspace, as its files are now."""

    def __init__(self, workspace: str) -> None:
        self._workspace = workspace
        self._file_at = cache(lambda path: _canonical(path) if os.path.isfile(path) else None)
        self._direct: dict[tuple[str, tuple[str, ...]], set[str] | None] = {}

    def possible_inputs(
        self, words: list[str], folder: str, environment: Mapping[str, str]
    ) -> set[str] | None:
        """Return the files that a compile could read, or None if that is not known.

        `words` are its command, followed by the flags that the compiler's driver adds.
        """
        arguments = Arguments(words)
        if any(word.startswith(OTHER_SEARCHES) or HIDDEN_SEARCH.match(word) for word in words):
            return None
        if not all(os.path.isfile(os.path.join(folder, source)) for source in arguments.sources):
            return None
        named = [*arguments.values(*SEARCH_OPTIONS), *SYSTEM_FOLDERS]
        named += [part for name in SEARCH_VARIABLES for part in environment.get(name, "").split(":") if part]
        searched = tuple(
            filter(
                os.path.isdir, dict.fromkeys(os.path.realpath(os.path.join(folder, each)) for each in named)
            )
        )
        found = self._resolved([*arguments.sources, *arguments.values(*FORCED_INCLUDES)], folder, searched)
        waiting = list(found)
        while waiting:
            path = waiting.pop()
            if (path, searched) not in self._direct:
                self._direct[path, searched] = self._asked_for(path, searched)
            if (direct := self._direct[path, searched]) is None:
                return None
            waiting += direct - found
            found |= direct
        return found

    def _asked_for(self, path: str, searched: tuple[str, ...]) -> set[str] | None:
        text = _read(path, stamp(path))
        # A system's headers wrap __has_include in macros, and mention the clock, in code that is not used.
        is_own = is_under(path, self._workspace)
        if text.included is None or (is_own and (text.probed is None or text.is_opaque)):
            return None
        return self._resolved([*text.included, *(text.probed or ())], os.path.dirname(path), searched)

    def _resolved(self, names: Iterable[str], beside: str, searched: tuple[str, ...]) -> set[str]:
        paths = {os.path.join(folder, name) for name in names for folder in (beside, *searched)}
        return set(filter(None, map(self._file_at, paths)))


def _canonical(path: str) -> str:
    """Resolve the links among a path's folders. A header that is a link looks for others beside the link."""
    parent, name = os.path.split(path)
    return os.path.join(os.path.realpath(parent), name)


@lru_cache(maxsize=50_000)
def _read(path: str, _stamp: str) -> _Text:
    """The stamp is only a key, so that the system's headers are read once for all revisions."""
    try:
        with open(path, "rb") as file:
            text = file.read()
    except OSError:
        return _Text(None, None, True)
    is_opaque = reads_other_files(text) or any(macro in text for macro in CLOCK_MACROS)
    return _Text(included_names(text), probed_names(text), is_opaque)
