"""Turns the bytes of a file, or of a file name, into text."""

import codecs
import os

# The little-endian mark of UTF-32 starts with that of UTF-16, so it has to come first.
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def marked_encoding(head: bytes) -> str | None:
    """Return the codec that the byte-order mark at the start of a file names, or None if it has no mark."""
    return next((codec for mark, codec in BYTE_ORDER_MARKS.items() if head.startswith(mark)), None)


def decode(data: bytes) -> str:
    """Decode a file as its byte-order mark says, or else as UTF-8, and make every line end a line feed.

    Invalid bytes become backslash escapes, so that two files which differ only in them stay different.
    """
    text = data.decode(marked_encoding(data) or "utf-8", "backslashreplace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def as_utf8(data: bytes) -> bytes:
    """Convert a file that has a byte-order mark to UTF-8 without one. Any other file stays as it is."""
    return decode(data).encode() if marked_encoding(data) else data


def printable(name: str) -> str:
    """Return a file name or an argument with its invalid bytes escaped, so that JSON can hold it."""
    return os.fsencode(name).decode(errors="backslashreplace")
