"""A log's bytes as plain UTF-8: no byte-order mark, colour, NUL or CRLF. Bare CRs stay."""

import codecs
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from triage.model.errors import Unreadable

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

# ESC[0;1;35m   ESC]8;;https://gcc.gnu.org/...BEL   ESC(B
_ESCAPE = re.compile(
    rb"\x1b(?:\[[0-?]{0,64}[ -/]?[@-~]|[\]_P][^\0\a\x1b\n]{0,2000}(?:\a|\x1b\\)|[()][0-~]|[78=>M])?"
)
# ESC[32m   ESC[32mESC[1m   ESC[K
_COLOURS = re.compile(rb"(?:\x1b\[[\d;]{0,64}[mK]){1,4}")
_PROBE_BYTES = 1024
_SPAN_BYTES = 1024
_FREQUENT = 4  # in a probe; for a rarer sequence, a pass of its own costs more than it saves


class NotText(Unreadable):
    """The file is not a log at all, unless it `is_packed` in a way that we cannot unpack."""

    is_packed = False


class PackedUnreadably(NotText):
    is_packed = True


def _wide_encoding(head: bytes) -> str | None:
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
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


def _without_rare_escapes(chunk: bytes) -> bytes:
    """find() crosses the plain stretches many times faster than sub() does. No sequence spans two lines."""
    pieces: list[bytes] = []
    done = 0
    while (start := chunk.find(b"\x1b", done)) >= 0:
        end = chunk.find(b"\n", start + _SPAN_BYTES) + 1 or len(chunk)
        pieces += chunk[done:start], _ESCAPE.sub(b"", chunk[start:end])
        done = end
    return b"".join([*pieces, chunk[done:]])


def _without_escapes(chunk: bytes) -> bytes:
    """A coloured log repeats a few sequences, and replace() takes a third of the time that sub() does."""
    probe = Counter(_COLOURS.findall(chunk, 0, _PROBE_BYTES))
    frequent = [sequence for sequence, count in probe.most_common(4) if count >= _FREQUENT]
    for sequence in sorted(frequent, key=len, reverse=True):
        # NULs keep what stood on either side from joining into another sequence.
        chunk = chunk.replace(sequence, bytes(len(sequence)))
    chunk = _without_rare_escapes(chunk)
    return chunk.translate(None, b"\0") if frequent else chunk


@cache
def _search(needle: bytes) -> BytesAhoCorasick:
    return BytesAhoCorasick([needle], MatchKind.LeftmostFirst)


def _replaced(chunk: bytes, old: bytes, new: bytes) -> bytes:
    """For two bytes, replace() takes ten times as long as this unless they are frequent."""
    if chunk.count(old, 0, _PROBE_BYTES) >= _FREQUENT:
        return chunk.replace(old, new)
    pieces: list[bytes] = []
    done = 0
    for _, start, end in _search(old).find_matches_as_indexes(chunk):
        pieces.append(chunk[done:start])
        done = end
    return new.join([*pieces, chunk[done:]])


@cache
def _bare_returns() -> BytesAhoCorasick:
    needles = [b"\r%c" % byte for byte in range(256) if byte != ord("\n")]
    return BytesAhoCorasick(needles, MatchKind.LeftmostFirst)


def _without_crlf(chunk: bytes) -> bytes:
    probe = chunk[:_PROBE_BYTES]
    seems_regular = probe.count(b"\r") <= probe.count(b"\n") + 1 and not chunk.endswith(b"\r")
    if seems_regular and not _bare_returns().find_matches_as_indexes(chunk):
        return chunk.replace(b"\r", b"")  # five times as fast as replacing two bytes
    # A terminal inside a terminal doubles it.
    return _replaced(_replaced(chunk, b"\r\n", b"\n"), b"\r\n", b"\n")


def _cleaned(chunk: bytes) -> bytes:
    if b"\0" in chunk:
        chunk = chunk.replace(b"\0", b"")
    if b"\x1b" in chunk:
        chunk = _without_escapes(chunk)
    if b"\xa0" in chunk:  # no-break spaces, from a web page
        chunk = _replaced(chunk, b"\xc2\xa0", b" ")
    return _without_crlf(chunk) if b"\r" in chunk else chunk


def _safe_end(chunk: bytes) -> int:
    """Where the chunk can be cut without splitting an escape sequence or a CRLF."""
    reach = max(0, len(chunk) - _LONGEST_ESCAPE)
    escape = chunk.find(b"\x1b", max(reach, chunk.rfind(b"\n", reach)))
    end = len(chunk) if escape < 0 else escape
    while end > reach and chunk[end - 1] in b"\r\0\xc2":
        end -= 1
    return end


def plain_text(chunks: Iterator[bytes]) -> Iterator[bytes]:
    head = next(chunks, b"")
    if encoding := _wide_encoding(head):
        chunks = _transcoded(itertools.chain([head], chunks), encoding)
        head = next(chunks)
    for magic, name in _OTHER_PACKINGS.items():
        if head.startswith(magic):
            raise PackedUnreadably(f"it is packed with {name}; unpack it first")
    if _is_binary(head):
        raise NotText("it is a binary file, not a log")
    held, has_text = b"", not head
    for chunk in itertools.chain([head.removeprefix(codecs.BOM_UTF8)], chunks):
        has_text = has_text or not chunk or bool(chunk.strip(b"\0"))
        chunk = held + chunk
        end = _safe_end(chunk)
        held = chunk[end:]
        yield _cleaned(chunk[:end])
    if not has_text:
        raise NotText("it holds only NUL bytes")
    yield _cleaned(held)
