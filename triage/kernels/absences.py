"""Notes the kernels that one file of their compilation lacks.

A file that is cut between two kernels is still valid. Only the other side can show that it should hold more.
"""

from collections import defaultdict
from collections.abc import Iterable

from triage.kernels.layouts import LAST, place_of
from triage.model.kernel import Kernel


def note_absences(kernels: Iterable[Kernel], files: dict[str, str]) -> None:
    """`files` gives the stage of each file that holds all the kernels of its compilation."""
    stages: dict[tuple[str, str], set[str]] = defaultdict(set)
    for origin, stage in files.items():
        # XLA emits one function for equal fusions, and none for those that a library runs.
        if (place := place_of(origin)).step == LAST and place.producer != "xla":
            stages[place.producer, place.compilation].add(stage)
    expected: dict[str, set[str]] = {}
    for kernel in kernels if stages else ():
        if (origin := kernel.origin) not in expected:
            place = place_of(origin)
            expected[origin] = stages[place.producer, place.compilation] - {files.get(origin, "")}
        if expected[origin]:
            kernel.absent_from = tuple(sorted(expected[origin] - {one.name for one in kernel.stages}))
