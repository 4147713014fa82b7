"""Shows how far slow work has come, on the last line of a terminal. A pipe gets nothing.

The line is drawn only when work reports progress. With a thread to draw it, `compare.parallel` could
not fork safely.
"""

import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Self, TextIO, TypeVar

Item = TypeVar("Item")

QUIET_SECONDS = 0.5  # quicker work shows no bar, and does not pay for importing rich
REDRAW_SECONDS = 0.1
BAR_WIDTH = 20
ERASE_LINE = "\r\x1b[K"


def is_interactive(stream: TextIO) -> bool:
    """Return whether a person watches this stream. Some CI services give a job a terminal, but keep a log."""
    return stream.isatty() and os.environ.get("CI", "").lower() in ("", "0", "false")


def is_terminal() -> bool:
    """Return whether standard error is a terminal on which a line can be drawn again."""
    return is_interactive(sys.stderr) and os.environ.get("TERM") != "dumb"


class _LastLine:
    """The last line of the terminal, which all the bars of this process share."""

    def __init__(self) -> None:
        self.bars: list[ProgressBar] = []  # the outermost work comes first
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._drawn_at = 0.0
        self._is_drawn = False

    def draw(self) -> None:
        now, bars = time.monotonic(), list(self.bars)
        if now - self._drawn_at < REDRAW_SECONDS or not bars or now - bars[0].started < QUIET_SECONDS:
            return
        self._drawn_at = now
        if os.getpid() == self._process and is_terminal():
            self.write(_rendered(bars), is_bar=True)

    def write(self, text: str, is_bar: bool = False) -> None:
        with self._lock, suppress(OSError):  # a closed pipe is no reason to stop the work
            sys.stderr.write(ERASE_LINE * self._is_drawn + text)
            sys.stderr.flush()
            self._is_drawn = is_bar


_LAST_LINE = _LastLine()


def print_above(line: str) -> None:
    """Print a line on standard error without mixing it with a bar."""
    _LAST_LINE.write(f"{line}\n")


class ProgressBar:
    """The progress of one piece of work. It is shown inside its `with` block, and erased afterwards."""

    def __init__(self, label: str, total: float | None = None) -> None:
        self.label = label
        self.total = total
        self.done = 0.0
        self.detail = ""  # what is happening now; it must hold no secret and no control code
        self.started = self._advanced = time.monotonic()
        self._origin = (self.started, 0.0)  # the time and the amount done from which the speed is measured

    def __enter__(self) -> Self:
        _LAST_LINE.bars.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _LAST_LINE.bars.remove(self)
        _LAST_LINE.write("")

    def update(self, done: float, total: float | None = None) -> None:
        """Report how much of the work is done, and a new estimate of the whole if there is one."""
        if done != self.done:
            self._advanced = time.monotonic()
        self.done, self.total = done, total or self.total
        _LAST_LINE.draw()

    def restart(self, done: float) -> None:
        """Measure the speed from now on, because the time so far went into other work."""
        self._origin = (time.monotonic(), done)

    def status(self) -> str:
        """Return the share that is done and the time left, or else the time so far."""
        now = time.monotonic()
        if not self.total or not self.done:
            return _clock(now - self.started)
        share = min(self.done / self.total, 1)
        since, done_then = self._origin
        if self.done <= done_then:
            return f"{share:.0%}"
        end = self._advanced + (self.total - self.done) * (self._advanced - since) / (self.done - done_then)
        return f"{share:.0%}, {_clock(max(0, end - now))} left"


def with_bar(label: str, items: Iterable[Item], total: int) -> Iterator[Item]:
    """Yield the items, and show how many of `total` have come."""
    with ProgressBar(label, total) as bar:
        for done, item in enumerate(items, 1):
            bar.update(done)
            yield item


def _clock(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes}:{second:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{second:02}"


def _rendered(bars: list[ProgressBar]) -> str:
    """Return one line with the bar of the outermost work, and words on the innermost."""
    from rich import progress_bar
    from rich.console import Console
    from rich.text import Text

    console = Console(stderr=True, color_system=None if os.environ.get("NO_COLOR") else "standard")
    outer, inner = bars[0], bars[-1]
    line = Text(f"{outer.label} ")
    if outer.total:
        bar = progress_bar.ProgressBar(
            outer.total, outer.done, BAR_WIDTH, complete_style="cyan", finished_style="cyan"
        )
        drawn = Text.assemble(*((piece.text, piece.style or "") for piece in console.render(bar)))
        line += drawn + " " * (BAR_WIDTH + 1 - len(drawn))
    line.append(outer.status())
    words = [f"{inner.label} {inner.status()}" if inner is not outer else "", inner.detail]
    line.append("".join(f"  {each}" for each in words if each), "dim")
    line.truncate(console.width - 1)
    with console.capture() as capture:
        console.print(line, end="", soft_wrap=True)
    return capture.get()
