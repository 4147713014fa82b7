"""Runs one command with its output in a log, and leaves none of its processes behind."""

import math
import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from triage_bisect.system.cancellation import raise_if_cancelled
from triage_bisect.system.errors import DriverError

GRACE_SECONDS = 3
POLL_SECONDS = 0.05
# Waits on a pipe that closes when triage dies, however it dies, and then ends the command's group.
WATCHDOG = f'read -r _ || {{ kill -TERM "-$0" && sleep {GRACE_SECONDS} && kill -KILL "-$0"; }} 2>/dev/null'


class Outcome(Struct, frozen=True):
    """How a command ended."""

    status: int  # negative for a signal
    timed_out: bool = False

    @property
    def succeeded(self) -> bool:
        """Whether the command exited with 0 in time."""
        return self.status == 0 and not self.timed_out

    def __str__(self) -> str:
        if self.timed_out:
            return "timed out"
        if self.status < 0:
            return f"was ended by signal {-self.status} ({signal.strsignal(-self.status)})"
        return f"exited with status {self.status}"


def shell(command: str) -> list[str]:
    """Return the arguments that run a command line in the shell."""
    return ["/bin/sh", "-c", command]


def execute(
    command: Sequence[str],
    *,
    folder: Path,
    environment: Mapping[str, str],
    log: BinaryIO,
    deadline: float | None = None,
    on_output: Callable[[bytes], None] = lambda output: None,
    lock: int | None = None,
    stop: threading.Event | None = None,
) -> Outcome:
    """Run a command with its output going to a log, and end every process that it leaves.

    `deadline` is on the monotonic clock. The processes inherit `lock`, which so holds while any of them
    lives. Ctrl-C reaches only the main thread, so a caller in another thread passes `stop` or uses
    `cancelled_by`.
    """
    inherited = () if lock is None else (lock,)

    def is_over() -> bool:
        raise_if_cancelled()
        return bool(stop and stop.is_set()) or (deadline is not None and time.monotonic() > deadline)

    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**environment, "PWD": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            pass_fds=inherited,
        )
    except OSError as error:
        raise DriverError(f"cannot run {command[0]}: {error.strerror}") from error
    with process, _watchdog(process.pid, inherited):
        try:
            for output in _output(process, is_over):
                log.write(output)
                log.flush()
                on_output(output)
            timed_out = process.poll() is None
        finally:
            _end_session(process)
    return Outcome(process.returncode, timed_out)


@contextmanager
def _watchdog(group: int, inherited: Sequence[int]) -> Iterator[None]:
    with subprocess.Popen(
        [*shell(WATCHDOG), str(group)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        pass_fds=inherited,
    ) as watchdog:
        try:
            yield
        finally:
            watchdog.communicate(b"\n")


def _output(process: subprocess.Popen[bytes], is_over: Callable[[], bool]) -> Iterator[bytes]:
    """Yield a process's output until it ends, although a child that it left may never close the pipe."""
    assert process.stdout
    last_call = math.inf
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while not is_over() and time.monotonic() < last_call:
            ended = process.poll() is not None
            if ended:
                last_call = min(last_call, time.monotonic() + GRACE_SECONDS)
            if selector.select(POLL_SECONDS):
                if not (output := os.read(process.stdout.fileno(), 1 << 16)):
                    break
                yield output
            elif ended:
                return
    while process.poll() is None and not is_over():
        with suppress(subprocess.TimeoutExpired):
            process.wait(POLL_SECONDS)


def _end_session(process: subprocess.Popen[bytes]) -> None:
    """Ninja gives each compiler a process group of its own, so ending one group is not enough."""
    if members := _session_members(process.pid):
        _signal([-process.pid, *members], signal.SIGTERM)
        give_up = time.monotonic() + GRACE_SECONDS
        while any(map(_parent_and_session, members)) and time.monotonic() < give_up:
            time.sleep(POLL_SECONDS)
        _signal([*filter(_parent_and_session, members), *_session_members(process.pid)], signal.SIGKILL)
    process.kill()
    process.wait()


def _signal(pids: Sequence[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def _session_members(session: int) -> set[int]:
    """Return the processes of a session with their descendants, which may have started other sessions."""
    pids = (int(path.name) for path in Path("/proc").glob("[0-9]*"))
    living = {pid: ancestry for pid in pids if (ancestry := _parent_and_session(pid))}
    members = {pid for pid, (_, own_session) in living.items() if own_session == session}
    while children := {pid for pid, (parent, _) in living.items() if parent in members} - members:
        members |= children
    return members


def _parent_and_session(pid: int) -> tuple[int, int] | None:
    """The parent and session of a process, or None once it has ended."""
    try:
        state, parent, _, session = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[:4]
    except (OSError, ValueError):
        return None
    return None if state == b"Z" else (int(parent), int(session))
