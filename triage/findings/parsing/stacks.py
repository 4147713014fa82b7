"""Parses native stack traces, whoever printed them, and makes the finding of a crash."""

from collections.abc import Sequence

from msgspec import Struct

from triage.findings.parsing.form import Block
from triage.model.finding import Finding
from triage.text.regex import regex

# "#1  0x00005555 in ...", "  * frame #0: 0x0000...", and LLVM's unsymbolised "3  libLLVM.so 0x00007f..."
FRAME_PATTERN = (
    r" *(?:\* )?(?:(?:frame )?#(?P<number>\d{1,7}):? +(?:0x[0-9a-f]+ +(?:in )?)?"
    r"|(?P<plain>\d{1,4}) +(?P<module>\S+) +0x[0-9a-fA-F]{8,} ?)(?P<rest>.*)"
)
_FRAME = regex(FRAME_PATTERN)
# Where the name ends: gdb's arguments, an offset, a module, or a source location.
_AFTER_NAME = regex(
    r" \((?:\)|\.\.\.\)|[\w@$]+=|$)|\([\w$]+=|\(=| \+ (?:0x)?[0-9a-f]+\b|(?:^| )\([^ ()]+\+0x[0-9a-f]+\)"
    r"| (?:at|from) \S| [^ ()]+:\d+(?::\d+)?(?: |$)| \.{0,2}/| <null>| \[(?:inlined|opt)\]"
)
# (/usr/lib/libLLVM.so.19.1+0xeb7a8b)   from /lib/libc.so.6   (0x7f52 in /lib/libc10.so)
_MODULE = regex(r"([\w.+-]{1,100}?)(?:\+0x[0-9a-f]+\)|\)?$)")
# What stands in for the name of a function with no symbol: ??
_NO_SYMBOL = regex(r"|\?\?|<unknown function>|<null>|___lldb_unnamed.*|0x.*")
# at pack.cpp:2   /home/a/staging.cpp:7:12
_LOCATION = regex(r" ([^ ()]+?):([1-9]\d{0,8})(?::\d+)?(?: \(\S+\))?(?: \[\w+\])?$")
# The frames that report a crash, as opposed to those that caused it.
_REPORTING = regex(
    r"(?:__GI_)?_*(?:pthread_kill\w*|g?signal|raise|abort|assert_fail\w*|assert_rtn|restore_rt"
    r"|cxa_(?:re)?throw|libc_message\w*|malloc_printerr|int_free\w*|libc_free|fortify_fail|(?:stack_)?chk_fail)\b"
    r"|llvm::(?:sys::|report_fatal_error|llvm_unreachable_internal|CrashRecoveryContext::HandleExit)"
    r"|(?:CrashRecovery|PrintStackTrace)?SignalHandler|<signal handler called>|std::terminate"
    r"|__gnu_cxx::__verb"
    r"|(?:absl::(?:\w+::)?log_internal|google|(?:tsl|tensorflow)::internal)::LogMessage"
    r"|__cxxabiv1::|c10::(?:\w*Error::\w*Error|detail::torch(?:Check|InternalAssert)Fail)"
)
_MAX_FRAMES = 200

# PLEASE submit a bug report to ...   Stack dump:   0.<TAB>Program arguments: llc
_DUMP_START = regex(r"^ *(?:PLEASE (?:submit a bug|ATTACH)|Please report issues to|Stack dump\b)")
DUMP_ENTRY = regex(r" *(?:Stack dump\b|Exception Code: |\d+\.\s+(?P<doing>\S.*))")
# t12: i64 = add t3, t4   In function: tile_mma
_SELECTION_DETAIL = regex(r" +(?:t\d+|0x[0-9a-f]+): |In function: ")
# 2.<TAB>Running pass 'AMDGPU DAG->DAG Pattern Instruction Selection' on function '@tile_mma'
_RUNNING_PASS = regex(
    r"Running pass ['\"](?P<name>.{1,200}?)['\"] on (?:function ['\"]@?(?P<function>[^'\"]+))?"
    r"|^In function: (?P<selected>\S+)"
)
_LINES_BEFORE_FRAMES = 100


class Frame(Struct, frozen=True):
    """One frame of a stack. With no function, it is just a place in the source."""

    function: str
    file: str | None = None
    line: str | None = None


def frame_number(text: str) -> int | None:
    """Return the number of the frame on this line, or None if the line is not a frame."""
    found = _FRAME.match(text)
    return int(found["number"] or found["plain"]) if found else None


def parse_frame(text: str) -> Frame:
    """Parse a line that is known to be a frame."""
    found = _FRAME.match(text)
    assert found
    rest, module = found["rest"], found["module"]
    before, tick, after = rest.partition("`")
    if tick and " " not in before:  # lldb
        module, rest = before, after
    end = _AFTER_NAME.search(rest)
    function = rest[: end.start()] if end else rest
    if _NO_SYMBOL.fullmatch(function):
        named = _MODULE.search(rest.partition(" (BuildId")[0][-200:])
        module = module or (named and named[1])
        function = f"?? in {module}" if module else "??"
    location = _LOCATION.search(rest[-500:])
    return Frame(function, *location.groups()) if location else Frame(function)


def take_frames(block: Block, within: int = 4) -> list[Frame]:
    """Take the stack that starts in the next `within` lines. Frame numbers untangle interleaved stacks."""
    frames: list[Frame] = []
    expected, max_skipped = None, within
    for line in block.after():
        number = frame_number(line.text)
        if number is not None and expected in (None, number):
            block.take(line)
            frames.append(parse_frame(line.text))
            expected, max_skipped = number + 1, 6
        elif (max_skipped := max_skipped - 1) <= 0 or (frames and not line.text):
            break
    return frames


def take_llvm_dump(block: Block, within: int = 4) -> list[Frame] | None:
    """Take LLVM's stack dump and return its frames, or None if no dump follows."""
    block.take_all(_SELECTION_DETAIL)
    if not block.take_next(_DUMP_START, within):
        return None
    block.take_all(DUMP_ENTRY, max_skipped=2)
    return take_frames(block)


def _without_reporting(frames: Sequence[Frame]) -> Sequence[Frame]:
    start = 0
    for number, frame in enumerate(frames[:20]):
        if _REPORTING.match(frame.function):
            start = number + 1
        elif not frame.function.startswith("??"):
            break
    return frames[start:] or frames


def folded_stack(frames: Sequence[Frame]) -> list[str]:
    """Return the names of the frames as `triage bt` folds them, without those that only report the crash."""
    from triage_printers.folding import fold  # slow to import, and most logs hold no crash

    return fold([frame.function for frame in _without_reporting(frames)])[:_MAX_FRAMES]


def name_llvm_pass(finding: Finding, lines: Sequence[str]) -> None:
    """Record the pass and the function that LLVM's report of a crash names. The last are the innermost."""
    for found in filter(None, map(_RUNNING_PASS.search, lines[:_LINES_BEFORE_FRAMES])):
        finding.failed_pass = found["name"] or finding.failed_pass
        finding.kernel = found["function"] or found["selected"] or finding.kernel


def crash(block: Block, message: str, frames: Sequence[Frame], place: Frame | None = None) -> Finding:
    """Make the finding of a crash, placed at `place` or else at the innermost frame that caused it."""
    place = place or (_without_reporting(frames)[0] if frames else Frame(""))
    finding = block.finding("crash", "error", message, place.file, place.line)
    finding.stack = folded_stack(frames)
    name_llvm_pass(finding, block.lines)
    return finding


def report_crash(block: Block, message: str, frames: Sequence[Frame], place: Frame | None = None) -> None:
    """Add the finding of a crash."""
    block.add(crash(block, message, frames, place))
