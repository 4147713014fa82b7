"""What the many small compiles of one search share, in `triage why` and `triage reduce` alike."""

import os
import threading
import time


class OutOfTime(Exception):
    """--timeout has run out, or the user has pressed Ctrl-C. What was found so far still stands."""


class SearchClock:
    """The clock and the cores of one search. Several threads may use it at once."""

    def __init__(self, timeout: float | None) -> None:
        self.workers = len(os.sched_getaffinity(0))
        self.deadline = time.monotonic() + timeout if timeout else None
        self.stop = threading.Event()
        # The readers of logs and kernels keep caches that only one thread may touch at a time.
        self.reading = threading.RLock()

    def check_time(self) -> None:
        """Raise OutOfTime if the time is up."""
        self.time_left()

    def time_left(self, own_limit: float | None = None) -> float | None:
        """Return the seconds that a step may take if there is a limit, or raise OutOfTime."""
        left = None if self.deadline is None else self.deadline - time.monotonic()
        if self.stop.is_set() or (left is not None and left <= 0):
            raise OutOfTime
        return min(filter(None, [left, own_limit]), default=None)
