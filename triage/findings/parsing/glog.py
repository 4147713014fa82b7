"""Parses the prefixes and stacks of glog and the loggers that copy it: Abseil, TensorFlow and PyTorch."""

import re

from triage.findings.input.prefixes import GLOG_HEAD
from triage.findings.input.window import Line
from triage.findings.parsing.form import Block
from triage.findings.parsing.stacks import Frame, report_crash
from triage.text.regex import regex

# The letter and the start of the date, PyTorch's forms, and TensorFlow's.
TRIGGERS = (*(letter + digit for letter in "EF" for digit in "012"), "[E", "[F", " E ", ": F ")
SHORT_TRIGGERS = frozenset(each.encode() for each in TRIGGERS if len(each) == 2)

_HEAD = regex(GLOG_HEAD)
# In a head: the letter of its severity, and its place.
_PARTS = regex(r"(?P<letter>[IWEF]).*? (?P<file>\S+):(?P<line>\d+)\]$")
# E0309 08:    F20260309 08:    [E704    "[F "    [E:    [E]
_START = re.compile(rb"[EF]\d{3,8} \d\d:|\[[EF][\d :\]]")
#     @     0x7f52e1a6c446  xla::Shape::dimensions()
_FRAME = regex(r" *\*\*\* Check failure stack trace|(?:PC:)? +@ +0x[0-9a-f]+ +(?:(?:\d+|\(unknown\)) +)?(.+)")


def could_start_at(data: bytes, offset: int) -> bool:
    """Return whether a short trigger begins a prefix here.

    Most are in mangled names, hashes or other words.
    """
    return bool(_START.match(data, offset))


def head_of(line: Line) -> re.Match[str] | None:
    """Return the `letter`, `file` and `line` of the line's glog prefix, if it has one."""
    head = _HEAD.search(line.prefix) if "]" in line.prefix else None
    return head and _PARTS.search(head[0])


def is_error(line: Line) -> bool:
    """Return whether the line has a glog prefix with the severity E."""
    head = head_of(line)
    return bool(head and head["letter"] == "E")


def take_frames(block: Block, max_skipped: int = 0) -> list[Frame]:
    """Take the stack that glog or Abseil prints next."""
    return [Frame(found[1]) for found in block.take_all(_FRAME, max_skipped) if found[1]]


def read_fatal(block: Block) -> bool:
    """Report a line of severity F, after which the program aborts, as a crash. Return whether it is one."""
    head = head_of(block.line)
    if not head or head["letter"] != "F":
        return False
    message = block.line.text or next((line.text for line in block.after(1)), "") or "fatal error"
    block.lines[0] = block.line.prefix.lstrip() + block.line.text
    report_crash(block, message, take_frames(block, max_skipped=3), Frame("", head["file"], head["line"]))
    return True
