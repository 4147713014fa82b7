"""Gives the kernels of a build their optimised LLVM IR, as a stage above the machine code."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from triage.containers.member import Member
from triage.containers.targets import processor_of
from triage.jobs.builds.artifacts import file_of
from triage.jobs.builds.contents import Contents, origin_of
from triage.kernels.naming.mangling import without_hashes
from triage.kernels.snapshot import read_members
from triage.model.document import Gap
from triage.model.errors import Unreadable
from triage.model.kernel import Kernel, Stage
from triage_bisect.api.builds import ir_name

Module = tuple[int, str]  # the index of a unit in the manifest, and a target


def lacks_ir(kernel: Kernel) -> bool:
    """Return whether a kernel has only machine code or assembly."""
    return [stage.name for stage in kernel.stages] in (["isa"], ["asm"], ["asm", "isa"])


def gaps_in_ir(failures: Iterable[str]) -> list[Gap]:
    """Return a gap for each reason why some IR is missing."""
    return [Gap(f"no IR: {failure}", "detail") for failure in failures]


class IrIndex:
    """Knows which translation unit each kernel of a build came from, and reads that unit's IR."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._units = contents.manifest.units
        self._stages: dict[Module, dict[str, Stage]] = {}
        self._by_symbol: dict[str, list[int]] = defaultdict(list)
        for index, unit in enumerate(self._units):
            for symbol in unit.symbols or ():
                self._by_symbol[symbol].append(index)
        self._unknown = [index for index, unit in enumerate(self._units) if unit.symbols is None]

    def modules(self, kernel: Kernel) -> list[Module]:
        """Return the units and targets that may have compiled a kernel."""
        claims = self._by_symbol.get(kernel.symbol, self._unknown)
        own = [index for index in claims if origin_of(self._units[index].output) == file_of(kernel)]
        processor = processor_of(kernel.target)
        modules = [
            (i, t) for i in own or claims for t in self._units[i].targets if processor_of(t) == processor
        ]
        return [(index, target) for index, target in modules if target == kernel.target] or modules

    def with_ir(self, kernel: Kernel) -> Kernel:
        """Return a kernel with its IR as a further stage, if it lacks that and the IR is available."""
        stage = self._stage(kernel) if lacks_ir(kernel) else None
        return replace(kernel, stages=(stage, *kernel.stages)) if stage else kernel

    def _stage(self, kernel: Kernel) -> Stage | None:
        """Return a kernel's IR, or None where its sources disagree, since wrong IR is worse than none."""
        modules = self.modules(kernel)
        if not all(ir_name(*module) in self._contents.files for module in modules):
            return None
        stages = [
            stage for module in modules if (stage := self._read(module).get(without_hashes(kernel.symbol)))
        ]
        try:
            agreed = len(stages) == 1 or len({stage.fingerprint() for stage in stages}) == 1
        except Unreadable:
            return None
        return stages[0] if agreed else None

    def _read(self, module: Module) -> dict[str, Stage]:
        if module not in self._stages:
            member = Member(ir_name(*module), self._contents.files[ir_name(*module)])
            kernels = read_members([member], self._contents.context).kernels
            self._stages[module] = {without_hashes(kernel.symbol): kernel.stages[0] for kernel in kernels}
        return self._stages[module]
