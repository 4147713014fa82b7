"""Reads the messages of Catch2, which HIP's own tests use."""

import itertools

from triage.findings.parsing.failed_tests import failed_test, record_values
from triage.findings.parsing.form import Block, Match, form
from triage.text.regex import regex

_DETAIL = regex(r"  \S|(?:with|due to|explicitly with) .*:$")
_RULE = regex(r"-{70,}$")


def _name(block: Block) -> str | None:
    """Return the test's name, which is the first line between the last two rows of dashes."""
    lines = [line.text for line in block.before(200)]
    rules = [at for at, text in enumerate(lines) if _RULE.match(text)]
    return lines[rules[1] - 1].strip() or None if len(rules) > 1 else None


@form(r"[:(](?P<line>\d{1,9})\)?: FAILED:$", "FAILED:")
def failure(match: Match, block: Block) -> None:
    """Read a failed check.

    /src/memcpy.cc:31: FAILED:
    """
    file = block.path_before(match)
    details = [found.string.strip() for found in block.take_all(_DETAIL)]
    finding = failed_test(block, _name(block), " ".join(details[:6]), (), file, match["line"])
    for above, text in itertools.pairwise(details):
        if above == "with expansion:" and " == " in text:
            actual, _, expected = text.partition(" == ")
            record_values(finding, expected, actual)
    block.add(finding)
