"""What a printer returns."""

from __future__ import annotations

from itertools import groupby, islice
from typing import TYPE_CHECKING, Callable, Iterable, Iterator, NamedTuple

from triage_printers.values import Value

if TYPE_CHECKING:
    from triage_printers.number_formats import Format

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


class Source(NamedTuple):
    """The bytes of a value's numbers in row-major order, and as much as the value says about them.

    `size` counts bytes. `dtype` is set only for a tensor, which knows what its numbers are. A C type may be
    mere storage, as `unsigned short` is for bf16.
    """

    read: Callable[[int, int], bytes]  # takes an offset and a size
    size: int | None = None
    format: Format | None = None
    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    is_strided: bool = False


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


def consecutive(rising: Iterable[int]) -> Iterator[range]:
    """Yield the runs of consecutive numbers: 1, 2, 3, 7 has the runs 1 to 3, and 7."""
    for _, group in groupby(enumerate(rising), key=lambda pair: pair[1] - pair[0]):
        numbers = [number for _, number in group]
        yield range(numbers[0], numbers[-1] + 1)


def run_text(run: range, name: Callable[[int], str] = str) -> str:
    """Return a run of numbers as `1-3`, or as `7` if it has only one."""
    return name(run[0]) + f"-{name(run[-1])}" * (len(run) > 1)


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
