"""What the steps of one reduction share: the clock, the cores and a scratch folder."""

import io
import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from triage.attach.processes import CANNOT_RUN, Run
from triage.jobs.clock import SearchClock
from triage.redaction.process import redactor
from triage.text.escapes import blank_controls
from triage.text.progress_bar import print_above
from triage_bisect.api.builds import DriverError
from triage_bisect.api.compilers import execute

# Symbolising a stack takes longer than most small compiles, and clang would preprocess after each crash.
QUICK_CRASHES = {"LLVM_DISABLE_SYMBOLIZATION": "1", "LLVM_DISABLE_CRASH_REPORT": "1"}


class Session(SearchClock):
    """Runs commands until the deadline. Several threads may use it at once."""

    def __init__(self, scratch: Path, timeout: float | None = None) -> None:
        super().__init__(timeout)
        self.scratch = scratch
        self.runs = 0

    def say(self, text: str) -> None:
        """Print a line of progress."""
        print_above(blank_controls(redactor().text(text)))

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
        limit = self.time_left(seconds)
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
            self.check_time()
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
