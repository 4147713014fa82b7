"""Turns a log's bytes into plain UTF-8 with no byte-order mark, colour, NUL or CRLF. Bare CRs stay."""

import codecs
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from triage.model.errors import Unreadable
from triage.text.decoding import marked_encoding
from triage.text.escapes import ANSI_ESCAPE

_SAMPLE_BYTES = 64 * 1024
_BINARY_MAGIC = (b"\x7fELF", b"BC\xc0\xde", b"!<arch>\n", b"%PDF-", b"\x89PNG", b"__CLANG_OFFLOAD_BUNDLE__")
_OTHER_PACKINGS = {
    b"7z\xbc\xaf": "7-Zip",
    b"Rar!\x1a": "RAR",
    b"\x04\x22\x4d\x18": "LZ4",
    b"LZIP\x01": "lzip",
    b"\x1f\x9d": "compress",
}
_NOT_CONTROLS = bytes(range(0x20, 0x100)) + b"\0\a\b\t\n\v\f\r\x1b"
_LONGEST_ESCAPE = 2048
_ESCAPE = re.compile(ANSI_ESCAPE.encode())
# ESC[32m   ESC[32mESC[1m   ESC[K
_COLOURS = re.compile(rb"(?:\x1b\[[\d;]{0,64}[mK]){1,4}")
_PROBE_BYTES = 1024
_FREQUENT = 4  # in a probe; for a rarer sequence, a pass of its own costs more than it saves
_CRLF = BytesAhoCorasick([b"\r\r\n", b"\r\n"], MatchKind.LeftmostFirst)  # a nested terminal doubles the CR


class NotText(Unreadable):
    """The file is not a log at all."""


class UnsupportedCompression(NotText):
    """The file may hold a log, but is packed in a format that we cannot unpack."""


def _unmarked_utf16(head: bytes) -> str | None:
    """Return the codec of UTF-16 text with no byte-order mark. Read as bytes, its secrets would be missed."""
    even, odd = head[0:2000:2], head[1:2000:2]
    for high, low, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if high.count(0) > 0.7 * len(high) and low.count(0) < 0.05 * len(low):
            return encoding
    return None


def _transcoded(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    for chunk in chunks:
        yield decoder.decode(chunk).encode()


def _is_binary(head: bytes) -> bool:
    # A run of NULs alone proves nothing: rotation and power cuts leave them in real logs.
    sample = head.strip(b"\0")[:_SAMPLE_BYTES]
    controls = len(sample.translate(None, _NOT_CONTROLS))
    return head.startswith(_BINARY_MAGIC) or controls > 3 + 0.04 * (len(sample) - sample.count(0))


def _without_escapes(chunk: bytes) -> bytes:
    """Remove ANSI escapes. A coloured log repeats a few, which replace() removes faster than sub() does."""
    probe = Counter(_COLOURS.findall(chunk, 0, _PROBE_BYTES))
    frequent = [sequence for sequence, count in probe.most_common(4) if count >= _FREQUENT]
    for sequence in sorted(frequent, key=len, reverse=True):
        # NULs keep what stood on either side from joining into another sequence.
        chunk = chunk.replace(sequence, bytes(len(sequence)))
    chunk = _ESCAPE.sub(b"", chunk) if b"\x1b" in chunk else chunk
    return chunk.translate(None, b"\0") if frequent else chunk


@cache
def _bare_returns() -> BytesAhoCorasick:
    needles = [b"\r%c" % byte for byte in range(256) if byte != ord("\n")]
    return BytesAhoCorasick(needles, MatchKind.LeftmostFirst)


def _without_crlf(chunk: bytes) -> bytes:
    """Turn each CRLF into a line feed. Both ways here are several times as fast as replacing two bytes."""
    probe = chunk[:_PROBE_BYTES]
    seems_regular = probe.count(b"\r") <= probe.count(b"\n") + 1 and not chunk.endswith(b"\r")
    if seems_regular and not _bare_returns().find_matches_as_indexes(chunk):
        return chunk.replace(b"\r", b"")
    breaks = [(0, 0, 0), *_CRLF.find_matches_as_indexes(chunk), (0, len(chunk), 0)]
    return b"\n".join([chunk[end:start] for (_, _, end), (_, start, _) in itertools.pairwise(breaks)])


def _cleaned(chunk: bytes) -> bytes:
    # Looking for one byte is much faster than a substitution that finds nothing.
    if b"\0" in chunk:
        chunk = chunk.replace(b"\0", b"")
    if b"\x1b" in chunk:
        chunk = _without_escapes(chunk)
    if b"\xc2" in chunk and b"\xa0" in chunk:  # no-break spaces, from a web page
        chunk = chunk.replace(b"\xc2\xa0", b" ")
    return _without_crlf(chunk) if b"\r" in chunk else chunk


def _safe_end(chunk: bytes) -> int:
    """Return the last place where the chunk can be cut without splitting an escape sequence or a CRLF."""
    reach = max(0, len(chunk) - _LONGEST_ESCAPE)
    escape = chunk.find(b"\x1b", max(reach, chunk.rfind(b"\n", reach)))
    end = len(chunk) if escape < 0 else escape
    while end > reach and chunk[end - 1] in b"\r\0\xc2":
        end -= 1
    return end


def plain_text(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Yield the chunks of a log as plain UTF-8, or raise NotText if the file is not a log."""
    head = next(chunks, b"").removeprefix(codecs.BOM_UTF8)
    if encoding := marked_encoding(head) or _unmarked_utf16(head):
        chunks = _transcoded(itertools.chain([head], chunks), encoding)
        head = next(chunks)
    for magic, name in _OTHER_PACKINGS.items():
        if head.startswith(magic):
            raise UnsupportedCompression(f"it is packed with {name}; unpack it first")
    if _is_binary(head):
        raise NotText("it is a binary file, not a log")
    held, has_text = b"", not head
    for chunk in itertools.chain([head], chunks):
        has_text = has_text or not chunk or bool(chunk.strip(b"\0"))
        chunk = held + chunk
        end = _safe_end(chunk)
        held = chunk[end:]
        yield _cleaned(chunk[:end])
    if not has_text:
        raise NotText("it holds only NUL bytes")
    yield _cleaned(held)
