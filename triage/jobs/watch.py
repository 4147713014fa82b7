"""`triage watch`: compiles a source whenever it or one of its headers is saved."""

import itertools
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from triage.compare.inventory import inventory
from triage.compare.selection import Selection
from triage.compare.snapshots import Options, compare
from triage.jobs.sources import opened, origin_of_flags, snapshot_of
from triage.model.kernel import Snapshot
from triage.model.watch import Round
from triage.text.decoding import decode
from triage.text.escapes import strip_ansi

POLL_SECONDS = 0.05


def watch(path: Path, flags: Sequence[str], arch: Sequence[str], selection: Selection) -> Iterator[Round]:
    """Yield the result of compiling a source now, and then again after each save, for ever."""
    options = Options(selection, diffs=0, gates_on_effect=True)
    first: Snapshot | None = None
    last: Snapshot | None = None
    watched: set[str] = set()
    with opened(path, flags, arch) as source:
        for number in itertools.count(1):
            started, clock = time.time_ns(), time.monotonic()
            result = source.compile()
            snapshot = snapshot_of(path, source, result)
            # A failed compile stops before its later headers, and may lack one that is yet to be made.
            watched = watched | result.inputs if snapshot.failed else result.inputs
            folders = set(map(os.path.dirname, watched)) if snapshot.failed else set()
            stamps = _stamps([*watched, *folders])
            result_of_try = Round(
                number=number,
                origin_of_flags=origin_of_flags(source),
                compiled=not snapshot.failed,
                diagnostics=strip_ansi(decode(result.diagnostics)),
            )
            if not snapshot.failed:
                result_of_try.kernels = inventory([snapshot], selection)
                result_of_try.against_last = compare(last, snapshot, options) if last else None
                result_of_try.against_start = (
                    compare(first, snapshot, options) if first and first is not last else None
                )
                first, last = first or snapshot, snapshot
            result_of_try.seconds = time.monotonic() - clock
            yield result_of_try
            # A file that was saved during the compile may have been read before that.
            if not any(started < stamps[name][0] <= time.time_ns() for name in watched):
                _wait_for_a_save(stamps)


def _stamps(paths: Iterable[str]) -> dict[str, tuple[int, int]]:
    """Return each file's change time and inode. Many editors save by putting a new file in its place."""
    stamps = {}
    for path in paths:
        try:
            status = os.stat(path)
            stamps[path] = status.st_ctime_ns, status.st_ino
        except OSError:
            stamps[path] = 0, 0
    return stamps


def _wait_for_a_save(stamps: dict[str, tuple[int, int]]) -> None:
    """Return once a file has changed and has then stayed as it is for a moment."""
    previous = stamps
    while (current := _stamps(stamps)) == stamps or current != previous:
        previous = current
        time.sleep(POLL_SECONDS if current != stamps else 2 * POLL_SECONDS)
