"""Picks the pass logs out of the files that are being read, and gives each kernel in them its history."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from triage.containers.member import Member
from triage.containers.targets import processor_of
from triage.kernels.merging.dump_paths import XLA
from triage.kernels.reader import Context
from triage.kernels.snapshot import read_path
from triage.model.document import unreadable_gap
from triage.model.kernel import Kernel, PassHistory, PassStep, Snapshot
from triage.passes.dumps import Dump, compilations, has_banner, split_dumps

# 0012.simplification.after_algsimp.before_dce.txt
XLA_PASS = re.compile(r"\d{4,8}\..+\.after_.+\.txt$")
TRANSLATION = "translation to LLVM IR"


def read_pass_log(path: Path, context: Context | None = None) -> Snapshot:
    """Return all the kernels in a file or folder. Those that a pass log shows have a `history`."""
    return with_pass_logs(lambda context: read_path(path, context), context or Context())


def with_pass_logs(read: Callable[[Context], Snapshot], context: Context) -> Snapshot:
    """Call a reader of files, but read the pass logs among them as histories."""
    logs = _PassLogs(context)
    snapshot = read(replace(context, set_aside=logs.take))
    logs.add_to(snapshot)
    return snapshot


class _PassLogs:
    """The pass logs that have been met so far."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._mlir = Snapshot()
        self._llvm = Snapshot()
        self._hosts: list[Kernel] = []  # the functions of compilations for a CPU
        self._xla: dict[str, dict[str, Member]] = defaultdict(dict)  # by module, and the rest of the name

    def take(self, member: Member) -> bool:
        """Read a member if it belongs to a pass log, and return whether no other reader needs it."""
        if "module_" in member.origin and (xla := XLA.fullmatch(member.origin)) and xla[2]:
            return self._take_hlo(xla[1], xla[2], member)
        if " IR " not in member.head or not has_banner(member.head):
            return False
        text = member.text()
        dumps = split_dumps(text)
        if len(dumps) < 2 and not text.startswith("*** IR") and member.origin.endswith((".mlir", ".ll")):
            return False  # one dump that was saved as a file of its own
        for language, read in (("mlir", self._read_mlir), ("llvm", self._read_llvm)):
            for compilation in compilations([dump for dump in dumps if dump.language == language]):
                read(compilation, member.origin)
        if not text.endswith("\n"):
            self._llvm.gaps.append(
                unreadable_gap(member.origin, "truncated: the log ends in the middle of a line")
            )
        return True

    def _read_mlir(self, dumps: Sequence[Dump], origin: str) -> None:
        from triage.passes.mlir_kernels import mlir_compilations  # most inputs hold no log

        for compilation in mlir_compilations(dumps, origin, self._context):
            self._mlir.extend(compilation.snapshot())

    def _read_llvm(self, dumps: Sequence[Dump], origin: str) -> None:
        from triage.passes.llvm_kernels import LlvmCompilation

        compilation = LlvmCompilation(dumps, origin, self._context)
        found = compilation.snapshot()
        if compilation.is_host:
            self._hosts += found.outside
            found.outside = []
        self._llvm.extend(found)

    def _take_hlo(self, module: str, rest: str, member: Member) -> bool:
        is_pass = XLA_PASS.match(rest) is not None
        if is_pass or rest.endswith("_optimizations.txt"):
            self._xla[module][rest] = member
        return is_pass

    def add_to(self, snapshot: Snapshot) -> None:
        """Add what the logs hold to all else that was read."""
        for module, members in self._xla.items():
            if any(map(XLA_PASS.match, members)):
                from triage.passes.xla_folder import add_histories

                add_histories(snapshot, module, members, self._context)
        llvm = self._llvm
        # As in a file of IR without kernels, each function then counts as one.
        if not llvm.kernels and not self._mlir.kernels:
            llvm.kernels, llvm.outside = llvm.outside or self._hosts, []
        snapshot.kernels += _joined(self._mlir.kernels, llvm.kernels)
        snapshot.outside += self._mlir.outside + llvm.outside
        snapshot.gaps += self._mlir.gaps + llvm.gaps


def _joined(mlir: list[Kernel], llvm: list[Kernel]) -> Iterator[Kernel]:
    """Join each MLIR kernel to the LLVM kernel that it became, in the same log or else in one beside it."""
    places: list[Callable[[Kernel], Hashable]] = [
        lambda kernel: (kernel.origin, processor_of(kernel.target)),
        lambda kernel: kernel.origin,
        lambda kernel: posixpath.dirname(kernel.origin),
    ]
    for place in places:
        groups: dict[Hashable, tuple[list[Kernel], list[Kernel]]] = defaultdict(lambda: ([], []))
        for index, kernels in enumerate((mlir, llvm)):
            for kernel in kernels:
                groups[place(kernel), kernel.symbol][index].append(kernel)
        mlir, llvm = [], []
        for higher, lower in groups.values():
            if len(higher) == len(lower):
                yield from map(_join, higher, lower)
            else:
                mlir += higher
                llvm += lower
    yield from mlir + llvm


def _join(higher: Kernel, lower: Kernel) -> Kernel:
    """Return one kernel that has the MLIR stages and passes, and then those of LLVM."""
    mlir, llvm = higher.history, lower.history
    assert mlir and llvm

    def steps(with_flags: bool) -> list[PassStep]:
        first, *rest = llvm.steps(with_flags)
        caveat = "the log has no dump between the last MLIR pass, linking and the first LLVM pass"
        translation = replace(first, name=TRANSLATION, title=TRANSLATION, caveat=caveat)
        return [*mlir.steps(with_flags), translation, *rest]

    history = PassHistory(steps, [*mlir.pipeline, *llvm.pipeline])
    target = higher.target or lower.target
    return replace(higher, target=target, stages=higher.stages + lower.stages, history=history)
