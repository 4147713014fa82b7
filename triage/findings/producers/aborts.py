"""Reads the messages of a program that aborts: assertions, uncaught exceptions and fatal errors."""

import re

from triage.findings.parsing import glog
from triage.findings.parsing.backtraces import take_backtrace
from triage.findings.parsing.c10 import take_raised_from
from triage.findings.parsing.form import Block, Match, form
from triage.findings.parsing.stacks import DUMP_ENTRY, Frame, report_crash, take_frames, take_llvm_dump
from triage.text.regex import regex

_WHAT = regex(r"^ *what\(\): *(.*)")
_ABORTED = regex(
    r"(?:Thread ([\d.]+) .{0,100})?received signal SIGABRT|stop reason = (?:signal SIGABRT|hit program as)"
)
# ==== backtrace (tid:   4821) ====    " 0 0x0000000000042520 __sigaction()  ???:0"
_UCX_FRAME = regex(r"==== backtrace| *\d+ +(?:0x[0-9a-f]+ |/)")
# [node7:4821] Signal: Segmentation fault (11)    [node7:4821] [ 1] ./app(step+0x12)[0x55e0c7a41f30]
_MPI_DETAIL = (
    r"(?:Signal: (?P<signal>.+)|\[ *\d+\] [^(]*(?:\((?P<function>\w*))?"
    r"|Signal code|Failing at|Associated errno|\*\*\* End of error)"
)
_NO_PLACE = Frame("")


def _take_stack(block: Block) -> list[Frame]:
    """Take the stack that LLVM's handler or a debugger prints next, since it belongs to the same crash."""
    if (frames := take_llvm_dump(block)) is not None:
        return frames
    aborted = block.take_next(_ABORTED, within=4)
    return take_backtrace(block, aborted[1]) if aborted else []


@form(r"LLVM ERROR: .+|UNREACHABLE executed.*", "UNREACHABLE", "LLVM ERROR")
def llvm_error(match: Match, block: Block) -> None:
    """Read a fatal error of LLVM.

    LLVM ERROR: Cannot select: intrinsic %llvm.amdgcn.mfma.f32.4x4x1f32
    """
    if match[0].startswith("UNREACHABLE"):
        block.lines[:0] = [line.text for line in block.before(1) if line.text]  # its reason
    report_crash(block, match[0], _take_stack(block), _NO_PLACE)


@form(
    r"(?:PLEASE submit a bug|Please report issues) .*crash backtrace|Stack dump(?::$| without symbol names)",
    "Stack dump",
    "crash backtrace",
)
def llvm_dump(match: Match, block: Block) -> None:
    """Read a stack dump of LLVM that no other message introduces.

    PLEASE submit a bug report to https://... and include the crash backtrace.
    """
    doing = [entry["doing"] for entry in block.take_all(DUMP_ENTRY, max_skipped=2) if entry["doing"]]
    frames = take_frames(block)
    # The first entry is the command line, and the last is the innermost task.
    report_crash(block, ": ".join(["LLVM stack dump", *doing[1:][-1:]]), frames, _NO_PLACE)


@form(
    r":(?P<line>\d{1,9}): (?:.{0,3000}? )??(?P<message>(?:Device-side a|A)ssertion [`'].+ failed\b.*)"
    r"|Assertion failed: .+, file (?P<file>.+), line (?P<row>\d{1,9})",
    "ssertion ",
)
def assertion(match: Match, block: Block) -> None:
    """Read a failed C or C++ assertion.

    llc: /src/lib/IR/Value.cpp:505: void llvm::Value::doRAUW(): Assertion `New && "null"' failed.
    """
    if match["file"]:
        place = Frame("", match["file"], match["row"])
    else:
        place = Frame("", block.path_before(match), match["line"])
    report_crash(block, match["message"] or match[0], _take_stack(block), place)


@form(
    r"terminate called (?:after throwing an instance of '(?P<type>[^']+)'(?!\w)|without an active exception)"
    r"|terminating (?:due to|with) uncaught exception of type (?P<described>.+)",
    "terminate called",
    "uncaught exc",
)
def uncaught(match: Match, block: Block) -> None:
    """Read an uncaught C++ exception.

    terminate called after throwing an instance of 'c10::Error'
    """
    what = block.take_next(_WHAT, within=4) if match["type"] else None
    message = f"{match['type']}: {what[1]}" if what else match["described"] or match[0]
    place, frames = take_raised_from(block)
    report_crash(block, message, _take_stack(block) or frames, place)


@form(
    r"\b(?:Segmentation fault|Aborted|Bus error|Illegal instruction|Floating point exception)"
    r"(?: +\(core dumped\)|(?<=^Segmentation fault)$)",
    "core dumped",
    "Segmentation f",
)
def shell_notice(match: Match, block: Block) -> None:
    """Read the shell's notice that a signal ended a program.

    run.sh: line 3: 4821 Segmentation fault      (core dumped) ./app
    """
    block.report_consequence("crash", " ".join(match[0].split()))


@form(r"(?:^ *|\] )Check failed: .+", "Check failed: ")
def failed_check(match: Match, block: Block) -> None:
    """Read a failed CHECK of glog or Abseil.

    F0309 08:14:00.507312 4821 shape.cc:71] Check failed: rank > 0 (0 vs. 0)
    """
    frames = glog.take_frames(block)
    report_crash(block, match[0].lstrip("] "), frames)


@form(
    r"(?:double free or corruption \(\S+\)|corrupted (?:size vs\. prev_size|double-linked list))$"
    r"|\b(?:free|malloc\w*|realloc|mremap_chunk|munmap_chunk|tcache_thread_shutdown)\(\): "
    r"(?:\w+bin |unsorted )?(?:invalid|corrupted|double|unaligned|mismatching|memory corruption|too many)\b.*"
    r"|\*\*\* (?:stack smashing|buffer overflow) detected \*\*\*.*",
    "corrupt",
    "(): ",
    "*** ",
)
def damaged_memory(match: Match, block: Block) -> None:
    """Read glibc's report of a damaged heap or stack.

    free(): invalid pointer
    """
    report_crash(block, match[0], _take_stack(block))


@form(r"Caught signal \d+ \(.+\)", "Caught signal")
def caught_signal(match: Match, block: Block) -> None:
    """Read the report of UCX's signal handler.

    [node7:4821 :0:4821] Caught signal 11 (Segmentation fault: address not mapped to object)
    """
    block.take_all(_UCX_FRAME)
    report_crash(block, match[0], [])


@form(r"\*\*\* (?P<signal>SIG[A-Z]+) (?:\(@0x\w+\) )?received (?:at time|by PID)", "*** ")
def signal_received(match: Match, block: Block) -> None:
    """Read the report of the signal handler of Abseil or glog.

    *** SIGSEGV received at time=1773044040 on cpu 3 ***   (Abseil, glog)
    """
    frames = glog.take_frames(block)
    if match["signal"] == "SIGABRT":
        block.report_consequence("crash", "SIGABRT")
    elif match["signal"] not in ("SIGTERM", "SIGINT"):
        report_crash(block, match["signal"], frames)


@form(r"(?P<writer>\[[\w.-]+:\d+\] )\*\*\* Process received signal", "*** ")
def in_open_mpi(match: Match, block: Block) -> None:
    """Read the report of Open MPI's signal handler.

    [node7:4821] *** Process received signal ***
    """
    details = block.take_all(regex(re.escape(match["writer"]) + _MPI_DETAIL), max_skipped=20)
    signal = next((found["signal"] for found in details if found["signal"]), "a signal")
    if signal.startswith("Abort"):
        block.report_consequence("crash", signal)
    else:
        report_crash(block, signal, [Frame(found["function"]) for found in details if found["function"]])


@form(
    r"(?P<program>[\w.:+-]{1,40})\[\d+\]: segfault at \w+ ip .*? error \w+(?P<module> in [^\s\[]+)?",
    having=(": segfault at ",),
)
def in_dmesg(match: Match, block: Block) -> None:
    """Read the kernel's notice of a segmentation fault.

    app[4821]: segfault at 0 ip 7f3c91a4e740 sp 7ffd5a1c02e8 error 4 in libamdhip64.so.6[7f3c+1000]
    """
    block.report_consequence("crash", f"{match['program']}: segfault{match['module'] or ''}")
