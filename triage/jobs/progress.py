"""Live progress on standard error."""

import os
import re
import sys
import time
from contextlib import suppress
from typing import Self

from triage.redaction.process import redactor
from triage.text.escapes import blank_controls, strip_ansi
from triage_bisect.api.builds import Progress

# Ninja's "[3/20] Building CXX object a.o", or Make's "[ 15%] Building CXX object a.o"
BUILD_STEP = re.compile(r"\[ *\d+(?:/\d+|%)\] .*")
ERASE_LINE = "\r\x1b[K"
TERMINAL_SECONDS, PIPE_SECONDS = 0.1, 15
KEPT_BYTES = 8000  # of the latest output: enough to see a secret's name, or the start of a private key


class TerminalProgress(Progress):
    """Prints a line for each step, then the build's latest line: in place on a terminal, and rarely in a
    pipe.
    """

    def __init__(self) -> None:
        self._in_place = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._started = self._shown = time.monotonic()
        self._latest = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._write("")

    def step(self, text: str) -> None:
        """Print the line for a new step."""
        self._started = self._shown = time.monotonic()
        self._latest = b""
        self._write(f"{blank_controls(redactor().text(text))}\n")

    def output(self, text: bytes) -> None:
        """Show the latest line of the build, unless one was shown a moment ago."""
        now = time.monotonic()
        self._latest = (self._latest + text)[-KEPT_BYTES:]
        if now - self._shown < (TERMINAL_SECONDS if self._in_place else PIPE_SECONDS):
            return
        if not (lines := self._whole_lines()):
            return
        self._shown = now
        latest = next(filter(BUILD_STEP.fullmatch, reversed(lines)), lines[-1])
        line = f"  {now - self._started:.0f} s  {blank_controls(latest)}"[: self._width() - 1]
        self._write(line if self._in_place else f"{line}\n")

    def _whole_lines(self) -> list[str]:
        """The latest lines, redacted. A part of a line is left out, since it may hold a part of a secret."""
        text = strip_ansi(self._latest.decode(errors="replace")).replace("\r", "\n")
        text = text.partition("\n")[2] if len(self._latest) == KEPT_BYTES else text
        return redactor().text(text.rpartition("\n")[0]).strip().splitlines()

    def _width(self) -> int:
        return (self._in_place and os.get_terminal_size(sys.stderr.fileno()).columns) or 80

    def _write(self, text: str) -> None:
        with suppress(OSError):  # a closed pipe is no reason to stop a build
            sys.stderr.write(ERASE_LINE * self._in_place + text)
            sys.stderr.flush()
