"""How long the command takes to do nothing."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import TRIAGE, Result, best_in_turns, cost_of


def run(scratch: Path) -> Iterator[Result]:
    """Measure `triage --help` beside an empty Python program."""
    ours, peer = best_in_turns(
        20, lambda: cost_of([TRIAGE, "--help"]), lambda: cost_of([sys.executable, "-c", "pass"])
    )
    yield Result("`triage --help`", ours, "`python -c pass`", peer, 5)
