"""Runs the user's test in a built checkout."""

import os
import re
import signal
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO, cast

from msgspec import Struct, structs

from triage_bisect.build.python import instrumentation
from triage_bisect.build.spec import BuildSpec
from triage_bisect.cache.workspace import Workspace
from triage_bisect.system.errors import DriverError
from triage_bisect.system.process import Outcome, execute, shell
from triage_bisect.system.progress import Progress
from triage_bisect.system.stamps import stamp
from triage_bisect.system.transient_failures import OUT_OF_SPACE, SHELL_SIGNAL_BASE, OutputWatcher, was_killed
from triage_bisect.toolchain.identity import named_files, named_paths

SKIP_STATUS = 125
NOT_FOUND_STATUS = 127
BLOCK_BYTES, OVERLAP_BYTES, TAIL_BYTES = 4 << 20, 64 << 10, 64 << 10


class TestCommand(Struct, frozen=True):
    """The command of `--test` or `--measure`, with its options."""

    command: str
    expect: str | None = None
    repeat: int = 1
    timeout: float | None = None


class TestRun(Struct, frozen=True):
    """One run of the user's test."""

    outcome: Outcome
    expected: bool  # its output or outcome matches --expect, if there is one
    tail: str  # the end of its output
    transient_failure: bool = False  # it was killed from outside, or could not write

    @property
    def failed(self) -> bool:
        """Whether the test neither passed nor asked for the commit to be skipped."""
        return self.outcome not in (Outcome(0), Outcome(SKIP_STATUS))

    @property
    def shows_the_fault(self) -> bool | None:
        """Whether it failed as expected. None if it asked to be skipped, or failed in another way."""
        return False if self.outcome.succeeded else (self.failed and self.expected) or None

    @property
    def description(self) -> str:
        """How it ended: "passed", "skipped", "timed out", "crashed (SIGSEGV)" or "failed (status 1)"."""
        return _describe(self.outcome)

    @property
    def last_line(self) -> str:
        """The start of the last line that the test printed."""
        return "".join(self.tail.strip().splitlines()[-1:])[:200]


def run_test(
    test: TestCommand,
    spec: BuildSpec,
    workspace: Workspace,
    progress: Progress,
    read_log: Callable[[BinaryIO], None] = lambda log: None,
) -> TestRun:
    """Run the user's test once in a built workspace. `read_log` is given all that it printed."""
    watcher = OutputWatcher()

    def watch(output: bytes) -> None:
        progress.output(output)
        watcher.read(output)

    with tempfile.TemporaryFile(dir=workspace.scratch) as file:
        log = cast(BinaryIO, file)
        ending = execute(
            shell(instrumentation.with_shim_on_pythonpath(test.command, workspace)),
            folder=workspace.source / spec.settings.directory,
            environment=instrumentation.environment(spec, workspace),
            log=log,
            deadline=test.timeout and time.monotonic() + test.timeout,
            on_output=watch,
            lock=workspace.lock,
        )
        expected = (
            test.expect is None
            or bool(re.search(test.expect, _describe(ending)))
            or log_matches(log, test.expect)
        )
        unexplained = not ending.succeeded and not (test.expect and expected)
        if unexplained and watcher.disk_full(workspace.root):
            advice = "make room, and run this again, or name that failure with --expect"
            raise DriverError(f"testing {spec.label} {OUT_OF_SPACE}; {advice}")
        transient_failure = (
            unexplained and not ending.timed_out and (was_killed(ending.status) or watcher.cut_short)
        )
        read_log(log)
        log.seek(max(0, log.seek(0, os.SEEK_END) - TAIL_BYTES))
        tail = log.read().decode(errors="replace").replace(f"{workspace.source}/", "")
        return TestRun(ending, expected, tail, transient_failure)


def _describe(ending: Outcome) -> str:
    if ending.timed_out:
        return "timed out"
    if ending.status in (0, SKIP_STATUS):
        return "skipped" if ending.status else "passed"
    with suppress(ValueError):
        number = -ending.status if ending.status < 0 else ending.status - SHELL_SIGNAL_BASE
        return f"crashed ({signal.Signals(number).name})"
    return f"failed (status {ending.status})"


def log_matches(log: BinaryIO, pattern: str) -> bool:
    """Return whether a regular expression is found in a log, which may be of any size."""
    log.seek(0)
    text = b""
    while block := log.read(BLOCK_BYTES):
        text = text[-OVERLAP_BYTES:] + block
        if re.search(pattern, text.decode(errors="replace").replace("\r\n", "\n"), re.MULTILINE):
            return True
    return False


def named_inputs(test: TestCommand, spec: BuildSpec) -> dict[str, str]:
    """Return stamps of the outside files that the build and test commands name, present or not."""
    absent = (path for path in named_paths(test.command, spec.environment) if not os.path.exists(path))
    commands = (spec.settings, structs.replace(spec.settings, build=test.command))
    named = (path for settings in commands for path in named_files(settings, spec.environment))
    return {path: stamp(path) for path in (*named, *absent) if path.isprintable()}
