"""The state of one search for a smaller input, whichever program proposes the candidates."""

import threading
import time
from collections.abc import Callable

import xxhash

from triage.jobs.reduce.session import Session
from triage.text.counting import count
from triage.text.progress_bar import ProgressBar, is_terminal

PIPE_SECONDS = 15


def line_count(text: str) -> int:
    """Return the number of lines in a text."""
    return len(text.splitlines())


def _size(text: str) -> int:
    """Layout does not count, since cvise joins lines as it works and lays the result out at its end."""
    return sum(map(len, text.split()))


class Search:
    """Tests candidates, and keeps the smallest that passed. Several threads may use it at once."""

    def __init__(self, session: Session, text: str, suffix: str, test: Callable[[str], bool]) -> None:
        self.session, self.suffix = session, suffix
        self.best = text
        self.reducers: list[str] = []  # those that found something smaller
        self.reducer = ""  # the one that is running
        self.bar = ProgressBar("shrinking")
        self._test = test
        self._results: dict[bytes, bool] = {}
        self._lock = threading.Lock()
        self._said = time.monotonic()

    def offer(self, text: str) -> bool:
        """Return whether a candidate passes the test, or raise OutOfTime."""
        key = xxhash.xxh3_128_digest(text.encode("utf-8", "surrogateescape"))
        if key not in self._results:
            self._results[key] = self._test(text)
        with self._lock:
            if self._results[key] and (gain := _size(self.best) - _size(text)) >= 0:
                self.best = text
                self.reducers += [self.reducer] if gain and self.reducer not in ("", *self.reducers) else []
            self._show()
        return self._results[key]

    def _show(self) -> None:
        tried = count(len(self._results), "candidate")
        self.bar.detail = f"{count(line_count(self.best), 'line')} after {tried}"
        self.bar.update(0)
        if not is_terminal() and time.monotonic() - self._said > PIPE_SECONDS:
            self._said = time.monotonic()
            self.session.say(f"  {self._said - self.bar.started:.0f} s  {self.bar.detail}")
