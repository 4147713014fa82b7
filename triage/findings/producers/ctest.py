"""Reads the messages of CTest."""

from triage.findings.parsing.failed_tests import failed_test
from triage.findings.parsing.form import Block, Match, NotThisForm, form
from triage.findings.results.causes import OutputOfTest
from triage.text.regex import regex

# With --output-on-failure, a test's output runs from its verdict to one of these.
_END_OF_OUTPUT = regex(r"^(?: *Start +\d+: |.{0,20}Test +#\d+: |\d+% tests passed)")
#   3 - slow (Timeout)
_LISTED = regex(r"\s*\d+ - (?P<name>.+?) \((?P<reason>[A-Z][\w -]+)\)(?: +\w.*)?$")


@form(
    r"(?:(?<!\d)\d+/\d+ +)?Test +#(?P<number>\d+): (?P<name>.+?) \.*(?P<how>[A-Z][a-z]+ [a-z]+)?"
    r"\*\*\*(?P<reason>.+?) +[\d.]+ sec",
    "***",
    having=("Test ",),
)
def verdict(match: Match, block: Block) -> None:
    """Read the verdict on a test that did not pass.

    2/7 Test #2: scan .............................***Exception: SegFault  0.01 sec
    """
    reason = " ".join([*match["reason"].split(), *filter(None, [match["how"]])])
    if reason.startswith(("Skipped", "Not Run (Disabled)")):
        return
    lines = list(block.after(until=_END_OF_OUTPUT))
    block.lines += [line.text for line in lines[:19]]
    # With -V, the output came earlier, behind the test's number.
    output = OutputOfTest(block.line.start, (lines[-1] if lines else block.line).end, match["number"])
    block.add(failed_test(block, match["name"], reason), output=output)


@form(r"The following tests FAILED:$", "FAILED:")
def summary(match: Match, block: Block) -> None:
    """Read the closing list of failed tests.

    The following tests FAILED:
    """
    tests = block.take_all(_LISTED)
    for test in tests:
        block.lines = [test.string.strip()]
        block.hold("mention", failed_test(block, test["name"], test["reason"]))
    if not tests:
        raise NotThisForm
