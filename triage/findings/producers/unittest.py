"""Reads the failed tests of Python's unittest, which PyTorch's own tests use."""

from triage.findings.parsing.failed_tests import failed_test
from triage.findings.parsing.form import Block, Match, form
from triage.findings.parsing.stacks import Frame
from triage.findings.parsing.tracebacks import TRACEBACK_HEADER, first_user_frame, take_tracebacks
from triage.findings.results.causes import OutputOfTest
from triage.text.regex import regex

# test_rms (tests.test_norm.Norm.test_rms); before Python 3.11, test_rms (tests.test_norm.Norm)
_TEST = r"(?P<method>\w+) \((?P<owner>\w+(?:\.\w+)+)\)"
_HEADER = regex(r"^Traceback \(most")
_END = regex(r"={20,}$|-{20,}$")


def _name(match: Match) -> str:
    return f"{match['owner'].removesuffix('.' + match['method'])}.{match['method']}"


@form(rf"(?:FAIL|ERROR)(?: \[[\d.]+s\])?: {_TEST}(?P<subtest> [\[(].*)?$", "FAIL", "ERROR:", "ERROR [")
def failure(match: Match, block: Block) -> None:
    """Read the report of a failed test.

    FAIL: test_rms (tests.test_norm.Norm.test_rms)
    """
    if not block.take_next(_HEADER, within=3):
        block.hold("mention", failed_test(block, _name(match), ""))
        return
    messages, frames = take_tracebacks(block)
    details, end = messages[-1:], block.line.end
    for line in block.after(20):
        end = line.start
        if _END.match(line.text) or TRACEBACK_HEADER in line.text:
            break
        details.append(line.text)
    block.lines += details[1:]
    place = first_user_frame(frames) or Frame("")
    reason = f"{match['subtest'] or ''} {details[0] if messages else ''}"
    finding = failed_test(block, _name(match), reason, details, place.file, place.line)
    block.add(finding, output=OutputOfTest(block.line.start, end))


@form(rf"(?<!\w){_TEST} \.\.\. (?:FAIL|ERROR)(?: \([\d.]+s\))?$", having=(") ... ",))
def progress(match: Match, block: Block) -> None:
    """Read a failed test's line in verbose output.

    test_rms (tests.test_norm.Norm.test_rms) ... FAIL
    """
    block.hold("mention", failed_test(block, _name(match), ""))
