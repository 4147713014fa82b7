"""What a printer returns."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, Callable, Iterable, NamedTuple

from triage_printers.values import Value

if TYPE_CHECKING:
    from triage_printers.buffers.buffer import Source

LISTED_ITEMS = 32
# One more than is listed shows that there are more.
MOST_LISTED = LISTED_ITEMS + 1

Contents = Callable[[int], bytes]


class Children(NamedTuple):
    """The elements of a container, which the debugger asks for one by one.

    With `key`, they are the values of a map.
    """

    size: int
    at: Callable[[int], Value]
    key: Callable[[int], str] | None = None


class Display(NamedTuple):
    """How a value is shown: a one-line summary, and perhaps children.

    `contents` returns the first bytes of a container's numbers, or all if it has fewer, for `triage view`.
    `source` does the same for a container that is large, or that knows its numbers' type and shape.
    `opens_to` is what an IDE shows when the user expands the value; the summary already covers it.
    """

    summary: str
    children: Children | None = None
    contents: Contents | None = None
    opens_to: Value | None = None
    source: Callable[[], Source] | None = None


def listed(items: Iterable[object], limit: int = LISTED_ITEMS) -> str:
    """Join the first items as in `1, 2, ...`, and consume only one more than are shown."""
    shown = [str(item) for item in islice(items, limit + 1)]
    return ", ".join(shown if len(shown) <= limit else [*shown[:limit], "..."])


def escaped(data: bytes) -> str:
    """Decode the program's bytes as text that cannot act on a terminal."""
    text = data.decode("utf-8", "backslashreplace")
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def quoted(data: bytes, length: int) -> str:
    """Quote the first bytes of a string, and give its whole `length` if that is more."""
    text = escaped(data.replace(b"\\", b"\\\\").replace(b'"', b'\\"'))
    return f'"{text}"' if length <= len(data) else f'"{text}"... ({length} bytes)'


def elements(array: Value) -> Children:
    """Return the elements of a C array or of a compiler's vector."""
    return Children(array.type.size // max(array.type.target().size, 1), array.element)
