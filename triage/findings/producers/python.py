"""Reads Python's tracebacks, faulthandler's dumps, and exceptions in a fragment of pytest's report."""

from triage.findings.parsing import tracebacks, triton_errors
from triage.findings.parsing.c10 import take_raised_from
from triage.findings.parsing.failed_tests import add_comparison, take_comparison
from triage.findings.parsing.form import Block, Match, NotThisForm, form
from triage.findings.parsing.stacks import Frame, crash, report_crash
from triage.text.regex import regex

_DUMP_LINE = regex(
    r"(?:(?P<current>Current thread|Stack)|Thread) .*\(most recent call first\):|  File \"|  <no Py|  Garb|$"
)
# tests/test_norm.py:31: RuntimeError
_PYTEST_PLACE = regex(r"^(?P<file>\S.{0,500}\.py):(?P<line>\d{1,9}): \w+$")
_PYTEST_DETAIL = regex(r"E(?: |$)")
_PYTEST_EXCEPTION = r"^ *E {3,}(?P<message>(?!AssertionError)[\w.]+(?:Error|Exception): .*)"
_PYTEST_NEXT = regex(rf"{_PYTEST_EXCEPTION}|^_{{3,}} \S|^={{3,}} ")


@form(r"(?:(?<=\+ )Exception Group )?Traceback \(most recent call last\)(?::$|$| \u2500)", "Traceback (")
def traceback(match: Match, block: Block) -> None:
    """Read a traceback, with those chained to it.

    Traceback (most recent call last):
    """
    if match[0].startswith("Exception Group"):
        block.starts_at(match.start() - 2)
    _read_chain(block)


def _read_chain(block: Block, *earlier: tracebacks.Traceback) -> None:
    messages, frames = tracebacks.take_tracebacks(block, *earlier)
    # hipcc asks this script for the GPUs, and carries on when it fails for want of any.
    if frames and all("rocm_agent_enumerator" in frame.function for frame in frames):
        return
    for message in messages:
        _report(block, message, frames)


def _report(block: Block, message: str, frames: list[Frame]) -> None:
    comparison = take_comparison(block) if message.startswith("AssertionError") else []
    # The place of a failed comparison is its caller, and not torch.testing.
    caller = tracebacks.first_user_frame(frames) if comparison else None
    finding = crash(block, message, frames, caller)
    add_comparison(finding, comparison)
    triton_errors.place_in_kernel(finding, block.lines, frames)
    if "ChildFailedError" in message:  # the table under it names the rank that failed
        block.hold("summary", finding)
    else:
        block.add(finding)


@form(r"(?:Fatal Python error|Windows fatal exception): .+", having=("Fatal Python", "Windows fatal"))
def fatal_error(match: Match, block: Block) -> None:
    """Read a fatal error of the interpreter, with faulthandler's dump.

    Fatal Python error: Segmentation fault
    """
    frames, is_current = [], False
    for line in block.take_all(_DUMP_LINE, max_skipped=1):
        if frame := tracebacks.FRAME.match(line.string):
            frames += [tracebacks.frame_of(frame)] if is_current else []
        elif line.string.endswith("first):"):
            is_current = bool(line["current"])
    report_crash(block, match[0], frames)


@form(r"(?<![\w.])(?P<message>[\w.]+Error: .+)", "Error:")
def headless(match: Match, block: Block) -> None:
    """Read an exception whose traceback has no header.

    SyntaxError: invalid syntax   (in the main script, or in a log whose start was cut off)
    """
    above = (tracebacks.FRAME.match(line.text.lstrip()) for line in block.before(3))
    if frame := next(filter(None, above), None):
        take_raised_from(block)
        _report(block, match["message"], [tracebacks.frame_of(frame)])
    elif tracebacks.take_chain_link(block, within=30):
        cause = tracebacks.Traceback(exceptions=[match["message"]])  # it was never raised
        _read_chain(block, cause)
    else:
        raise NotThisForm


def _take_pytest_exception(block: Block) -> Frame | None:
    block.take_all(_PYTEST_DETAIL)
    place = block.take_next(_PYTEST_PLACE, within=2)
    return place and Frame("", place["file"], place["line"])


@form(_PYTEST_EXCEPTION, "rror:", "xception: ")
def in_pytest(match: Match, block: Block) -> None:
    """Read an exception in a fragment of pytest's report.

    E       RuntimeError: HIP error: invalid device function
    """
    block.starts_at(match.string.index("E"))
    message, place = match["message"], _take_pytest_exception(block)
    while any(tracebacks.CHAINED.match(line.text) for line in block.after(2)):
        later = block.take_next(_PYTEST_NEXT, within=1000)
        if not later or not later["message"]:
            break
        message, place = f"{later['message']} (after {match['message']})", _take_pytest_exception(block)
    report_crash(block, message, [], place)
