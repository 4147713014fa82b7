"""Runs the user's command once, and notes how it ended, what it loaded and whether it crashed."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from triage.attach import processes
from triage.attach.collection.tracing import CRASH_SIGNALS, Outcome
from triage.model.errors import TriageError

# "     41:	calling init: /opt/rocm/lib/libamdhip64.so.6"
LOADED = re.compile(r"calling init: (.+)")
SHELL_SIGNAL_BASE = 128
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


class RunResult(NamedTuple):
    """How the user's command ended, and which libraries it loaded."""

    status: int | None  # negative for a signal; None if it ran out of time
    libraries: list[str]
    seconds: float = 0
    traced: Outcome = Outcome()

    @property
    def signal(self) -> str | None:
        """The name of the signal that killed the command or its child, whose death a shell reports
        as 128 plus it.
        """
        number = -self.status if self.status and self.status < 0 else (self.status or 0) - SHELL_SIGNAL_BASE
        return signal.Signals(number).name if number in set(signal.Signals) else None

    @property
    def crashed(self) -> bool:
        """Whether the command died of a fault or an abort."""
        return self.signal in CRASH_SIGNALS

    def __str__(self) -> str:
        if self.status is None:
            return "ran out of time and was stopped"
        if self.status < 0:
            return (
                f"was killed by {self.signal or 'a signal'} (exit status {SHELL_SIGNAL_BASE - self.status})"
            )
        return f"ended with exit status {self.status}" + (f" ({self.signal})" if self.crashed else "")


@contextlib.contextmanager
def _passing_signals_on(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """Forward triage's signals to the command. One that ends triage does so once the command has ended.

    A second such signal kills the command, in case it ignored the first.
    """
    received: list[int] = []

    def pass_on(number: int, _: object) -> None:
        ends = number in ENDING_SIGNALS
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL if ends and received else number)
        if ends:
            received.append(number)

    numbers = (*ENDING_SIGNALS, signal.SIGUSR1, signal.SIGUSR2)
    handlers = {n: signal.signal(n, pass_on) for n in numbers if signal.getsignal(n) != signal.SIG_IGN}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if received:
        raise KeyboardInterrupt  # unlike the signal itself, this removes the temporary files


def run(
    command: Sequence[str],
    log: Path,
    seconds: float | None,
    watch: bool,
    variables: Mapping[str, str] | None = None,
) -> RunResult:
    """Run the command with its output in `log`, and with these added variables.

    The compilers that fail are noted beside the log. With `watch`, a crash leaves a core file there too.
    """
    # The loader tells what it loads, dlopen and child processes included.
    trace = {} if "LD_DEBUG" in os.environ else {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": f"{log}.loader"}
    job, result = log.with_name("job.json"), log.with_name("outcome.json")
    job.write_text(
        json.dumps({"command": list(command), "variables": {**trace, **(variables or {})}, "watch": watch})
    )
    start, timed_out = time.monotonic(), False
    with log.open("wb") as output:
        # Open files stay open, for arguments such as <(zcat data.gz).
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "triage.attach.collection.tracing.supervisor", job, result],
            stdout=output,
            stderr=subprocess.STDOUT,
            close_fds=False,
            start_new_session=True,
        )
        with _passing_signals_on(process):
            try:
                process.wait(seconds)
            except subprocess.TimeoutExpired:
                timed_out = True
                processes.stop(process)
    # There is no result if the command's whole process group was killed.
    outcome = Outcome(*json.loads(result.read_bytes())) if result.exists() else Outcome(process.returncode)
    if outcome.start_error:
        raise TriageError(f"cannot run {command[0]}: {outcome.start_error}")
    traces = log.parent.glob(f"{log.name}.loader.*")
    loaded = {path for file in traces for path in LOADED.findall(os.fsdecode(file.read_bytes()))}
    return RunResult(None if timed_out else outcome.status, sorted(loaded), time.monotonic() - start, outcome)
