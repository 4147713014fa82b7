"""A kernel as one file has it, before it is joined with its other stages."""

from dataclasses import dataclass

from triage.kernels.canonical.settings import AdaptedStage
from triage.kernels.formats import mlir, stage_order
from triage.kernels.merging.dump_paths import Place
from triage.kernels.reader import Level
from triage.model.errors import Unreadable
from triage.model.kernel import Kernel, Stage


@dataclass(eq=False, slots=True)
class FileKernel:
    """A kernel with a single stage, and what the path of its file says about it."""

    kernel: Kernel
    place: Place
    outside: bool  # it is launch code, or other code that no kernel reaches

    @property
    def stage(self) -> Stage:
        """Return its only stage."""
        return self.kernel.stages[0]

    @property
    def kind(self) -> str:
        """Return the name of its stage. A file's name tells IREE's phases apart better than its text does."""
        is_phase = self.place.phase and mlir.STAGES.get(self.stage.name) == Level.GRAPH_IR
        return str(self.place.phase) if is_phase else self.stage.name

    def position(self) -> tuple[int, int]:
        """Return its position in the pipeline.

        A stage that no format declares is a bug, and raises KeyError.
        """
        return stage_order()[self.kind], self.place.step

    def named_stage(self) -> Stage:
        """Return its stage under the name that reports show, such as "llvm-no-opt"."""
        qualifier = self.place.qualifier
        name = "source" if qualifier == "source" else "-".join(filter(None, (self.kind, qualifier)))
        return self.stage if name == self.stage.name else AdaptedStage(name, self.stage)

    def has_code_of(self, other: "FileKernel") -> bool:
        """Return whether the two are known to have the same code."""
        a, b = self.stage, other.stage
        try:
            return a.quick_hash() == b.quick_hash() or a.fingerprint() == b.fingerprint()
        except Unreadable:
            return False


Group = list[FileKernel]
