"""Unpacks the large libraries of a zip file on other cores, before they are read."""

import os
import resource
import shutil
import tempfile
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate

from triage.containers import elf
from triage.containers.formats import bundles
from triage.containers.member import Member
from triage.containers.unpacking import Spool, Unpacked
from triage.model.errors import Unreadable

LARGE_BYTES = 8 << 20
MOST_AT_ONCE = 8
SHARE = 4  # a quarter of the free room, and of the files that may be open
# These are always read whole. Most other members are dismissed after their first bytes.
READ_WHOLE = (elf.MAGIC, b"!<arch>\n", bundles.MAGIC, bundles.COMPRESSED_MAGIC)


def _is_worth_a_thread(member: Member) -> bool:
    """Return whether a member is large, and of a kind that is always read whole."""
    with suppress(Unreadable):
        return member.blob.size >= LARGE_BYTES and member.magic.startswith(READ_WHOLE)
    return False


def _affordable(large: list[Member]) -> list[Member]:
    """Return as many of the members as the limits on open files and temporary space allow."""
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0] // SHARE - len(Spool.open)
    with suppress(OSError):
        room = shutil.disk_usage(tempfile.gettempdir()).free // SHARE if large else 0
        sizes = accumulate(member.blob.size for member in large)
        return large[: max(0, min(files, sum(size <= room for size in sizes)))]
    return []


def _unpack(member: Member) -> None:
    assert isinstance(member.blob, Unpacked)
    with suppress(Exception):  # its reader will meet the same error, and report it
        member.blob.spool()


def unpacked_in_parallel(packed: Iterable[Member]) -> Iterator[Member]:
    """Yield the members in order, while threads unpack the next large ones to temporary files."""
    # Queues, so that a library without GPU code gives back its room once it has been read.
    members = deque(packed)
    at_once = min(len(os.sched_getaffinity(0)), MOST_AT_ONCE)
    waiting = deque(_affordable(list(filter(_is_worth_a_thread, members))) if at_once > 1 else ())
    if len(waiting) < 2:
        waiting.clear()
    started: dict[Member, threading.Thread] = {}
    while members:
        member = members.popleft()
        while waiting and len(started) < at_once:
            thread = threading.Thread(target=_unpack, args=[waiting[0]], daemon=True)
            with suppress(RuntimeError):  # no more threads are allowed
                thread.start()
            started[waiting.popleft()] = thread
        if (own := started.pop(member, None)) and own.is_alive():
            own.join()
        yield member
