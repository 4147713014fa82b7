"""Spreads long work over the cores, in forked processes, which need no copy of the kernels."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

PAYS_AFTER = 0.5  # seconds; shorter work is done before the processes would have started
MOST_WORKERS = 16  # each ends up with its own copy of the pages that it touches
BATCH_ITEMS, BATCH_BYTES = 64, 512 << 10  # a second or two of disassembly and diffs

_job: list[Callable[[int], Any]] = []  # what a worker inherits


def batches(items: Iterable[Item], size: Callable[[Item], int]) -> list[list[Item]]:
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
    """A worker that outlived a killed command would hold its locks for ever."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


def _work(index: int) -> Any:
    return _job[0](index)


def _in_workers(job: Callable[[int], Result], indices: range, workers: int) -> list[Result]:
    """The first results; all of them, unless a worker failed."""
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from multiprocessing import get_context

    results: list[Result] = []
    _job[:] = [job]
    pool = None
    try:
        pool = ProcessPoolExecutor(workers, get_context("fork"), _end_with, (os.getpid(),))
        results.extend(pool.map(_work, indices))
    except (BrokenExecutor, OSError, NotImplementedError):
        pass  # a sandbox forbids it or memory ran out; the caller goes on alone, and meets any real error
    finally:
        _job.clear()
        if pool:
            pool.shutdown(cancel_futures=True)
    return results


def spread(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Like `map`. Only its results and the files that it writes are sure to come back from `work`."""
    deadline = time.monotonic() + PAYS_AFTER
    done = 0
    while done < len(items) and (not done or time.monotonic() < deadline):
        yield work(items[done])
        done += 1
    workers = min(len(os.sched_getaffinity(0)), len(items) - done, MOST_WORKERS)
    if workers > 1 and threading.active_count() == 1:  # a fork would copy another thread's held locks
        results = _in_workers(lambda index: work(items[index]), range(done, len(items)), workers)
        yield from results
        done += len(results)
    yield from map(work, items[done:])
