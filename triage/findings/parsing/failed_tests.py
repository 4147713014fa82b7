"""Makes the finding of a failed test, with its expected and actual values."""

import re
from collections.abc import Sequence

from triage.findings.parsing.form import Block
from triage.model.finding import Finding
from triage.text.regex import regex

_WIDTH = 300
# "  Actual: false"    " ACTUAL: array([1.])"    "Obtained: 0.5"
_ACTUAL = regex(r" *(?:Actual|ACTUAL|Obtained|x): (.+)")
# "Expected: true"    " DESIRED: array([2.])"
_EXPECTED = regex(r" *(?:Expected|DESIRED|y): (.+)")
# Expected 4.0 but got 3.0.
_EXPECTED_BUT_GOT = regex(r"\bExpected (?P<expected>.+?),? but got (?P<actual>.+?)\.?$")
# Greatest absolute difference: 1.0 at index (3,) (up to 1e-05 allowed)
_DIFFERENCE = regex(r"Greatest (?P<actual>(?P<kind>\w+ difference): .+?) \(up to (?P<limit>\S+) allowed\)")
# Mismatched elements: 1 / 4 (25.0%)
_MISMATCHED = regex(r" *(Mismatched elements: .+)")
# The lines that torch.testing and numpy.testing print under "not close"
_COMPARISON = regex(r" *(?:Mismatched elements|Greatest \w+ difference|Max \w+ difference|ACTUAL|DESIRED)\b")
# assert 3 == 4
_EQUALITY = regex(r"(?:AssertionError: )?assert (?P<actual>.+?) == (?P<expected>.+)")


def _first_group(pattern: re.Pattern[str], lines: Sequence[str]) -> str | None:
    return next((found[1] for found in map(pattern.match, lines) if found), None)


def _expected_and_actual(lines: Sequence[str]) -> tuple[str | None, str | None]:
    """Return the expected and the actual value from the lines that explain a failed check."""
    expected, actual = _first_group(_EXPECTED, lines), _first_group(_ACTUAL, lines)
    if expected and actual:
        return expected, actual
    for text in lines:
        if found := _DIFFERENCE.search(text):
            return f"{found['kind']} up to {found['limit']}", found["actual"].replace(": ", " ", 1)
        if found := _EXPECTED_BUT_GOT.search(text) or _EQUALITY.match(text):
            return found["expected"], found["actual"]
    return None, None


def record_values(finding: Finding, expected: str | None, actual: str | None) -> None:
    """Record what a failed check expected and what it got, cut to a readable length."""
    finding.expected, finding.actual = (side and side.strip()[:_WIDTH] for side in (expected, actual))


def take_comparison(block: Block) -> list[str]:
    """Take the lines that follow an AssertionError and say how two arrays differ."""
    return [found.string for found in block.take_all(_COMPARISON, max_skipped=2)]


def add_comparison(finding: Finding, details: Sequence[str]) -> None:
    """Record the two sides of a failed check from the lines in which it explains itself."""
    record_values(finding, *_expected_and_actual(details))


def failed_test(
    block: Block, name: str | None, reason: str, details: Sequence[str] = (), *place: str | None
) -> Finding:
    """Make the finding of a failed test. `details` are the lines in which its check explains itself."""
    reason = " ".join(filter(None, [reason.strip(), _first_group(_MISMATCHED, details)]))
    message = f"{name}: {reason}" if name and reason else f"{name} failed" if name else reason
    finding = block.finding("test", "error", message or "a test failed", *place)
    finding.test = name
    add_comparison(finding, details)
    return finding
