"""Renders a document as JSON."""

import json
import re
from collections.abc import Iterator

import msgspec

from triage.model.comparison import Comparison, Inventory
from triage.model.document import Document

MANY_ROWS = 2000
ROWS_AT_ONCE = 100  # their text stays in the processor's cache
LARGEST_INDENTED = 8 << 20

# b"\xc2\x9b": JSON allows the C1 control codes raw, but a terminal obeys them
C1_CONTROL = re.compile(rb"\xc2([\x80-\x9f])")


def encode(value: object) -> bytes:
    """Encode a value as compact JSON that is valid UTF-8 and safe to print on a terminal."""
    try:
        data = msgspec.json.encode(value)
    except UnicodeEncodeError:
        # A file name that is not UTF-8 holds lone surrogates, which no JSON reader accepts.
        text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":"))
        data = text.encode("utf-8", "replace")
    return data if 0xC2 not in data else C1_CONTROL.sub(lambda match: b"\\u%04x" % match[1][0], data)


def _in_pieces(document: Inventory | Comparison) -> Iterator[bytes]:
    """Encode a few rows at a time, so that a large library's JSON is never all in memory."""
    fields = msgspec.to_builtins(msgspec.structs.replace(document, kernels=[]))
    del fields["kernels"]
    yield encode(fields)[:-1] + b',"kernels":['
    for start in range(0, len(document.kernels), ROWS_AT_ONCE):
        yield (b"," if start else b"") + encode(document.kernels[start : start + ROWS_AT_ONCE])[1:-1]
    yield b"]}"


def render(document: Document) -> Iterator[bytes]:
    """Yield the document's JSON in pieces. It is indented unless it is very large."""
    if isinstance(document, Inventory | Comparison) and len(document.kernels) > MANY_ROWS:
        yield from _in_pieces(document)
    else:
        data = encode(document)
        yield msgspec.json.format(data, indent=2) if len(data) <= LARGEST_INDENTED else data
    yield b"\n"
