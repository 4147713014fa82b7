"""Reads the messages of GoogleTest."""

from collections.abc import Sequence

from triage.findings.input.window import Line
from triage.findings.parsing.failed_tests import failed_test, record_values
from triage.findings.parsing.form import Block, Match, form
from triage.findings.paths import path_start
from triage.findings.results.causes import OutputOfTest
from triage.model.finding import Finding
from triage.text.regex import regex

# scan_test.cpp:96: Failure    unknown file: Failure    and MSVC's pool_test.cpp(88): error: Value of: n == 0
# Its messages start with a capital, and those of nvcc, which are placed alike, do not.
_FAILURE = (
    r"(?::(?P<line>\d{1,9})|(?<=unknown file)): Failure$"
    r"|(?:\w\((?P<row>\d{1,9})\)|(?<=unknown fil)e): error:(?:$| (?P<text>(?:Value of|Expected|The difference"
    r"|Failed$|Death test|(?:Unknown )?C\+\+ exception|SEH exception|Actual function|Mock function"
    r"|\S.* evaluates to)"
    r".*))"
)
_NEXT_FAILURE = regex(_FAILURE)
# [ RUN      ] Smoke/Pool.Forward/2    [  FAILED  ] Smoke/Pool.Forward/2, where GetParam() = 64 (9 ms)
_STATUS = regex(r"\[ +(?P<status>RUN|OK|FAILED|SKIPPED) +\] (?P<name>[^\s,]+)|\[-{10}\]|\[={10}\]")
# The lines that GoogleTest itself writes under a failure. Any other may be the program's, and tell the cause.
_OWN_LINE = regex(
    r" |Value of|Expected|Actual|Which is|The difference|Failed$|Death test|(?:Unknown )?C\+\+ exception"
    r"|Google Test trace|With diff|.*evaluates to "
)
# Expected: (got) <= (limit), actual: 3 vs 2
_COMPARISON = regex(
    r"Expected: \(.*\) (?P<operator>[<>!=]=?) \(.*\), actual: (?P<actual>.+) vs (?P<bound>.+)"
)
# got[i] evaluates to 1,    (a literal such as 0.5 looks like buildx's time, and is lost as a prefix)
_EVALUATES = regex(r"(?P<expression>.*?) ?evaluates to (?P<value>.+?)(?:,(?: and)?|\.)$")
_VALUE = regex(r" +Which is: (.*)")
# want[i]    reference(i)    4    hipSuccess
_LOOKS_EXPECTED = regex(
    r"(?i)expect|want|ref|gold|correct|host|cpu|success|^(?:[-\d.]+\w*|[\"'].*|true|false|nullptr|)$"
)
_MAX_DETAILS = 40


def _operands(details: Sequence[str]) -> list[tuple[str, str]]:
    """Return the expression and the value of each side of a failed EXPECT_EQ or EXPECT_NEAR."""
    if not details[0].startswith("Expected equality"):
        evaluated = [found for found in map(_EVALUATES.match, details) if found]
        return [(found["expression"], found["value"]) for found in evaluated[:2]]
    operands: list[tuple[str, str]] = []
    for text in details[1:]:
        if operands and (value := _VALUE.match(text)):
            operands[-1] = operands[-1][0], value[1]
        elif text.startswith("  ") and len(operands) < 2:
            operands.append((text.strip(), text.strip()))
        else:
            break
    return operands


def _finding(block: Block, name: str | None, details: Sequence[str], *place: str | None) -> Finding:
    operands = _operands(details)
    reason = details[0]
    if reason.startswith("Expected equality") and len(operands) == 2:
        sides = [value if value == code else f"{code} ({value[:200]})" for code, value in operands]
        reason = f"{reason} {sides[0]} and {sides[1]}"
    elif reason == "Failed" and len(details) > 1:
        reason = details[1]
    finding = failed_test(block, name, reason, details, *place)
    if comparison := _COMPARISON.match(reason):
        record_values(finding, f"{comparison['operator']} {comparison['bound']}", comparison["actual"])
    elif len(operands) == 2:
        # The macros take their operands in either order, so only the names can tell which is which.
        first, second = (bool(_LOOKS_EXPECTED.search(code)) for code, _ in operands)
        expected, actual = operands if first and not second else reversed(operands)
        record_values(finding, expected[1], actual[1])
    return finding


def _start_of_test(block: Block) -> tuple[str, Line] | None:
    for line in block.before(500):
        if status := _STATUS.search(line.text):
            return (status["name"], line) if status["status"] == "RUN" else None
    return None


def _take_rest_of_test(block: Block, details: list[Line]) -> str | None:
    """Take the test's failures and its verdict, and return its name. The first failure fills `details`."""
    failures, is_under_failure = 1, True
    for line in block.after():
        if status := _STATUS.search(line.text):
            if status["status"] != "FAILED":
                return None
            block.take(line)
            return status["name"]
        if _NEXT_FAILURE.search(line.text):
            failures, is_under_failure = failures + 1, True
            block.take(line, show=False)
        elif is_under_failure and line.text:
            is_shown = failures == 1 and len(details) < _MAX_DETAILS
            if is_shown:
                details.append(line)
                block.lines.append(line.text)
            if _OWN_LINE.match(line.text):
                block.take(line, show=False)
        else:
            is_under_failure = False
    return None


@form(_FAILURE, ": Failure", "): error:", "file: error:")
def failure(match: Match, block: Block) -> None:
    """Read a failed check, and the rest of its test.

    /src/test/scan_test.cpp:96: Failure
    """
    head = match.string[: match.start() + (not match[0].startswith(":"))]
    is_placed = not head.endswith("unknown file")
    start = path_start(head) if is_placed else len(head) - len("unknown file")
    block.starts_at(start)
    run = _start_of_test(block)
    below: list[Line] = []
    name = _take_rest_of_test(block, below) or (run and run[0])
    details = [*filter(None, [match["text"]]), *(line.text for line in below)]
    place = (head[start:], match["line"] or match["row"]) if is_placed else ()
    output = OutputOfTest((run[1] if run else block.line).start, (below[-1] if below else block.line).end)
    block.add(_finding(block, name, details or [""], *place), output=output)


@form(r"\[  FAILED  \] (?P<name>[^\s,]+\.[^\s,]+).*", "FAILED  ]")
def listed(match: Match, block: Block) -> None:
    """Read a line that lists a failed test.

    [  FAILED  ] ScanTest/3.Inclusive, where TypeParam = float
    """
    block.hold("mention", failed_test(block, match["name"], ""))


@form(r"(?::\d{1,9}: Skipped$|\(\d{1,9}\): Skipped$)", ": Skipped")
def skipped(match: Match, block: Block) -> None:
    """Read a skipped test, only to pass over its reason.

    scan_test.cpp:6: Skipped
    """
    # The reason may quote an error, such as the lack of a GPU, which the test has dealt with.
    for line in block.after(1):
        block.take(line)
