"""Compiles regular expressions on first use, since most logs need only a few of the hundreds here."""

import re
from typing import cast


class Uncompiled:
    """Stands in for a compiled pattern, and compiles it when a method is first asked for."""

    def __init__(self, source: str) -> None:
        self._source = source

    def __getattr__(self, name: str) -> object:
        method = getattr(re.compile(self._source), name)
        setattr(self, name, method)
        return method


def regex(source: str) -> re.Pattern[str]:
    """Return a pattern that is compiled when it is first used."""
    return cast(re.Pattern[str], Uncompiled(source))
