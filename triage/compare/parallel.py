"""Spreads long work over the cores, in forked processes, which need no copy of the kernels."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar, cast

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Item = TypeVar("Item")
Result = TypeVar("Result")

PAYS_AFTER = 0.5  # seconds; shorter work is done before the processes would have started
MOST_WORKERS = 16  # each ends up with its own copy of the pages that it touches
BATCH_ITEMS, BATCH_BYTES = 64, 512 << 10  # a second or two of disassembly and diffs


def batches(items: Iterable[Item], size: Callable[[Item], int]) -> list[list[Item]]:
    """Split items into consecutive batches that each take a second or two."""
    found: list[list[Item]] = []
    total = 0
    for item in items:
        if not found or len(found[-1]) == BATCH_ITEMS or total > BATCH_BYTES:
            found.append([])
            total = 0
        found[-1].append(item)
        total += size(item)
    return found


def _end_with(parent: int) -> None:
    """End this worker when its parent ends.

    One that outlived a killed command would hold its locks for ever.
    """

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


def _serve(job: Callable[[int], object], connection: "Connection", parent: int) -> None:
    with suppress(Exception):  # the parent then does that work itself, and meets any real error
        _end_with(parent)
        while True:
            connection.send(job(connection.recv()))


def _in_workers(job: Callable[[int], Result], indices: range, count: int) -> dict[int, Result]:
    """Run a job for each index in forked workers, and return the results that came back.

    Each worker has its own pipe, since ProcessPoolExecutor waits for ever on one that dies in mid-message.
    """
    from multiprocessing import get_context
    from multiprocessing.connection import wait

    forks, workers = get_context("fork"), []
    results: dict[int, Result] = {}
    waiting = list(reversed(indices))
    busy: dict[Any, int] = {}

    def hand_out(connection: "Connection") -> None:
        if waiting:
            busy[connection] = waiting.pop()
            connection.send(busy[connection])

    try:
        for _ in range(count):
            ours, theirs = forks.Pipe()
            with theirs:
                worker = forks.Process(target=_serve, args=(job, theirs, os.getpid()))
                worker.start()
            workers.append((worker, ours))
            hand_out(ours)
        while busy:
            for ready in cast(list["Connection"], wait(list(busy))):
                results[busy.pop(ready)] = ready.recv()
                hand_out(ready)
    except (EOFError, OSError):
        pass
    finally:
        for worker, connection in workers:
            worker.kill()
            worker.join()
            connection.close()
    return results


def parallel_map(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Yield `work(item)` for each item, using all cores if the work proves long.

    `work` may run in a forked process, so only its result and the files that it writes come back.
    """
    deadline = time.monotonic() + PAYS_AFTER
    done = 0
    while done < len(items) and (not done or time.monotonic() < deadline):
        yield work(items[done])
        done += 1
    rest = range(done, len(items))
    count = min(len(os.sched_getaffinity(0)), len(rest), MOST_WORKERS)
    pays = count > 1 and threading.active_count() == 1  # a fork would copy another thread's held locks
    results = _in_workers(lambda index: work(items[index]), rest, count) if pays else {}
    for index in rest:
        yield results.pop(index) if index in results else work(items[index])
