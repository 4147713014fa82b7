"""The process that starts the command and traces it. Its arguments are a job file and a result file.

Every signal is passed on as it came. When this process ends, the kernel lets go of any child that lives on.
"""

import json
import os
import re
import shutil
import signal
import stat
import sys
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NoReturn

from triage.attach.collection.process_tree import status_of
from triage.attach.collection.tracing import (
    CRASH_SIGNALS,
    HANG_ANSWER,
    HANG_REQUEST,
    HANG_SIGNAL,
    Outcome,
    core_file,
    failed_compilers,
    ptrace,
)

STOP_SIGNALS = (signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)
# A process can have only one tracer, so these would fail while traced: gdb, lldb-19, strace.
TRACERS = re.compile(r"(?:(?:roc|cuda-)?gdb|gdbserver|lldb|lldb-server|strace|ltrace|rr|py-spy)(?:-\d+)?")
# LeakSanitizer traces its own process at exit. It prints a stack by itself when that process crashes.
LEAK_CHECKER = re.compile(rb"__(?:asan|lsan|hwasan)_init|liblsan\.so")
SYMBOL_TABLE_BYTES = 4 << 20
SECONDS_TO_STOP = 2


def _threads(process: int) -> list[int]:
    with suppress(OSError):
        return [int(name) for name in os.listdir(f"/proc/{process}/task")]
    return []


def _is_traced(process: int) -> bool:
    return status_of(process).get("TracerPid") == str(os.getpid())


def _is_fatal(thread: int, number: int) -> bool:
    """Whether this signal is a crash that the process neither handles nor ignores."""
    if number not in [signal.Signals[name] for name in CRASH_SIGNALS]:
        return False
    status = status_of(thread)
    return bool(status) and not (int(status["SigCgt"], 16) | int(status["SigIgn"], 16)) & 1 << (number - 1)


def _traces_by_itself(process: int) -> bool:
    program = Path(f"/proc/{process}/exe")
    with suppress(OSError), program.open("rb") as file:
        return bool(
            TRACERS.fullmatch(program.readlink().name) or LEAK_CHECKER.search(file.read(SYMBOL_TABLE_BYTES))
        )
    return False


class Tracer:
    """Follows the command's processes and threads until the command itself has ended."""

    def __init__(self, folder: Path, saves_cores: bool) -> None:
        self.outcome = Outcome()
        self._saves_cores = saves_cores
        self._folder = folder
        self._events = deque[tuple[int, int]]()  # collected while a core was saved, and not yet handled
        self._crashed: set[int] = set()
        self._executable: BinaryIO | None = None

    def wait_for(self, command: int) -> Outcome:
        """Handle ptrace events until the process with this id has ended."""
        while True:
            thread, status = self._next_event()
            if os.WIFSTOPPED(status):
                with suppress(ProcessLookupError, FileNotFoundError):  # it was killed meanwhile
                    self._resume(thread, os.WSTOPSIG(status), event=status >> 16)
            elif thread == command:
                self._keep_deleted_executable()
                return self.outcome._replace(status=os.waitstatus_to_exitcode(status))

    def _next_event(self) -> tuple[int, int]:
        """Wait for a thread to stop or end. A request for the cores of a hang is answered meanwhile."""
        while not self._events:
            thread, status = os.waitpid(-1, ptrace.WAIT_FOR_ALL | os.WNOHANG)
            if thread:
                return thread, status
            received = signal.sigwaitinfo([signal.SIGCHLD, HANG_SIGNAL])
            if (received.si_signo, received.si_pid) == (HANG_SIGNAL, os.getppid()):
                with suppress(FileNotFoundError):
                    self._save_hung(**json.loads((self._folder / HANG_REQUEST).read_bytes()))
        return self._events.popleft()

    def _resume(self, thread: int, number: int, event: int) -> None:
        if event == ptrace.EVENT_STOP and number in STOP_SIGNALS:
            ptrace.request(ptrace.LISTEN, thread)  # it stays stopped until it gets SIGCONT
        elif event == ptrace.EVENT_EXEC and _traces_by_itself(thread):
            self.outcome = self.outcome._replace(problem="a debugger or a sanitizer was watching the program")
            ptrace.request(ptrace.DETACH, thread)
        elif event == ptrace.EVENT_EXIT:
            with suppress(OSError):
                if ptrace.exit_status(thread) and status_of(thread).get("Tgid") == str(thread):
                    failed_compilers.note(thread, self._folder)
            ptrace.request(ptrace.CONT, thread)
        elif event:
            ptrace.request(ptrace.CONT, thread)
        else:
            if self._saves_cores and _is_fatal(thread, number):
                self._save_core(thread, number)
            ptrace.request(ptrace.CONT, thread, 0, number)

    def _stop_threads(self, threads: list[int]) -> list[int]:
        """Stop the threads, and return those that did stop. One inside a driver may not."""
        stopped = {thread for thread, _ in self._events}
        running = set(threads) - stopped
        for thread in running:
            with suppress(OSError):
                ptrace.request(ptrace.INTERRUPT, thread)
        deadline = time.monotonic() + SECONDS_TO_STOP
        while running and time.monotonic() < deadline:
            thread, status = os.waitpid(-1, ptrace.WAIT_FOR_ALL | os.WNOHANG)
            if thread:
                self._events.append((thread, status))
                running.discard(thread)
            else:
                time.sleep(0.001)
        return [thread for thread in threads if thread not in running]

    def _save_core(self, thread: int, number: int) -> None:
        process = int(status_of(thread).get("Tgid", 0))
        if not process or process in self._crashed:  # it is gone, or another of its threads faulted first
            return
        self._crashed.add(process)
        core, program = self._folder / "core", f"/proc/{thread}/exe"
        self.outcome = self.outcome._replace(crashes=len(self._crashed))
        try:
            others = self._stop_threads([each for each in _threads(process) if each != thread])
            core_file.write(core, process, [thread, *others], number)
            name, self._executable = os.readlink(program), open(program, "rb")  # noqa: SIM115
            self.outcome = self.outcome._replace(core=str(core), executable=name)
        except Exception as error:  # whatever went wrong here, the command must go on as it would alone
            self.outcome = self.outcome._replace(problem=f"the crashed process could not be read: {error}")

    def _save_hung(self, processes: list[int], stacks_only: bool) -> None:
        """Stop all the processes before any is saved, so that their stacks are of one moment."""
        threads = {process: _threads(process) if _is_traced(process) else [] for process in processes}
        stopped = set(self._stop_threads([thread for each in threads.values() for thread in each]))
        problems: dict[int, str | None] = {}
        for process, own in threads.items():
            try:
                if not own:
                    raise ValueError(self.outcome.problem or "it has ended, or was not watched")
                if process not in stopped:
                    raise ValueError("its main thread did not stop")
                others = [thread for thread in own if thread in stopped and thread != process]
                core = self._folder / f"core.{process}"
                core_file.write(core, process, [process, *others], signal.SIGSTOP, stacks_only)
                missing = len(own) - len(others) - 1
                problems[process] = f"{missing} of its threads did not stop" if missing else None
            except Exception as error:  # the other processes are still worth having
                problems[process] = str(error)
        draft = self._folder / "answer.part"
        draft.write_text(json.dumps(problems))
        draft.replace(self._folder / HANG_ANSWER)

    def _keep_deleted_executable(self) -> None:
        """A script may delete or rebuild the program after it crashed."""
        if self._executable and not os.fstat(self._executable.fileno()).st_nlink:
            with suppress(OSError), (self._folder / "program").open("wb") as copy:
                shutil.copyfileobj(self._executable, copy)
                self.outcome = self.outcome._replace(executable=copy.name)


def _exec_command(command: list[str], variables: dict[str, str], gate: int, errors: int) -> NoReturn:
    """In the forked child, wait until the tracer is ready and then execute the command."""
    try:
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these
            signal.signal(number, signal.SIG_DFL)
        os.read(gate, 1)
        os.execvpe(command[0], command, os.environ | variables)
    except OSError as error:
        os.write(errors, (error.strerror or str(error)).encode())
    finally:
        os._exit(127)


def _start_tracing(process: int, program: str) -> str | None:
    """Attach to the process. Return why that was not possible, or None if it was."""
    path = shutil.which(program)
    if path and os.geteuid() and os.stat(path).st_mode & (stat.S_ISUID | stat.S_ISGID):
        return f"{program} would lose its privileges if it were watched; give its core file with --core"
    try:
        ptrace.request(ptrace.SEIZE, process, 0, ptrace.FOLLOW_EVERYTHING)
    except OSError as error:
        return f"this machine does not allow ptrace ({error.strerror}); give a core file with --core"
    return None


def supervise(command: list[str], variables: dict[str, str], watch: bool, folder: Path) -> Outcome:
    """Run the command with these added variables. With `watch`, a crash leaves a core in the folder."""
    (gate, open_gate), (errors, report_error) = os.pipe(), os.pipe()
    child = os.fork()
    if not child:
        _exec_command(command, variables, gate, report_error)
    os.close(report_error)
    # This process is in the command's group, and must outlive the signals that are sent to that group.
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it were ignored, the kernel would not send it
    tracer = Tracer(folder, saves_cores=watch)
    tracer.outcome = Outcome(problem=_start_tracing(child, command[0]))
    os.write(open_gate, b".")
    return tracer.wait_for(child)._replace(start_error=os.read(errors, 1000).decode() or None)


if __name__ == "__main__":
    job, result = map(Path, sys.argv[1:])
    result.write_text(json.dumps(supervise(**json.loads(job.read_bytes()), folder=result.parent)))
