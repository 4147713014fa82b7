"""Reads the failed tests of LLVM's lit, and FileCheck's errors within them."""

from itertools import pairwise

from triage.findings.parsing.failed_tests import failed_test, record_values
from triage.findings.parsing.form import Block, Match, form
from triage.findings.parsing.snippets import take_notes, take_snippet
from triage.findings.results.causes import OutputOfTest
from triage.model.finding import Finding
from triage.text.regex import regex

_REASONS = {"FAIL": "", "XPASS": "passed unexpectedly", "UNRESOLVED": "unresolved", "TIMEOUT": "timed out"}
_OPENING = regex(r"^\*{10,} TEST '")
_CLOSING = regex(r"\*{20}$")
# fma.ll:2:10: error: CHECK: expected string not found in input
_FAILED_CHECK = regex(
    r"(?P<file>\S.{0,500}?):(?P<line>\d{1,9}):\d+: error: (?P<message>[\w-]+: (?:expected|excluded) string.*"
    r"|[\w-]+: is (?:not )?on the .*)"
)
# What lit and FileCheck add to any failure, and the commands, which may quote messages.
_OWN_LINE = regex(
    r"Exit Code: |(?:# )?error: command failed|FileCheck error: |(?:check|next|same|not|dag|label):\d"
    r"|: 'RUN: "
    r"|(?:# )?RUN: |# executed command|[$+] "
)
#   Suite :: CodeGen/fma.ll
_LISTED = regex(r" +(\S.* :: \S.*)")


def _take_failed_check(block: Block, name: str, check: Match) -> Finding:
    finding = failed_test(block, name, check["message"], (), check["file"], check["line"])
    directive, first_note = take_snippet(block), len(block.lines)
    take_notes(block)
    # The last note shows the best match, or else where FileCheck began to look.
    notes = block.lines[first_note:]
    seen = [text for above, text in pairwise(notes) if above.startswith("<stdin>:")]
    record_values(finding, directive and directive.lstrip(";/# "), seen[-1] if seen else None)
    return finding


@form(
    r"(?<!\w)(?P<verdict>FAIL|XPASS|UNRESOLVED|TIMEOUT): (?P<name>\S.* :: .+?) \(\d+ of \d+.*\)$",
    "XPASS: ",
    having=(" :: ",),
)
def verdict(match: Match, block: Block) -> None:
    """Read the verdict on a test that did not pass, with its output.

    FAIL: Suite :: CodeGen/fma.ll (1 of 4)
    """
    name, finding, end = match["name"], None, block.line.end
    reason = _REASONS[match["verdict"]]
    for line in block.after() if block.take_next(_OPENING) else ():
        end = line.end
        if _CLOSING.match(line.text):
            break
        if check := _FAILED_CHECK.match(line.text):
            block.take(line)
            finding = finding or _take_failed_check(block, name, check)
        elif _OWN_LINE.match(line.text):
            block.take(line, show=False)
            reason = reason or (line.text if line.text.startswith("Exit Code") else "")
    finding = finding or failed_test(block, name, reason, (), name.rpartition(" :: ")[2])
    block.add(finding, output=OutputOfTest(block.line.start, end))


@form(r"(?:Failed|Failing) Tests \(\d+\):$", having=(" Tests (",))
def summary(match: Match, block: Block) -> None:
    """Read the closing list of failed tests.

    Failed Tests (1):
    """
    for test in block.take_all(_LISTED):
        block.lines = [match[0], test.string]
        block.hold("mention", failed_test(block, test[1], "", (), test[1].rpartition(" :: ")[2]))
