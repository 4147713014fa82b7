"""Reads the messages of AddressSanitizer and its relatives, and NVIDIA's compute-sanitizer."""

from triage.findings.parsing.form import Block, Match, form
from triage.findings.parsing.stacks import FRAME_PATTERN, Frame, report_crash, take_frames
from triage.text.regex import regex

_START = r"(?:==\d+== ?)?(?:ERROR|WARNING|FATAL): (?P<message>\w+Sanitizer:? .+)"
_NEXT_REPORT = regex(_START)
# What changes from run to run: " on address 0x608000000034 at pc 0x556d bp 0x7fff sp 0x7fff", " (pid=4821)"
_REGISTERS = regex(r" (?:at pc|\(pc|\(pid=).*")
_HEADINGS = (
    r"(?:READ|WRITE) of size|.* (?:here|from|by main thread|by thread T\d+):$|0x[0-9a-f]+ is located|==\d+=="
)
_PART = regex(_HEADINGS)
# The other stacks of a report, and its last line: SUMMARY: AddressSanitizer: heap-use-after-free a.cpp:7
_REST = regex(f"{_HEADINGS}|{FRAME_PATTERN}|SUMMARY: ")
_SUMMARY = regex(r"^SUMMARY: ")
_SANITIZER_OWN = regex(r"__(?:interceptor|asan|tsan|msan|sanitizer)_|(?:m|c|re)alloc$|operator new")
# =========     at 0x70 in /src/a.cu:5:scale(float *)
_COMPUTE_DETAIL = regex(r"========= {2,}\S")


@form(_START, "Sanitizer:", "Sanitizer ")
def report(match: Match, block: Block) -> None:
    """Read a sanitizer's report, with its first stack.

    ==19014==ERROR: AddressSanitizer: heap-use-after-free on address 0x608000000034 at pc 0x556d320d120f
    """
    block.take_all(_PART)
    frames = take_frames(block, within=6)
    block.take_all(_REST, max_skipped=12, until=_NEXT_REPORT, last=_SUMMARY)
    place = next((frame for frame in frames if not _SANITIZER_OWN.match(frame.function)), None)
    report_crash(block, _REGISTERS.sub("", match["message"]), frames, place)


@form(r":(?P<line>\d{1,9})(?::\d+)?: (?P<message>runtime error: .+)", "runtime error:")
def undefined_behaviour(match: Match, block: Block) -> None:
    """Read a report of UBSan.

    src/index.cpp:12:9: runtime error: signed integer overflow: 2147483647 + 1 cannot be represented
    """
    place = Frame("", block.path_before(match), match["line"])
    report_crash(block, match["message"], take_frames(block, within=1), place)


@form(r"========= (?P<message>Invalid __\w+__ .+|Program hit .+)", "= Invalid __", "cudaError")
def compute_sanitizer(match: Match, block: Block) -> None:
    """Read a report of compute-sanitizer.

    ========= Invalid __global__ write of size 4 bytes
    """
    block.take_all(_COMPUTE_DETAIL)
    report_crash(block, match["message"], [])
