"""`compare` on a project of 200 sources, under the new offload driver. It runs once."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.hip_history import make_history
from benchmarks.measure import Result
from benchmarks.shortcuts import compare_rows

SOURCES = 200


def run(scratch: Path) -> Iterator[Result]:
    """Measure how the cost of a comparison grows with the project."""
    project = scratch / "project"
    yield from compare_rows(project, make_history(project, SOURCES), "new", SOURCES, repeats=1)
