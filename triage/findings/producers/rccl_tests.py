"""Reads the messages of rccl-tests and nccl-tests."""

from triage.findings.parsing.failed_tests import failed_test, record_values
from triage.findings.parsing.form import Block, Match, form
from triage.findings.results.causes import OutputOfTest
from triage.text.regex import regex

# Each caller repeats the failure:  .. node2 pid 4410: Test failure common.cu:1170
_CALLER = regex(r" *\.\. .*Test failure ")
# # Collective test starting: all_reduce_perf
_START = regex(r"# Collective test starting: (\S+)")
# A row of results, which ends with the time, two bandwidths and the wrong values, out of place and in place.
_ROW = regex(r" *\d+ +\d+ +[a-z].*?(?: +[\d.]+){3} +(?P<wrong>\S+)(?: +[\d.]+){3} +(?P<wrong_in_place>\S+)$")


def _name_and_start(block: Block) -> tuple[str, int]:
    start = block.line.start
    for line in block.before(500):
        start = line.start
        if named := _START.search(line.text):
            return named[1], start
    return "rccl-tests", start


@form(
    r"Test (?P<library>\w+) failure (?P<file>\S+):(?P<line>\d{1,9}) '(?P<reason>.*)"
    r"|Test timeout \(\w+\) (?P<source>\S+):(?P<row>\d{1,9})",
    "Test timeout",
    having=("Test ",),
)
def failed_call(match: Match, block: Block) -> None:
    """Read a failed call or a timeout.

    node2: Test NCCL failure common.cu:1302 'unhandled system error'
    """
    name, start = _name_and_start(block)
    block.take_all(_CALLER, max_skipped=8)
    reason = f"{match['library']} failure '{match['reason']}" if match["library"] else "timed out"
    place = match["file"] or match["source"], match["line"] or match["row"]
    finding = failed_test(block, name, reason, (), *place)
    block.add(finding, output=OutputOfTest(start, block.line.start))


@form(r"(?:# )?Out of bounds values *: (?P<count>\d+) FAILED", "FAILED")
def wrong_values(match: Match, block: Block) -> None:
    """Read the closing count of wrong values.

    # Out of bounds values : 2 FAILED
    """
    rows = filter(None, (_ROW.match(line.text) for line in block.before(500)))
    wrong = [row.string for row in rows if {row["wrong"], row["wrong_in_place"]} - {"0", "N/A", "0e+00"}]
    block.lines[:0] = wrong[:-4:-1]
    finding = failed_test(block, _name_and_start(block)[0], match[0].removeprefix("# "))
    record_values(finding, "0 values out of bounds", match["count"])
    block.add(finding)
