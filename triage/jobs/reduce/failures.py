"""Reads how a compile failed, and tells whether two compiles failed in the same way."""

import io
import re

from msgspec import Struct, structs

from triage.attach.processes import Run, signal_name
from triage.findings.scanner.scan import scan
from triage.kernels.naming.mangling import demangle
from triage.model.finding import Category, Finding

# What clang, llc and lld each put before the same message: "error in backend: ", "LLVM ERROR: "
PREFIX = re.compile(
    r"^(?:(?:LLVM ERROR|error in backend|error|<unknown>:0:0|(?:ld-temp\.o )?<inline asm>:\d+:\d+): )+"
)
# What clang leaves of its own wording when it has no source: "in function '_Z1k' () exceeds limit () in ''"
EMPTY_WORDING = " () exceeds limit () in ''"
# in function conv_stage void (ptr): unsupported dynamic alloca
IN_FUNCTION = re.compile(r"^(?:\S+:\d+:\d+: )?in function (\S+) .*?\): ")
# in function '_Z3bigPf', in 'big(float*)', function 'main_dispatch_0' uses
QUOTED_FUNCTION = re.compile(r"\b(?:in function|in|function) '@?([^']+)'")
# _Z3bigPf
MANGLED = re.compile(r"\b_Z[\w.$]+")
# What moves as an input shrinks: 0x55e0c7a4, t12, %7, k.hip:3:1, "at 17:16", "at line 812", a module's file
VOLATILE = re.compile(
    r"0x[0-9a-f]{6,}|\bt\d+\b|%\d+\b|%(?:arg|cst|c\d)\w*|,? ?\S+\.\w+:\d+(?::\d+)?:?"
    r"| at (?:line )?\d+(?::\d+)?|(?<= on module )['\"].*"
)
# [2026-03-09 08:14:00.5] 0x55e0   Executing Pass 'AMDGPU Assembly Printer' on Function 'big'...
TRACE_LINE = re.compile(
    r"^\[[\d :.-]+\] 0x\w+ +(?P<event>Executing Pass|Made Modification|Freeing Pass) '(?P<name>.*?)' on "
    r"(?:Function '(?P<function>.*)')?.*\n",
    re.MULTILINE,
)
# error: local memory (81920) exceeds limit, LLVM ERROR: Cannot select, Stack dump:
START_OF_ERROR = re.compile(r"\berror\b|LLVM ERROR|Stack dump|Assertion|UNREACHABLE")


class Failure(Struct, frozen=True, kw_only=True):
    """The first error of a compile."""

    message: str
    category: Category | None = None  # None if no error was recognised, and the message is the last line
    failed_pass: str | None = None
    kernel: str | None = None
    file: str | None = None
    line: int | None = None

    @property
    def signature(self) -> str:
        """The message without what differs between two tools, or between a large input and a small one."""
        text = IN_FUNCTION.sub("", PREFIX.sub("", self.message)).removesuffix(EMPTY_WORDING)
        text = MANGLED.sub(lambda symbol: demangle(symbol[0]), text).replace("in function '", "in '")
        return " ".join(VOLATILE.sub("", text).split())

    def agrees_with(self, other: "Failure") -> bool:
        """Return whether the message is the same, and the pass too where both name one."""
        passes = {self.failed_pass, other.failed_pass} - {None}
        return self.signature == other.signature and len(passes) < 2

    def repeats(self, original: "Failure") -> bool:
        """Return whether the same tool has failed with the same message and pass, and in no other kernel."""
        kernels = {self.kernel, original.kernel} - {None}
        return self.agrees_with(original) and self.failed_pass == original.failed_pass and len(kernels) < 2


def errors_in(log: bytes) -> list[Failure]:
    """Return the errors of a log, in its order."""
    errors = [each for each in scan(io.BytesIO(log), "log").findings if each.severity == "error"]
    return [_failure(each) for each in sorted(errors, key=lambda each: each.log_line or 0)]


def failure_of(run: Run) -> Failure | None:
    """Return how a compile failed. That is None if it succeeded, or if it was stopped."""
    if not run.status:
        return None
    log = TRACE_LINE.sub("", run.log)
    errors = errors_in(log.encode()) or [Failure(message=_last_line_or_signal(run.status, log))]
    first = errors[0]
    # MLIR may print several errors before the one that names the pass.
    named = next((each.failed_pass for each in errors if each.failed_pass), None)
    running = _running_pass(run.log)
    return structs.replace(
        first,
        failed_pass=named or (running and running["name"]),
        kernel=first.kernel or (running and running["function"] and demangle(running["function"])) or None,
    )


def _failure(finding: Finding) -> Failure:
    named = IN_FUNCTION.match(PREFIX.sub("", finding.message))
    named = named or (QUOTED_FUNCTION.search(finding.message) if "exceed" in finding.message else None)
    kernel = finding.kernel or (named and named[1])
    return Failure(
        message=finding.message,
        category=finding.category,
        failed_pass=finding.failed_pass,
        kernel=demangle(kernel) if kernel else None,
        file=finding.file,
        line=finding.line,
    )


def _last_line_or_signal(status: int, log: str) -> str:
    if name := signal_name(status):
        return f"killed by {name}"
    return log.strip().rpartition("\n")[2][:500] or f"exit status {status}"


def _running_pass(log: str) -> re.Match[str] | None:
    """Return the line of -debug-pass=Executions for the pass that was running at the first error."""
    latest, end = None, 0
    for line in TRACE_LINE.finditer(log):
        if START_OF_ERROR.search(log, end, line.start()):
            break
        latest, end = line, line.end()
    return latest if latest and latest["event"] == "Executing Pass" else None
