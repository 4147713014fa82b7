"""Defines what a container format provides."""

from collections.abc import Callable, Iterator

from msgspec import Struct

from triage.containers.member import Member
from triage.model.document import Gap


class Container(Struct, frozen=True):
    """A format of file that holds other files: how to recognise it, and how to list what it holds."""

    recognises: Callable[[Member], bool]
    # Yields a gap for one bad entry and goes on; raises Unreadable if it cannot go on.
    members: Callable[[Member], Iterator[Member | Gap]]
