"""How long the command takes to do nothing."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import TRIAGE, Result, best, once


def run(scratch: Path) -> Iterator[Result]:
    ours = best(lambda: once([TRIAGE, "--help"]), 20)
    yield Result(
        "`triage --help`", ours, "`python -c pass`", best(lambda: once([sys.executable, "-c", "pass"]), 20), 5
    )
