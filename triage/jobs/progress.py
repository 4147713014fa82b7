"""Tells the user what the driver is doing, on standard error."""

import re
import threading
import time
from contextlib import ExitStack
from typing import Self

from triage.redaction.process import redactor
from triage.text.escapes import blank_controls, strip_ansi
from triage.text.progress_bar import ProgressBar, is_terminal, print_above
from triage_bisect.api.builds import Progress

# Ninja's "[3/20] Building CXX object a.o", or Make's "[ 15%] Building CXX object a.o"
BUILD_STEP = re.compile(r"\[ *(\d+)(?:/(\d+)|%)\] .*")
TERMINAL_SECONDS, PIPE_SECONDS = 0.1, 15
KEPT_BYTES = 8000  # of the latest output: enough to see a secret's name, or the start of a private key


class TerminalProgress(Progress):
    """Prints a line for each step, and a build's latest line: in a bar on a terminal, rarely in a pipe."""

    def __init__(self) -> None:
        self._is_terminal = is_terminal()
        self._shown = time.monotonic()
        self._latest = b""
        self._bar: ProgressBar | None = None
        self._open_bar = ExitStack()
        self._lock = threading.Lock()  # several builds of a bisection may report at once

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.done()

    def step(self, text: str) -> None:
        """Print the line for a new step."""
        self.done()
        self._shown, self._latest = time.monotonic(), b""
        print_above(blank_controls(redactor().text(text)))

    def output(self, text: bytes) -> None:
        """Show the latest line of the build, unless one was shown a moment ago."""
        with self._lock:
            bar = self._bar = self._bar or self._open_bar.enter_context(ProgressBar("running"))
        now = time.monotonic()
        self._latest = (self._latest + text)[-KEPT_BYTES:]
        if now - self._shown < (TERMINAL_SECONDS if self._is_terminal else PIPE_SECONDS):
            return
        if not (lines := self._whole_lines()):
            return
        self._shown = now
        step = next(filter(None, map(BUILD_STEP.fullmatch, reversed(lines))), None)
        bar.detail = blank_controls(step[0] if step else lines[-1])
        if not self._is_terminal:
            print_above(f"  {now - bar.started:.0f} s  {bar.detail}"[:79])
        elif step:
            done = int(step[1])
            if not bar.total or done < bar.done:  # configuring, or an earlier build, has just ended
                bar.restart(done)
            bar.label = "building"
            bar.update(done, int(step[2] or 100))
        else:
            bar.update(bar.done)

    def done(self) -> None:
        """Erase the bar of a command that has ended."""
        with self._lock:
            self._open_bar.close()
            self._bar = None

    def _whole_lines(self) -> list[str]:
        """The latest lines, redacted. A part of a line is left out, since it may hold a part of a secret."""
        text = strip_ansi(self._latest.decode(errors="replace")).replace("\r", "\n")
        text = text.partition("\n")[2] if len(self._latest) == KEPT_BYTES else text
        return redactor().text(text.rpartition("\n")[0]).strip().splitlines()
