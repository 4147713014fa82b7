"""Turns text from the operating system into text for reports."""

import os
from collections.abc import Sequence


def printable(text: str) -> str:
    """Return a file name or argument that JSON can hold, with any byte that is not UTF-8 escaped."""
    return os.fsencode(text).decode(errors="backslashreplace")


def first_of(names: Sequence[str]) -> str:
    """Return the first name, and the number of the others: "a.hip and 2 more"."""
    return printable(names[0]) + (f" and {len(names) - 1} more" if len(names) > 1 else "")
