"""Finds the kernels of one MLIR pipeline, and their code after each pass."""

import re
from collections.abc import Hashable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from triage.containers.blob import Bytes
from triage.containers.member import Member
from triage.kernels.canonical import exports
from triage.kernels.canonical.caching import cached_method
from triage.kernels.canonical.graph import REFERENCE, Definition, Graph, GraphStage, reachable
from triage.kernels.formats.mlir import reader, targets
from triage.kernels.formats.mlir.canonical import Canonical
from triage.kernels.formats.mlir.numbering import NUMBERED
from triage.kernels.formats.mlir.outline import NAME, Operation, Outline, unquoted
from triage.kernels.formats.mlir.symbols import Symbols
from triage.kernels.naming.ordinals import iree_stem
from triage.kernels.reader import Context
from triage.model.kernel import Kernel, PassHistory, PassStep, Snapshot, Stage
from triage.passes.dumps import Dump
from triage.passes.mlir_log import ROLES, MlirLog, Piece, code_in
from triage.passes.timeline import MODULE

# @scale, or a place where Canonical has put a reference to a long attribute
SYMBOL_OR_REFERENCE = re.compile(rf"(@{NAME}|{REFERENCE})")
# fastmath<nnan>, overflow<nsw>, {fastmathFlags = #llvm.fastmath<afn>}, {tt.divisibility = 16 : i32}
FLAGS = re.compile(
    r" (?:fastmath|overflow)<[\w, ]*+>| \{fastmathFlags = #llvm\.fastmath<[\w, ]*+>\}"
    r"| \{(?:tt\.(?:divisibility|pointer_range) = \d++ : i32(?:, )?)+\}"
)


def mlir_compilations(dumps: Sequence[Dump], origin: str, context: Context) -> Iterator["MlirCompilation"]:
    """Yield the compilations that these dumps are of."""
    log = MlirLog()
    for dump in dumps:
        if log.starts_another(dump):
            yield MlirCompilation(log, origin, context)
            log = MlirLog()
        log.add(dump)
    yield MlirCompilation(log, origin, context)


class MlirCompilation:
    """One run of an MLIR compiler on one module."""

    def __init__(self, log: MlirLog, origin: str, context: Context) -> None:
        self._log = log
        self.timeline = log.timeline
        self._origin = origin
        self._context = context

    def snapshot(self) -> Snapshot:
        """Return the kernels, and the launch code of the last dump. With no kernels, each function is one."""
        log = self._log
        gaps = exports.damage(self._origin, log.damage and f"the log is not whole: {log.damage}")
        if not log.kernels:
            lasts = {name: self.timeline.versions(name)[-1][1] for name in log.functions}
            visible = [name for name, piece in lasts.items() if not piece.operation.hidden]
            return Snapshot(kernels=[*map(self._kernel, visible or lasts)], gaps=gaps)
        outside = []
        if log.last_module and not log.is_lowered and not log.damage:
            last = Member(self._origin, Bytes(code_in(log.last_module).encode()))
            outside = reader.read(last, self._context).outside
        return Snapshot(kernels=[*map(self._kernel, log.kernels)], outside=outside, gaps=gaps)

    def _kernel(self, key: str) -> Kernel:
        times = self.timeline.last_times(key, lambda piece: piece.stage)
        stages = tuple(self._code_at(key, True, time) for time in times)
        name = key.partition("#")[0]
        kernel = exports.unit(name, self._target(key), self._origin, stages[-1])
        triton = [piece for _, piece in self.timeline.versions(key) if piece.stage != "mlir"]
        variant = targets.triton_variant(triton[-1].operation) if triton else ()
        stem = kernel.stem or iree_stem(name)
        history = PassHistory(partial(self._steps, key), self.timeline.names)
        return replace(kernel, stages=stages, stem=stem, variant=variant, history=history)

    def _target(self, key: str) -> str | None:
        around = (
            piece for role in ROLES for _, piece in reversed(self.timeline.versions(f"{role} of {key}"))
        )
        found = (targets.container_target(piece.operation, piece.outline.aliases) for piece in around)
        return next(filter(None, found), None)

    def _steps(self, key: str, with_flags: bool) -> list[PassStep]:
        """Return the steps of the whole program up to the pass that makes a kernel, and then the kernel's."""
        timeline = self.timeline
        created = timeline.versions(key)[0][0]
        keys = [*reachable([key], self._mentioned), *(f"{role} of {key}" for role in ROLES)]
        own = timeline.steps(key, keys, created, partial(self._code_at, key, with_flags))
        modules = timeline.versions(MODULE)
        if not modules or modules[0][0] >= created:
            return own
        earlier = timeline.steps(
            key, [MODULE, *self._log.functions], modules[0][0], partial(self._program_at, with_flags), created
        )
        *earlier, creation = (replace(step, module=step.code) for step in earlier)
        return [*earlier, replace(creation, code=own[0].code), *own[1:]]

    @cached_method
    def _mentioned(self, key: str) -> list[str]:
        texts = {piece.operation.text for _, piece in self.timeline.versions(key)}
        names = {unquoted(name[1:]) for text in texts for name in SYMBOL_OR_REFERENCE.findall(text)}
        return sorted(
            name for name in names if self.timeline.versions(name) and name != key.partition("#")[0]
        )

    def _code_at(self, key: str, with_flags: bool, time: int) -> Stage:
        """Return a function, with all that it reaches, as it was at a time."""
        piece = self.timeline.at(key, time)
        assert piece
        return GraphStage(
            piece.stage, Graph(partial(self._define, time, with_flags)), key, NUMBERED, elided=True
        )

    @cached_method
    def _program_at(self, with_flags: bool, time: int) -> Stage:
        return GraphStage("mlir", Graph(partial(self._define, time, with_flags)), MODULE, NUMBERED)

    def _define(self, time: int, with_flags: bool, key: Hashable) -> Definition:
        """Return the definition of a piece, or of a long attribute, whose key is its graph and its number."""
        if isinstance(key, tuple):
            graph, number = key
            definition: Definition = graph[number]
            return replace(definition, references=[(graph, each) for each in definition.references])
        assert isinstance(key, str)
        piece = self.timeline.at(key, time)
        assert piece
        if key == MODULE:
            return self._program(piece, time, with_flags)
        own_name = key.rpartition(" of ")[2].partition("#")[0]
        shown = frozenset(name for name in self._mentioned(key) if self.timeline.at(name, time))
        definition = self._linked(piece, own_name, shown, with_flags)
        around = [
            f"{role} of {key}" for role in ROLES if with_flags and self.timeline.at(f"{role} of {key}", time)
        ]
        return replace(
            definition,
            text=definition.text + f"\n// in {REFERENCE}" * len(around),
            references=[*definition.references, *around],
        )

    def _program(self, module: Piece, time: int, with_flags: bool) -> Definition:
        """Return the last dump of the whole program, with each function as later dumps have shown it."""
        lines, references = [], list[Hashable]()
        for operation in [module.operation] * with_flags + module.operation.descendants():
            if operation.is_function and operation.symbol and self.timeline.at(operation.symbol, time):
                lines.append(f"{operation.name} {REFERENCE}")
                references.append(operation.symbol)
            else:
                other = self._linked(self._piece(operation, module), "", frozenset(), with_flags)
                lines.append(other.text)
                references += other.references
        return Definition("callee", "", "\n".join(lines), references)

    @cached_method
    def _piece(self, operation: Operation, module: Piece) -> Piece:
        return Piece(operation, module.outline)

    @cached_method
    def _graph(self, piece: Piece) -> Graph:
        """Return the canonical forms in a piece's dump. No symbol is known to it, so each stays a name."""
        return Graph(Canonical(piece.outline, Symbols(Outline().top), self._context, lambda _: None).define)

    @cached_method
    def _linked(self, piece: Piece, own_name: str, shown: frozenset[str], with_flags: bool) -> Definition:
        """Return a piece's canonical form, with a reference in place of each symbol that a dump has shown."""
        graph, operation = self._graph(piece), piece.operation
        definition = graph[operation]
        attributes = iter(definition.references)
        references: list[Hashable] = []
        pieces = SYMBOL_OR_REFERENCE.split(definition.text if with_flags else FLAGS.sub("", definition.text))
        for index in range(1, len(pieces), 2):
            name = unquoted(pieces[index][1:])
            if pieces[index] == REFERENCE:
                references.append((graph, next(attributes)))
            elif name == own_name:
                pieces[index] = "@<self>"
            elif name in shown:
                references.append(name)
                pieces[index] = REFERENCE
        if operation.is_function:
            return Definition("callee", f"@{own_name}", "".join(pieces), references)
        # Whether a module is printed with its dialect's name depends on what the dump has around it.
        label, text = (each.removeprefix("builtin.") for each in (operation.name, "".join(pieces)))
        return Definition("attributes", label, text, references)
