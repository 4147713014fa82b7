"""Decodes the MessagePack in code objects and kpack archives."""

from typing import TypeVar

import msgspec

from triage.model.errors import Unreadable

T = TypeVar("T")


def unpack(data: bytes | memoryview | msgspec.Raw, kind: type[T], what: str = "its kernel metadata") -> T:
    """Return the data as a `kind`, or raise Unreadable with a message about `what`."""
    try:
        return msgspec.msgpack.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Unreadable(f"{what} is truncated or damaged: {error}") from error
