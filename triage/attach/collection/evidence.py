"""Collects what the attachment is made of: logs, the command's run, a snapshot and their findings."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from triage.attach.collection import debuggers, failing_command, hang, hang_groups
from triage.attach.collection.crash_files import crash_files
from triage.attach.collection.debuggers import Debugger, NoSnapshot, Snapshot
from triage.attach.collection.failing_command import RunResult
from triage.attach.collection.hang_groups import Group
from triage.attach.collection.process_tree import process_tree
from triage.attach.processes import Programs
from triage.attach.request import Request
from triage.compare.logs.findings import group_nodiscard
from triage.findings.input.folders import files_of
from triage.findings.results.collector import Collector
from triage.findings.scanner.scan import scan_into
from triage.model.document import Gap
from triage.model.errors import TriageError
from triage.model.finding import Findings
from triage.text.decoding import printable

SLOWER_UNDER_A_DEBUGGER = 10
COMMAND_LOG = "command.log"
MOST_LOGS = 2000


class Log(NamedTuple):
    """A log that can be read more than once."""

    name: str  # without the folders above the one that the user named, and unlike any other log's
    path: Path


class Evidence(Struct, kw_only=True):
    """All that was collected. `problems` says what could not be."""

    logs: list[Log]  # if there is a command, its output comes last
    findings: Findings
    ending: RunResult | None
    snapshot: Snapshot | None
    problems: list[str]
    hang: list[Group] = []
    crash_files: list[Path] = []  # those that clang wrote

    def libraries(self) -> list[str] | None:
        """Return the libraries that the command or the core's program loaded, or None with neither."""
        if not self.ending and not self.snapshot:
            return None
        return [*(self.ending.libraries if self.ending else []), *(self.snapshot or {}).get("libraries", [])]


def rereadable(path: Path, scratch: Path) -> Path:
    """Return a path that can be read many times. Standard input and pipes are copied into `scratch`."""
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


def _scan(logs: Sequence[Log]) -> Findings:
    collector = Collector()
    for log in logs:
        with log.path.open("rb") as stream:
            scan_into(collector, stream, log.name)
    document = collector.document()
    document.nodiscard = group_nodiscard(document.findings)
    return document


def _logs_in(path: Path, request: Request) -> list[tuple[str, Path]]:
    """Return the name and the path of a log, or of each in a folder. Hidden files, such as .env, stay out."""
    if str(path) == "-" or not path.is_dir():
        return [("stdin.log" if str(path) == "-" else path.name, path)]
    own = request.output.resolve(), request.text.resolve()
    inside = [Path(each).relative_to(path) for each in files_of(str(path)) if Path(each).resolve() not in own]
    shown = [each for each in inside if not any(part.startswith(".") for part in each.parts)]
    if not shown or len(shown) > MOST_LOGS:
        raise TriageError(
            f"{path} holds {f'over {MOST_LOGS:,} files; name the logs among them' if shown else 'no files'}"
        )
    return [(printable(f"{path.resolve().name}/{each}"), path / each) for each in shown]


def _named_logs(request: Request, scratch: Path) -> list[Log]:
    found: dict[str, Log] = {}
    for name, path in (each for given in request.logs for each in _logs_in(given, request)):
        if name in found or (name == COMMAND_LOG and request.command):
            name = f"{len(found) + 1}-{name}"
        found[name] = Log(name, rereadable(path, scratch))
    return list(found.values())


def _debugger_names(request: Request) -> Sequence[str]:
    return [request.debugger] if request.debugger else debuggers.DEBUGGERS


def _debuggers(request: Request, programs: Programs) -> Iterator[Debugger]:
    """Yield, for each debugger that the request allows, the first install that can load the printers."""
    for name in _debugger_names(request):
        installs = (Debugger(path, name == "lldb", request.with_locals) for path in programs(name))
        yield from islice(filter(Debugger.has_printers, installs), 1)


def _second_run(
    request: Request, ending: RunResult, programs: Programs, say: Callable[[str], None]
) -> Snapshot:
    for debugger in _debuggers(request, programs):
        say(f"Running it again under {debugger.path.name}, as --rerun asks")
        seconds = request.timeout or SLOWER_UNDER_A_DEBUGGER * ending.seconds
        return debugger.run(request.command, (ending.status or 0) > 0, seconds)
    raise NoSnapshot("no debugger can run it")


def _stack(
    request: Request, ending: RunResult | None, programs: Programs, say: Callable[[str], None]
) -> tuple[Snapshot | None, list[str]]:
    """Return a snapshot of the given core, or else of the command's crash, and a list of what went wrong."""
    problems = []
    core, exe = request.core, request.exe
    if ending and not core:
        if ending.crashed and request.rerun:
            try:
                return _second_run(request, ending, programs, say), []
            except NoSnapshot as error:
                problems.append(f"a second run gave no stack ({error})")
        if ending.traced.core and ending.traced.executable:
            core, exe = Path(ending.traced.core), Path(ending.traced.executable)
        elif not ending.crashed:
            return None, problems
        if ending.traced.crashes > 1:
            problems.append(f"{ending.traced.crashes} processes crashed; the stack is that of the last")
    if not (core or ending):
        return None, problems
    reason = f"found no {' or '.join(_debugger_names(request))} that has Python"
    for debugger in _debuggers(request, programs):
        if not (core and exe):
            reason = (ending and ending.traced.problem) or "no process of the command was seen to crash"
            break
        say(f"Reading the stacks with {debugger.path.name}")
        try:
            return debugger.read_core(core, exe), problems
        except NoSnapshot as error:
            reason = str(error)
    return None, [*problems, f"no stack: {reason}"]


def _py_spy(programs: Programs) -> Path | None:
    return next(iter(programs("py-spy")), None)


def _hang(
    request: Request, ending: RunResult | None, programs: Programs, say: Callable[[str], None]
) -> tuple[list[Group], list[str]]:
    """Return the stacks of the given process, or of a command that ran out of time, and what went wrong."""
    if request.pid:
        processes, problems = process_tree(request.pid)
        if not processes:
            raise TriageError(problems[0] if problems else f"no process has the id {request.pid}")
        hung: hang.HungProcesses | None = hang.select(processes, problems)
    elif ending and ending.status is None:
        hung = ending.hung
    else:
        return [], []
    if hung and hung.taken:
        return hung.taken
    usable = list(_debuggers(request, programs))
    if not usable and hung and request.pid and (py_spy := _py_spy(programs)):
        return hang.take_python_stacks(hung, py_spy)
    if not usable:
        return [], [f"no stack: found no {' or '.join(_debugger_names(request))} that has Python"]
    return hang.take_stacks(hung, usable, say) if hung else ([], [])


def collect(
    request: Request,
    programs: Programs,
    scratch: Path,
    variables: Mapping[str, str],
    say: Callable[[str], None],
) -> Evidence:
    """Run the command with these added variables if there is one, and read the logs and the stacks."""
    found = _named_logs(request, scratch)
    ending, started = None, time.time()
    if request.command:
        say("Running the command")
        found.append(Log(COMMAND_LOG, scratch / COMMAND_LOG))
        watch = not request.core and any(programs(name) for name in _debugger_names(request))
        ending = failing_command.run(
            request.command,
            found[-1].path,
            request.timeout,
            watch,
            variables,
            request.with_locals,
            _py_spy(programs),
        )
        say(f"It {ending}")
    snapshot, problems = _stack(request, ending, programs, say)
    problems += [gap["message"] for gap in snapshot["gaps"]] if snapshot else []
    groups, hang_problems = _hang(request, ending, programs, say)
    problems += hang_problems
    findings = _scan(found)
    if snapshot or groups:
        # A crash comes first, since the other ranks then wait for the one that crashed.
        crashes = [debuggers.crash_finding(snapshot)] if snapshot else []
        findings.findings[:0] = [*crashes, *hang_groups.findings(groups)]
        snapshot = snapshot or next(filter(None, (group.samples[0].snapshot for group in groups)), None)
    elif problems:
        findings.add_gaps([Gap(problem, "findings") for problem in problems])
    elif not found:
        findings.add_gaps([Gap("the attachment holds no log", "findings")])
    written = crash_files(scratch / COMMAND_LOG, started) if ending else []
    return Evidence(
        logs=found,
        findings=findings,
        ending=ending,
        snapshot=snapshot,
        problems=problems,
        crash_files=written,
        hang=groups,
    )
