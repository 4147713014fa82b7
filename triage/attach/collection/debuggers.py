"""Has rocgdb, gdb or lldb write a `triage snapshot` of a core file, a process or a crashing command."""

import json
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from triage.attach.collection.tracing import CRASH_SIGNALS
from triage.attach.debugger_init import STARTUP, lldb_quoted
from triage.attach.processes import Command, output_of
from triage.model.errors import TriageError
from triage.model.finding import Finding
from triage_printers.folding import shorten

Snapshot = dict[str, Any]

DEBUGGERS = ("rocgdb", "gdb", "lldb")
SCRIPT = STARTUP / "triage_startup.py"
SECONDS = 300
# Both debuggers would otherwise ask a server for debug information.
OFFLINE = {"DEBUGINFOD_URLS": ""}
# 0x5555 "text"
STRING = re.compile(r'(?:0x\w+ )?"([^"]+)"')
# error: Unable to find process plug-in for core file   "core" is not a core dump: file format not recognized
DEBUGGER_ERROR = re.compile(
    r"^(?:error: |warning: |BFD: |Python Exception |During startup |\[Inferior .* exited|Process \d+ exited"
    r"|\S+ is not a core dump|.*: not in executable format|there is no |ptrace: ).*",
    re.MULTILINE,
)
# gdb stops whenever one of a script's children exits, so it is sent on until one of them crashes.
# In all-stop mode gdb 13 hangs if that stop comes in the middle of the script's next vfork.
UNTIL_A_CRASH = """\
set non-stop on
set detach-on-fork off
python
stops = []
gdb.events.stop.connect(lambda event: isinstance(event, gdb.SignalEvent) and stops.append(event))
gdb.execute("run")
while not stops and any(each.pid for each in gdb.inferiors()):
    gdb.execute("inferior %d" % min(each.num for each in gdb.inferiors() if each.pid))
    gdb.execute("continue -a")
for stop in stops[:1]:
    stop.inferior_thread.switch()
end
"""


class NoSnapshot(TriageError):
    """The debugger wrote no snapshot. The message says why."""


def is_core(head: bytes) -> bool:
    """Return whether a file that starts with these bytes is an ELF core file."""
    return head.startswith(b"\x7fELF") and head[16:18] in (b"\4\0", b"\0\4")


def _each(option: str, *commands: str) -> list[str]:
    """Put the option before each of the commands."""
    return [word for command in commands for word in (option, command)]


def _last_errors(output: str) -> str:
    """Return the debugger's last errors. The rest of its output could show the program's private values."""
    return " / ".join(DEBUGGER_ERROR.findall(output)[-3:]) or "it saved no stack"


class Debugger:
    """An installed gdb, rocgdb or LLDB, run in batch mode with triage's printers."""

    def __init__(self, path: Path, is_lldb: bool, with_locals: bool) -> None:
        self.path = path
        self._is_lldb = is_lldb
        self._with_locals = with_locals
        self._command_option = "-o" if is_lldb else "-ex"
        if is_lldb:
            options = ["--batch", "--no-lldbinit", "-O", f"command script import {lldb_quoted(SCRIPT)}"]
        else:
            options = ["-batch", "-nx", *_each("-iex", f"source {SCRIPT}", "set print frame-arguments none")]
        self._start = [str(path), *options]

    def has_printers(self) -> bool:
        """Return whether the printers load, which they do not in a debugger built without Python."""
        return output_of([*self._start, self._command_option, "help triage"], SECONDS, OFFLINE).status == 0

    def _snapshot(self, arguments: Callable[[str, Path], Command], seconds: float | None) -> Snapshot:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "snapshot.json")
            save = f"triage snapshot {'--locals ' if self._with_locals else ''}{path}"
            status, output = output_of([*self._start, *arguments(save, Path(folder))], seconds, OFFLINE)
            try:
                snapshot: Snapshot = json.loads(path.read_bytes())
            except (OSError, ValueError):
                reason = "it ran out of time" if status is None else _last_errors(output)
                raise NoSnapshot(f"{self.path.name}: {reason[-600:]}") from None
        if "may not match specified executable" in output:
            snapshot["gaps"].append({"message": "the core may not be of this program", "hides": "detail"})
        return snapshot

    def read_core(self, core: Path, exe: Path) -> Snapshot:
        """Return a snapshot of a core file, or raise NoSnapshot."""
        core, exe = core.absolute(), exe.absolute()
        return self._snapshot(lambda save, _: [self._command_option, save, "--core", core, exe], SECONDS)

    def attach(self, pid: int) -> Snapshot:
        """Return a snapshot of a running process, which goes on afterwards, or raise NoSnapshot."""
        return self._snapshot(
            lambda save, _: ["-p", str(pid), *_each(self._command_option, save, "detach")], SECONDS
        )

    def run(self, command: Sequence[str], in_child: bool, seconds: float) -> Snapshot:
        """Run a command, and return a snapshot of its crash, or with `in_child` of a child's crash.

        The command is started through `env`, since a debugger cannot start a script.
        """

        def under_lldb(save: str, _: Path) -> Command:
            settings = ["target.disable-aslr false", "target.process.stop-on-exec false"]
            setup = _each("-O", *(f"settings set {setting}" for setting in settings))
            return [*setup, "-o", "run", *_each("-k", save, "kill"), "--", "/usr/bin/env", *command]

        def under_gdb(save: str, folder: Path) -> Command:
            script = folder / "run.gdb"
            script.write_text(UNTIL_A_CRASH if in_child else "run\n")
            stops = " ".join(name for name in CRASH_SIGNALS if name != "SIGTRAP")
            setup = [
                "set disable-randomization off",
                "handle all nostop noprint pass",
                f"handle {stops} stop print",
            ]
            return [*_each("-ex", *setup), "-x", script, "-ex", save, "--args", "/usr/bin/env", *command]

        return self._snapshot(under_lldb if self._is_lldb else under_gdb, seconds + SECONDS)


def string_variables(snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    """Yield the name and text of each variable in the snapshot that holds a string."""
    for frame in (frame for stack in snapshot["stacks"] for frame in stack["frames"]):
        for name, value in (frame.get("locals") or {}).items():
            if string := STRING.match(str(value)):
                yield name, string[1]


def own_frame(stack: dict[str, Any]) -> dict[str, Any]:
    """Return the innermost frame outside libc, since abort() or a system call tells nothing."""
    own = (frame for frame in stack["frames"] if "/libc.so" not in (frame["library"] or ""))
    return next(own, {"function": "", "file": None, "line": None})


def crash_finding(snapshot: Snapshot) -> Finding:
    """Return the stack of the thread that stopped, as a finding."""
    stop, stacks = snapshot["stop"], snapshot["stacks"]
    stopped = [stack for stack in stacks if stop["thread"] in stack["threads"]] or stacks
    stack = stopped[0] if stopped else {"frames": [], "backtrace": []}
    frame = own_frame(stack)
    where = f" in {shorten(frame['function'])}" if frame["function"].strip("?") else ""
    where += f" (fault address {stop['address']})" if stop["address"] else ""
    return Finding(
        category="crash",
        severity="error",
        message=f"{stop['signal'] or stop['reason']}{where}",
        file=frame["file"],
        line=frame["line"],
        stack=[line.strip() for line in stack["backtrace"]],
        producer=snapshot["debugger"],
    )
