"""What a printer returns."""

from __future__ import annotations

from itertools import islice
from typing import Callable, Iterable, NamedTuple

from triage_printers.values import Value

LISTED_ITEMS = 32
# One more than is listed shows that there are more.
MOST_LISTED = LISTED_ITEMS + 1

Contents = Callable[[int], bytes]


class Children(NamedTuple):
    """Elements that the debugger asks for one by one. With `key`, they are the values of a map."""

    size: int
    at: Callable[[int], Value]
    key: Callable[[int], str] | None = None


class Display(NamedTuple):
    """`contents` gives the first bytes of a container's numbers, or all if it has fewer: for `triage view`.

    `opens_to` is what an IDE shows when the user expands the value; the summary already covers it.
    """

    summary: str
    children: Children | None = None
    contents: Contents | None = None
    opens_to: Value | None = None


def listed(items: Iterable[object], limit: int = LISTED_ITEMS) -> str:
    """`1, 2, ...`; consumes no more than it shows."""
    shown = [str(item) for item in islice(items, limit + 1)]
    return ", ".join(shown if len(shown) <= limit else [*shown[:limit], "..."])


def escaped(data: bytes) -> str:
    """The program's bytes as text that cannot act on a terminal."""
    text = data.decode("utf-8", "backslashreplace")
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def quoted(data: bytes, length: int) -> str:
    """The start of a string of `length` bytes."""
    text = escaped(data.replace(b"\\", b"\\\\").replace(b'"', b'\\"'))
    return f'"{text}"' if length <= len(data) else f'"{text}"... ({length} bytes)'


def elements(array: Value) -> Children:
    """Of a C array or a compiler's vector."""
    return Children(array.type.size // max(array.type.target().size, 1), array.element)
