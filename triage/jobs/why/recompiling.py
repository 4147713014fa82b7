"""Compiles the source of one kernel again, and finds that kernel in the result."""

from functools import cache, partial

from msgspec import structs

from triage.compare.pairing.pairs import pair_kernels
from triage.containers.blob import Bytes
from triage.containers.member import Member
from triage.jobs.builds.ir import IrIndex
from triage.jobs.builds.revision import NO_COMMAND, BuiltRevision
from triage.jobs.clock import OutOfTime
from triage.jobs.why.session import CannotTry, Session
from triage.kernels.naming.mangling import without_hashes
from triage.kernels.snapshot import read_members
from triage.model.kernel import Kernel
from triage.text.decoding import decode
from triage_bisect.api.builds import Builder, Compiled, DeviceCompiler, Variation

LOG_END_BYTES = 64 << 10


class SourceCompiler:
    """Compiles one source of one side for one target. No variation is compiled twice."""

    def __init__(
        self, session: Session, built: BuiltRevision, builder: Builder, index: int, target: str
    ) -> None:
        self.device = DeviceCompiler(builder, built.spec, built.build, index, target)
        self._session = session
        self._built = built
        self._done: dict[Variation, Compiled] = {}

    def compile(self, variation: Variation) -> Compiled:
        """Compile, or raise OutOfTime."""
        session = self._session
        session.check_time()
        if variation in self._done and self._done[variation].log.exists():
            return self._done[variation]
        compiled = self.device.compile(variation, session.deadline, session.stop)
        if compiled.was_cut_short:
            raise OutOfTime
        with session.reading:
            session.counts["sources" if variation.ir is None else "kernels"] += 1
        self._done[variation] = compiled
        return compiled

    def output(self, variation: Variation, purpose: str) -> bytes:
        """Return the output of a compile that must succeed. `purpose` ends the phrase "compiling it ..."."""
        compiled = self.compile(variation)
        if compiled.output is None:
            raise CannotTry(f"compiling the source {purpose} failed ({self._error(compiled)})")
        return compiled.output

    def kernels(self, output: bytes, with_inlined_frames: bool = False) -> list[Kernel]:
        """Read the kernels in what a compile gave, whether that is machine code or IR."""
        context = structs.replace(self._built.contents().context, with_inlined_frames=with_inlined_frames)
        with self._session.reading:
            return read_members([Member(self.device.unit.source, Bytes(output))], context).kernels

    def _error(self, compiled: Compiled) -> str:
        with compiled.log.open("rb") as log:
            log.seek(max(0, compiled.log.stat().st_size - LOG_END_BYTES))
            lines = decode(log.read()).splitlines() or ["it printed nothing"]
        line = next((line for line in lines if "error" in line), lines[-1])
        return line.replace(f"{self._built.manifest.root}/src/", "")[:200]


class SourceCompilers:
    """The compilers of one side, so that the kernels of one source share their compiles."""

    def __init__(self, session: Session, built: BuiltRevision, builder: Builder) -> None:
        self._index = IrIndex(built.contents())
        self.of_unit = cache(partial(SourceCompiler, session, built, builder))  # by its index and a target

    def of(self, kernel: Kernel) -> SourceCompiler:
        """Return the compiler of a source that holds a kernel, or raise CannotTry."""
        if not (modules := self._index.modules(kernel)):
            raise CannotTry(NO_COMMAND)
        compiler = self.of_unit(*modules[0])
        if "-fgpu-rdc" in compiler.device.unit.command:
            raise CannotTry("with -fgpu-rdc, the code of a kernel comes from all the sources together")
        return compiler


def named_like(kernels: list[Kernel], *versions: Kernel) -> Kernel | None:
    """Return the kernel that has the symbol of one of these versions."""
    by_symbol = {without_hashes(kernel.symbol): kernel for kernel in kernels}
    return next(filter(None, (by_symbol.get(without_hashes(each.symbol)) for each in versions)), None)


def paired_with(old: Kernel, olds: list[Kernel], kernels: list[Kernel]) -> Kernel | None:
    """Return the kernel that a comparison would pair with one of the old side's, whatever its name is."""
    return next((pair.new for pair in pair_kernels(olds, kernels) if pair.old is old), None)
