"""What the steps of one reduction share: the clock, the cores and a scratch folder."""

import io
import os
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from triage.attach.processes import CANNOT_RUN, Run
from triage.redaction.process import redactor
from triage.text.escapes import blank_controls
from triage.text.progress_bar import print_above
from triage_bisect.api.builds import DriverError
from triage_bisect.api.compilers import execute

# Symbolising a stack takes longer than most small compiles, and clang would preprocess after each crash.
QUICK_CRASHES = {"LLVM_DISABLE_SYMBOLIZATION": "1", "LLVM_DISABLE_CRASH_REPORT": "1"}


class OutOfTime(Exception):
    """--timeout has run out, or the user has pressed Ctrl-C. What was found so far still stands."""


class Session:
    """Runs commands until the deadline. Several threads may use it at once."""

    def __init__(self, scratch: Path, timeout: float | None = None) -> None:
        self.scratch = scratch
        self.workers = len(os.sched_getaffinity(0))
        self.deadline = time.monotonic() + timeout if timeout else None
        self.stop = threading.Event()
        self.runs = 0
        # The readers of logs and kernels keep caches that only one thread may touch at a time.
        self.reading = threading.RLock()

    def say(self, text: str) -> None:
        """Print a line of progress."""
        print_above(blank_controls(redactor().text(text)))

    def time_left(self) -> float | None:
        """Return the seconds until the deadline if there is one, or raise OutOfTime."""
        left = None if self.deadline is None else self.deadline - time.monotonic()
        if self.stop.is_set() or (left is not None and left <= 0):
            raise OutOfTime
        return left

    @contextmanager
    def folder(self, files: Mapping[str, str] | None = None) -> Iterator[Path]:
        """Yield a new folder that holds only these files, and remove it afterwards."""
        with tempfile.TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True) as name:
            for file, text in (files or {}).items():
                Path(name, file).write_text(text, "utf-8", "surrogateescape")
            yield Path(name)

    def run(
        self,
        command: Sequence[str],
        folder: Path | str,
        environment: Mapping[str, str] = os.environ,
        seconds: float | None = None,
    ) -> Run:
        """Run a command for at most `seconds`, or raise OutOfTime."""
        limit = min(filter(None, [self.time_left(), seconds]), default=None)
        log = io.BytesIO()
        self.runs += 1
        try:
            outcome = execute(
                command,
                folder=Path(folder),
                environment={**environment, **QUICK_CRASHES, "TMPDIR": str(self.scratch)},
                log=log,
                deadline=limit and time.monotonic() + limit,
                stop=self.stop,
            )
        except DriverError as error:
            return Run(CANNOT_RUN, str(error))
        if outcome.timed_out:
            self.time_left()
        return Run(None if outcome.timed_out else outcome.status, log.getvalue().decode("utf-8", "replace"))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a temporary folder. Compilers that were just stopped may still be writing to it at the end."""
    with tempfile.TemporaryDirectory(prefix="triage-reduce-", ignore_cleanup_errors=True) as name:
        yield Path(name)


def text_of(path: Path) -> str | None:
    """Return the text of a file, or None if it is missing or binary."""
    data = path.read_bytes() if path.is_file() else b"\0"
    return None if b"\0" in data else data.decode("utf-8", "replace")
