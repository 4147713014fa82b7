"""Limits how much one input may unpack to. Each limit is far above what a 5 GB wheel needs."""

from triage.model.errors import Unreadable

MEMBER_BYTES = 32 << 30
RATIO = 500
ANY_RATIO_BYTES = 256 << 20  # small files of zeros compress a thousandfold, and are harmless
NAME_RATIO = 8  # of ELF names, which can share their bytes
NESTING = 12
MEMBERS = 1_000_000
TEXT_BYTES = 2 << 30  # a text dump is held in memory


class PastLimit(Unreadable):
    """A limit was passed. This ends the reading of the whole input, not just of one member."""


def check_unpacked(size: int, packed: int) -> None:
    """Raise PastLimit if `packed` bytes unpack to too large a member, or by too high a ratio."""
    if size > MEMBER_BYTES:
        raise PastLimit(f"it unpacks to more than the limit of {MEMBER_BYTES >> 30} GiB a member")
    check_ratio(size, packed)


def check_ratio(size: int, packed: int) -> None:
    """Raise PastLimit if `packed` bytes unpack by too high a ratio."""
    if size > max(ANY_RATIO_BYTES, packed * RATIO):
        raise PastLimit(f"it unpacks to more than {RATIO} times its size, the limit")


def check_names(size: int, table: int) -> None:
    """Raise Unreadable if the names in an ELF string table add up to far more than the table's size."""
    if size > max(ANY_RATIO_BYTES, table * NAME_RATIO):
        raise Unreadable(f"damaged: its names add up to more than {NAME_RATIO} times the size of their table")


def check_count(count: int) -> None:
    """Raise PastLimit if a container holds too many members."""
    if count > MEMBERS:
        raise PastLimit(f"it holds more than the limit of {MEMBERS:,} members")


class Budget:
    """The allowance for all the members of one file, so that nesting cannot multiply the limits."""

    def __init__(self, size: int) -> None:
        # Each layer of containers counts the same bytes again.
        self._bytes = 4 * max(ANY_RATIO_BYTES, size * RATIO)
        self._members = 0

    def spend(self, size: int, depth: int) -> None:
        """Charge for one member at this depth of nesting, and raise PastLimit if the allowance is used up."""
        self._bytes -= size
        self._members += 1
        check_count(self._members)
        if depth > NESTING:
            raise PastLimit(f"its containers nest deeper than the limit of {NESTING}")
        if self._bytes < 0:
            raise PastLimit(f"its members unpack to more than {RATIO} times its size, the limit")
