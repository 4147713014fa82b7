"""How long the command takes to do nothing."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import TRIAGE, Result, in_turns, once


def run(scratch: Path) -> Iterator[Result]:
    ours, peer = in_turns(20, lambda: once([TRIAGE, "--help"]), lambda: once([sys.executable, "-c", "pass"]))
    yield Result("`triage --help`", ours, "`python -c pass`", peer, 5)
