"""Finds the values from a program's memory that a debugger has printed into a log or a snapshot."""

import re
from collections.abc import Iterator

from triage.redaction.rules.assignments import Span
from triage.redaction.rules.forms import Form

# #1  0x5555 in step (key=0x7ffc "a") at d.c:2    frame #0: 0x5555 d`step(key="a") at d.c:2:35
# and, without a number, the line on which gdb shows where the program stopped
FRAME = re.compile(
    r"(?:#\d{1,7}:? +|0x[0-9a-f]{16} in |^(?=\w[^\n]*\) at \S{1,500}:\d+\r?$))"
    r"[^\n]*(?:\n {4}(?=[\w$@]+=)[^\n]*)*",
    re.MULTILINE,
)
# "(key=", where a frame's arguments start; and ") at d.c:2", where they end
FIRST_ARGUMENT = re.compile(r"\((?=[\w$]{1,200}(?:@entry)?=)")
AFTER_ARGUMENTS = re.compile(r"\)(?: (?:at|from) \S{1,500}(?: \[\w+\])?)?\r?\Z")
# the lines that `bt full` puts below a frame: "        line = "a""
LOCALS = re.compile(r"^#\d{1,7} [^\n]*\n(?: {4}\S[^\n]*\n)*((?: {8}[^\n]*\n?)+)", re.MULTILINE)
# "line = "a"", or a line of a structure's value
LOCAL = re.compile(r"^ +(?:[\w$]+ = )?(\S[^\r\n]*)", re.MULTILINE)
# the same in a snapshot, where only variables lie this deep:       "line": "\"a\"",
SNAPSHOT_LOCAL = re.compile(r'^( {6}"[^"\n]{1,200}": )".*"', re.MULTILINE)


def _arguments(text: str) -> Iterator[Span]:
    for frame in FRAME.finditer(text):
        first = FIRST_ARGUMENT.search(text, *frame.span())
        if first and (last := AFTER_ARGUMENTS.search(text, first.end(), frame.end())):
            yield first.end(), last.start()


def _locals(text: str) -> Iterator[Span]:
    for frame in LOCALS.finditer(text):
        if " = " in frame[1].partition("\n")[0]:
            yield from (line.span(1) for line in LOCAL.finditer(text, *frame.span(1)))


def without_locals(text: str) -> str:
    """Take the variables' values out of a file that `triage snapshot` wrote. Other text stays as it is."""
    return SNAPSHOT_LOCAL.sub(r'\1"..."', text) if '"kind": "snapshot"' in text[:60] else text


FORMS = [
    Form("value from memory", ("#", ") at "), _arguments, "..."),
    Form("value from memory", ("#",), _locals, "..."),
]
