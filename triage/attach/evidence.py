"""Collects what the attachment is made of: logs, the command's run, a snapshot and their findings."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from triage.attach import debuggers, failing_command, logs
from triage.attach.debuggers import NoSnapshot, Snapshot
from triage.attach.failing_command import Ending
from triage.attach.logs import Log
from triage.attach.processes import Programs
from triage.attach.request import Request
from triage.model.document import Gap
from triage.model.finding import Findings

SLOWER_UNDER_A_DEBUGGER = 10
COMMAND_LOG = "command.log"


class Evidence(Struct, kw_only=True):
    logs: list[Log]
    findings: Findings
    ending: Ending | None
    snapshot: Snapshot | None
    problems: list[str]

    def libraries(self) -> list[str] | None:
        if not self.ending and not self.snapshot:
            return None
        return [*(self.ending.libraries if self.ending else []), *(self.snapshot or {}).get("libraries", [])]


def rereadable(path: Path, scratch: Path) -> Path:
    """Standard input and pipes can be read only once, so they are copied."""
    if str(path) != "-" and (path.is_file() or path.is_dir()):
        return path
    copy = scratch / f"piped-{len(list(scratch.iterdir()))}"
    with copy.open("wb") as target:
        if str(path) == "-":
            shutil.copyfileobj(sys.stdin.buffer, target)
        else:
            with path.open("rb") as source:
                shutil.copyfileobj(source, target)
    return copy


def _named_logs(request: Request, scratch: Path) -> list[Log]:
    found: dict[str, Log] = {}
    for path in request.logs:
        name = "stdin.log" if str(path) == "-" else path.name
        if name in found or (name == COMMAND_LOG and request.command):
            name = f"{len(found) + 1}-{name}"
        found[name] = Log(name, rereadable(path, scratch))
    return list(found.values())


def _snapshot(
    request: Request, ending: Ending | None, programs: Programs, say: Callable[[str], None]
) -> Snapshot:
    names = [request.debugger] if request.debugger else debuggers.DEBUGGERS
    failure = NoSnapshot(f"found no {' or '.join(names)} that has Python")
    for debugger in debuggers.usable(programs, names, request.with_locals):
        if request.core and request.exe:
            say(f"Reading the core with {debugger.path.name}")
            try:
                return debugger.read_core(request.core, request.exe)
            except NoSnapshot as error:
                failure = error
        elif ending:
            say(f"It crashed. Running it again under {debugger.path.name} for its stack")
            try:
                seconds = request.timeout or SLOWER_UNDER_A_DEBUGGER * ending.seconds
                return debugger.run(request.command, (ending.status or 0) > 0, seconds)
            except NoSnapshot as error:
                raise NoSnapshot(f"the debugger saw no crash in a second run ({error})") from None
    raise failure


def collect(request: Request, programs: Programs, scratch: Path, say: Callable[[str], None]) -> Evidence:
    found = _named_logs(request, scratch)
    ending = snapshot = None
    problems = []
    if request.command:
        say("Running the command")
        found.append(Log(COMMAND_LOG, scratch / COMMAND_LOG))
        ending = failing_command.run(request.command, found[-1].path, request.timeout)
        say(f"It {ending}")
    if request.core or (ending and ending.crashed and request.rerun):
        try:
            snapshot = _snapshot(request, ending, programs, say)
            problems += [gap["message"] for gap in snapshot["gaps"]]
        except NoSnapshot as error:
            problems.append(f"no stack: {error}")
    findings = logs.scan(found)
    if snapshot:
        findings.findings.insert(0, debuggers.crash_of(snapshot))
    elif problems:
        findings.add_gaps([Gap(problem, "findings") for problem in problems])
    elif not found:
        findings.add_gaps([Gap("the attachment holds no log", "findings")])
    return Evidence(logs=found, findings=findings, ending=ending, snapshot=snapshot, problems=problems)
