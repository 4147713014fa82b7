"""Reads the errors of IREE's runtime. gcc_clang.py and mlir.py read those of its compiler."""

from triage.findings.parsing.failed_tests import failed_test, record_values
from triage.findings.parsing.form import Block, Match, NotThisForm, form
from triage.text.regex import regex

_CODES = (
    *("CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS"),
    *("PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE"),
    *("UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED", "INCOMPATIBLE"),
)
# A code's last two letters and the semicolon. Several codes end alike, which keeps the triggers few.
_TRIGGERS = sorted({f"{code[-2:]}; " for code in _CODES})
# [ 1]   native hal.executable.create:0 -    "      at softmax.mlir:1:1; creating VM context"
_FRAME = regex(r"\[ *\d+\] +(?:native|bytecode) |  +(?:at )?\S+:\d+:\d+|  \]$")
# "  expected:", and then "4xf32=3 3 3 3"
_BUFFER = regex(r"  (?:expected|actual):$|[\dx]*[a-z]+\d+\w*=(?P<values>.*)")


@form(
    rf"(?::(?P<line>\d{{1,9}}): |(?<![^\s\]:]))(?P<message>(?:{'|'.join(_CODES)}); [A-Za-z'`].*)", *_TRIGGERS
)
def status(match: Match, block: Block) -> None:
    """Read a failed status.

    hal/drivers/hip/stream.c:212: INTERNAL; HIP driver error 'hipErrorNoDevice'; while calling import;
    """
    message = match["message"].rstrip("; ")
    if not match["line"] and "; while " not in message and match.string[: match.start()].strip():
        raise NotThisForm
    file = block.path_before(match) if match["line"] else None
    block.take_all(_FRAME)
    block.report("runtime", "error", message, file or None, match["line"])


@form(r"\[FAILED\] (?P<name>result\[\d+\]): (?P<reason>.+)", "FAILED")
def unexpected_output(match: Match, block: Block) -> None:
    """Read a result that differs from --expected_output.

    [FAILED] result[0]: element at index 0 (2) does not match the expected (3); expected that the view
    """
    buffers = [found.string for found in block.take_all(_BUFFER) if found["values"] is not None]
    finding = failed_test(block, match["name"], match["reason"].partition("; ")[0])
    if len(buffers) == 2:
        record_values(finding, *buffers)
    block.add(finding)
