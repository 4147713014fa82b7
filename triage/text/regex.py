"""Compiles regular expressions on first use, since a command needs few of the hundreds that it loads."""

import re
from typing import cast


class Uncompiled:
    """Stands in for a compiled pattern, and compiles it when a method is first asked for."""

    def __init__(self, source: str, flags: int) -> None:
        self._source = source
        self._flags = flags

    def __getattr__(self, name: str) -> object:
        method = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, method)
        return method


def regex(source: str, flags: int = 0) -> re.Pattern[str]:
    """Return a pattern that is compiled when it is first used."""
    return cast(re.Pattern[str], Uncompiled(source, flags))


def any_of(*sources: str) -> re.Pattern[str]:
    """Return a pattern that matches wherever one of these does."""
    return regex("|".join(sources))
