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
from triage.attach.collection import hang
from triage.attach.collection.hang import HungProcesses
from triage.attach.collection.process_tree import Process, process_tree
from triage.attach.collection.tracing import CRASH_SIGNALS, HANG_ANSWER, HANG_REQUEST, HANG_SIGNAL, Outcome
from triage.attach.processes import SHELL_SIGNAL_BASE
from triage.model.errors import TriageError

# "     41:	calling init: /opt/rocm/lib/libamdhip64.so.6"
LOADED = re.compile(r"calling init: (.+)")
SECONDS_FOR_CORES = 120
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


class RunResult(NamedTuple):
    """How the user's command ended, and which libraries it loaded."""

    status: int | None  # negative for a signal; None if it ran out of time
    libraries: list[str]
    seconds: float = 0
    traced: Outcome = Outcome()
    hung: HungProcesses | None = None  # if it ran out of time, and its stacks can be had

    @property
    def crashed(self) -> bool:
        """Whether the command died of a fault or an abort."""
        return processes.signal_name(self.status or 0) in CRASH_SIGNALS

    def __str__(self) -> str:
        if self.status is None:
            return "ran out of time and was stopped"
        name = processes.signal_name(self.status)
        if self.status < 0:
            return f"was killed by {name or 'a signal'} (exit status {SHELL_SIGNAL_BASE - self.status})"
        return f"ended with exit status {self.status}" + (f" ({name})" if self.crashed else "")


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


def _with_cores(
    hung: HungProcesses, supervisor: subprocess.Popen[bytes], folder: Path, with_locals: bool
) -> HungProcesses:
    """Have the supervisor save a core of each process. No debugger can attach to what it is tracing."""
    pids = [each.pid for each in hung.stoppable]
    (folder / HANG_REQUEST).write_text(json.dumps({"processes": pids, "stacks_only": not with_locals}))
    supervisor.send_signal(HANG_SIGNAL)
    answer, deadline = folder / HANG_ANSWER, time.monotonic() + SECONDS_FOR_CORES
    while not answer.exists() and supervisor.poll() is None and time.monotonic() < deadline:
        time.sleep(0.02)
    cores = {pid: core for pid in pids if (core := folder / f"core.{pid}").exists()}
    unanswered = {pid: "it could not be saved in time" for pid in pids if pid not in cores}
    reasons = json.loads(answer.read_bytes()) if answer.exists() else unanswered
    problems = [f"stacks of process {pid} are missing: {reason}" for pid, reason in reasons.items() if reason]
    return hung._replace(cores=cores, problems=[*hung.problems, *problems])


def _stop(supervisor: subprocess.Popen[bytes], descendants: Sequence[Process]) -> None:
    """End the command. torchrun and mpirun give each rank a process group of its own, which ends too."""
    processes.stop(supervisor)
    for descendant in descendants:
        with contextlib.suppress(OSError):
            # Another program may have got the id since.
            if Path(f"/proc/{descendant.pid}/exe").readlink() == descendant.executable:
                os.kill(descendant.pid, signal.SIGKILL)


def run(
    command: Sequence[str],
    log: Path,
    seconds: float | None,
    watch: bool,
    variables: Mapping[str, str] | None = None,
    with_locals: bool = False,
    py_spy: Path | None = None,
) -> RunResult:
    """Run the command with its output in `log`, and with these added variables.

    The compilers that fail are noted beside the log. With `watch`, a crash or a hang leaves cores there too.
    Those of a hang hold more than stacks only `with_locals`. Without `watch`, `py_spy` can read a hang.
    """
    # The loader tells what it loads, dlopen and child processes included.
    trace = {} if "LD_DEBUG" in os.environ else {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": f"{log}.loader"}
    job, result = log.with_name("job.json"), log.with_name("outcome.json")
    job.write_text(
        json.dumps({"command": list(command), "variables": {**trace, **(variables or {})}, "watch": watch})
    )
    start, timed_out, hung = time.monotonic(), False, None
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
                tree, problems = process_tree(process.pid, with_orphans=True)
                descendants = [each for each in tree if each.pid != process.pid]
                try:
                    hung = hang.select(descendants, problems) if watch or py_spy else None
                    if hung and watch:
                        hung = _with_cores(hung, process, log.parent, with_locals)
                    elif hung and py_spy:
                        hung = hung._replace(taken=hang.take_python_stacks(hung, py_spy))
                finally:
                    _stop(process, descendants)
    # There is no result if the command's whole process group was killed.
    outcome = Outcome(*json.loads(result.read_bytes())) if result.exists() else Outcome(process.returncode)
    if outcome.start_error:
        raise TriageError(f"cannot run {command[0]}: {outcome.start_error}")
    traces = log.parent.glob(f"{log.name}.loader.*")
    loaded = {path for file in traces for path in LOADED.findall(os.fsdecode(file.read_bytes()))}
    return RunResult(
        None if timed_out else outcome.status, sorted(loaded), time.monotonic() - start, outcome, hung
    )
