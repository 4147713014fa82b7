"""Defines a member: a file, or a part of one, that a reader may recognise."""

from functools import cached_property

from triage.containers import limits
from triage.containers.blob import Blob
from triage.model.errors import Unreadable
from triage.text.decoding import as_utf8, decode

HEAD_BYTES = 64 * 1024


class Member:
    """A blob with the name of the place where it was found, and what its container says about it."""

    def __init__(self, origin: str, blob: Blob, target: str | None = None) -> None:
        self.origin = origin  # "/" separates folders, and "!" a container from what it holds
        self.blob = blob
        self.target = target  # what its container says it was compiled for
        self.holds_code = False  # its container says so; if no reader knows it, that is a gap
        self.split_from: str | None = None  # the host library that a kpack holds it for

    @cached_property
    def magic(self) -> bytes:
        """Return the first 512 bytes, by which binary formats are recognised."""
        return self.blob.peek(0, 512)

    @cached_property
    def head(self) -> str:
        """Return the start as text, by which text formats are recognised. It is empty for a binary member."""
        if b"\0" in as_utf8(self.magic).rstrip(b"\0"):
            return ""
        return decode(self.blob.peek(0, HEAD_BYTES)).rstrip("\0")

    def text(self) -> str:
        """Return the whole member as text, or raise Unreadable if it is too large to hold."""
        if self.blob.size > limits.TEXT_BYTES:
            raise Unreadable(f"it is larger than the limit of {limits.TEXT_BYTES >> 30} GiB for a text dump")
        return decode(self.blob.read())

    def child(self, name: str, blob: Blob, target: str | None = None, holds_code: bool = False) -> "Member":
        """Return a member inside this one. Without a name it keeps this one's origin."""
        child = Member(f"{self.origin}!{name}" if name else self.origin, blob, target or self.target)
        child.holds_code = holds_code or self.holds_code
        child.split_from = self.split_from
        return child
