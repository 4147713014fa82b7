"""Notes the kernels that one file of their compilation lacks.

A file that is cut between two kernels is still valid. Only the other side can show that it should hold more.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from triage.containers.targets import processor_of
from triage.kernels.merging.dump_paths import LAST, place_of
from triage.model.groups import by_key
from triage.model.kernel import Kernel


class _File(NamedTuple):
    origin: str
    stage: str
    processors: set[str]  # empty if the file does not say
    symbols: set[str]


def _stages_without(kernel: Kernel, files: list[_File]) -> tuple[str, ...]:
    processor = processor_of(kernel.target)
    own = [file for file in files if not processor or not file.processors or processor in file.processors]
    present = {file.stage for file in own if kernel.symbol in file.symbols}
    return tuple(sorted({file.stage for file in own} - present - {stage.name for stage in kernel.stages}))


class MissingKernels:
    """Finds the kernels that are in one file of a compilation and missing from another."""

    def __init__(self) -> None:
        self._files: dict[tuple[str, str], list[_File]] = defaultdict(list)  # by compilation

    def add_file(self, origin: str, stage: str, units: list[Kernel]) -> None:
        """Record the units of a file whose format cannot show a cut between two kernels."""
        # XLA emits one function for equal fusions, and none for those that a library runs.
        if (place := place_of(origin)).step == LAST and place.producer != "xla" and not place.is_host:
            processors = {processor_of(unit.target) for unit in units if unit.target}
            file = _File(origin, stage, processors, {unit.symbol for unit in units})
            self._files[place.producer, place.compilation].append(file)

    def note(self, kernels: Iterable[Kernel]) -> None:
        """Set `absent_from` of each kernel to the stages whose file lacks it."""
        for origin, own in by_key(kernels if self._files else (), lambda kernel: kernel.origin).items():
            place = place_of(origin)
            others = [
                file for file in self._files[place.producer, place.compilation] if file.origin != origin
            ]
            for kernel in own if others else ():
                kernel.absent_from = _stages_without(kernel, others)
