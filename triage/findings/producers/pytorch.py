"""Reads the reports of PyTorch's watchdog, and a c10::Error that nothing else reports."""

from triage.findings.parsing.c10 import ADVICE, RAISED_FROM, take_raised_from
from triage.findings.parsing.form import Block, Match, form
from triage.findings.parsing.stacks import Frame, report_crash, take_frames

_WATCHDOG = "watchdog thread terminated with exception: "


@form(rf"Process group {_WATCHDOG}.+|Watchdog caught collective operation timeout: .+", "atchdog ")
def watchdog(match: Match, block: Block) -> None:
    """Read the watchdog's report of a failed or timed-out collective.

    Process group watchdog thread terminated with exception: HIP error: invalid argument
    """
    if _WATCHDOG in match[0]:
        block.report_consequence("crash", match[0])  # terminate's own report follows
        take_raised_from(block)
    elif any(_WATCHDOG in line.text for line in block.after(40)):
        block.report_consequence("library", match[0])  # it comes again as the exception's text
    else:
        block.report("library", "error", match[0])


@form(
    r"ProcessGroup\w+'s watchdog got stuck[^.]*|Heartbeat monitor timed out!.*", "atchdog ", "monitor timed"
)
def stuck_watchdog(match: Match, block: Block) -> None:
    """Read the report that the watchdog itself hangs.

    ProcessGroupNCCL's watchdog got stuck for 480 seconds without making progress in monitoring
    """
    block.report("library", "error", match[0])


@form(RAISED_FROM, "Exception raised")
def raised(match: Match, block: Block) -> None:
    """Read the C++ stack of a c10::Error, with the message above it.

    Exception raised from next_shard at /src/csrc/loader.cpp:77 (most recent call first):
    """
    above = [line.text for line in block.before(8) if line.text and not ADVICE.match(line.text)]
    frames = take_frames(block)
    block.lines[:0] = above[:1]
    report_crash(block, above[0] if above else match[0], frames, Frame("", match["file"], match["line"]))
