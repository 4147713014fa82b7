"""Tells whether a line was printed by a test that went on to pass. Tests provoke errors on purpose."""

import re
from functools import lru_cache

from triage.findings.parsing.form import Block

# The next of these tells: a start means that the line was outside a test, or that its test never ended.
# Each starts with a literal, which makes the search many times faster.
_GOOGLETEST = re.compile(rb"\[(?:(?P<passed>       OK |  SKIPPED )| RUN      |  FAILED  )\]")
# ===== 3 passed, 1 skipped in 0.12s =====
_PYTEST = re.compile(
    rb"= (?:test session starts|(?P<passed>(?:\d+ (?:passed|skipped|deselected|xfailed|xpassed|warnings?"
    rb"|subtests passed),? )+in \d)|\d+ \w[\w, ]* in \d)"
)


@lru_cache(256)
def _ctest(number: str) -> re.Pattern[bytes]:
    """Return a pattern for one test's verdict: `3/7 Test #3: scan ...... Passed 0.30 sec`."""
    return re.compile(rb"#%s: \S[^\n]*?(?:(?P<passed>   Passed|\*\*\*Skipped)|\*\*\*)" % number.encode())


def in_passing_pytest_run(block: Block) -> bool:
    """Return whether the line is inside a pytest run that ends with no failure."""
    verdict = block.search_ahead(_PYTEST)
    return bool(verdict and verdict["passed"])


def in_passing_test(block: Block) -> bool:
    """Return whether the line is inside a test of GoogleTest or `ctest -V`, or a pytest run, that passes."""
    rank = block.line.rank
    patterns = [_GOOGLETEST, _PYTEST, *([_ctest(rank)] if rank and rank.isdigit() else [])]
    return any(verdict and verdict["passed"] for verdict in map(block.search_ahead, patterns))
