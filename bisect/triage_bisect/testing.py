"""Runs the user's test in a built checkout."""

import os
import re
import signal
import tempfile
import time
from contextlib import suppress
from typing import BinaryIO, cast

from msgspec import Struct, structs

from triage_bisect import instruments
from triage_bisect.accidents import OUT_OF_SPACE, SHELL_SIGNAL_BASE, Signs, was_killed
from triage_bisect.errors import DriverError
from triage_bisect.order import Order
from triage_bisect.process import Outcome, execute, shell
from triage_bisect.progress import Progress
from triage_bisect.stamps import stamp
from triage_bisect.toolchain import named_files, named_paths
from triage_bisect.workspace import Workspace

SKIP_STATUS = 125
NOT_FOUND = "failed (status 127)"
BLOCK_BYTES, OVERLAP_BYTES, TAIL_BYTES = 4 << 20, 64 << 10, 64 << 10


class Test(Struct, frozen=True):
    command: str
    expect: str | None = None
    repeat: int = 1
    timeout: float | None = None


class Run(Struct, frozen=True):
    outcome: str  # "passed", "skipped", "timed out", "crashed (SIGSEGV)" or "failed (status 1)"
    expected: bool  # its output or outcome matches --expect, if there is one
    tail: str  # the end of its output
    accident: bool = False  # it was killed from outside, or could not write


def run_test(test: Test, order: Order, workspace: Workspace, progress: Progress) -> Run:
    signs = Signs()

    def watch(output: bytes) -> None:
        progress.output(output)
        signs.read(output)

    with tempfile.TemporaryFile(dir=workspace.scratch) as file:
        log = cast(BinaryIO, file)
        ending = execute(
            shell(instruments.keeping_the_shim(test.command, workspace)),
            folder=workspace.source / order.settings.directory,
            environment=instruments.environment(order, workspace),
            log=log,
            deadline=test.timeout and time.monotonic() + test.timeout,
            on_output=watch,
            lock=workspace.lock,
        )
        outcome = _outcome(ending)
        expected = test.expect is None or bool(re.search(test.expect, outcome)) or shows(log, test.expect)
        unexplained = not ending.succeeded and not (test.expect and expected)
        if unexplained and signs.disk_full(workspace.root):
            advice = "make room, and run this again, or name that failure with --expect"
            raise DriverError(f"testing {order.label} {OUT_OF_SPACE}; {advice}")
        accident = unexplained and not ending.timed_out and (was_killed(ending.status) or signs.cut_short)
        log.seek(max(0, log.seek(0, os.SEEK_END) - TAIL_BYTES))
        tail = log.read().decode(errors="replace").replace(f"{workspace.source}/", "")
        return Run(outcome, expected, tail, accident)


def _outcome(ending: Outcome) -> str:
    if ending.timed_out:
        return "timed out"
    if ending.status in (0, SKIP_STATUS):
        return "skipped" if ending.status else "passed"
    with suppress(ValueError):
        number = -ending.status if ending.status < 0 else ending.status - SHELL_SIGNAL_BASE
        return f"crashed ({signal.Signals(number).name})"
    return f"failed (status {ending.status})"


def shows(log: BinaryIO, pattern: str) -> bool:
    """Whether a log of any size matches."""
    log.seek(0)
    text = b""
    while block := log.read(BLOCK_BYTES):
        text = text[-OVERLAP_BYTES:] + block
        if re.search(pattern, text.decode(errors="replace").replace("\r\n", "\n"), re.MULTILINE):
            return True
    return False


def named_inputs(test: Test, order: Order) -> dict[str, str]:
    """Return stamps of the outside files that the build and test commands name, present or not."""
    absent = (path for path in named_paths(test.command, order.environment) if not os.path.exists(path))
    commands = (order.settings, structs.replace(order.settings, build=test.command))
    named = (path for settings in commands for path in named_files(settings, order.environment))
    return {path: stamp(path) for path in (*named, *absent) if path.isprintable()}
