"""Picks the kernels and the launch code of an MLIR file."""

import re
from collections.abc import Hashable, Iterator
from functools import cached_property

from msgspec.structs import replace

from triage.containers.member import Member
from triage.kernels.formats.mlir import targets
from triage.kernels.formats.mlir.binaries import data_of, is_binary, read_binary
from triage.kernels.formats.mlir.canonical import Canonical, Unit
from triage.kernels.formats.mlir.locations import clean_lines
from triage.kernels.formats.mlir.numbering import NUMBERED
from triage.kernels.formats.mlir.outline import (
    CONTAINERS,
    EXECUTABLES,
    FUNCTION_REFERENCE,
    NAME,
    Operation,
    Outline,
    sections,
    unquoted,
)
from triage.kernels.formats.mlir.symbols import Symbol, Symbols
from triage.kernels.launches import DumpStage, Ranks, mention
from triage.kernels.names import demangle, stem_of
from triage.kernels.ordinals import iree_stem
from triage.kernels.reach import Definition, Graph, digest
from triage.kernels.reader import Context
from triage.model.document import Gap
from triage.model.kernel import Kernel, Snapshot

# gpu.func @k() kernel {, attributes {rocdl.kernel}, llvm.func amdgpu_kernelcc @k
KERNEL_MARK = re.compile(
    r"[\s{](?:(?:gpu|nvvm|rocdl)\.)?kernel(?![\w.(]| = false)"
    r"|[\s<](?:amdgpu|ptx)_kernelcc|spirv\.entry_point_abi"
)
# dense_resource<weights>
RESOURCE_USE = re.compile(rf"dense_resource<({NAME})>")
EXPORTS = {f"{dialect}.executable.export" for dialect in ("flow", "stream", "hal")}
REST = "<module>"


def read_text(member: Member, context: Context) -> Snapshot:
    text = member.text()
    whole = digest(text)
    snapshot = Snapshot()
    for number, (title, outline) in enumerate(sections(text)):
        piece = _Module(outline, (whole, number), member, context).snapshot()
        for kernel in piece.kernels + piece.outside:
            kernel.variant += (("dump", title),) if title else ()
        snapshot.extend(piece)
    return snapshot


class _Module:
    def __init__(self, outline: Outline, source: Hashable, member: Member, context: Context) -> None:
        self._outline = outline
        self._source = source
        self._member = member
        self._context = context
        self._symbols = Symbols(outline.top)
        self._graph = Graph(Canonical(outline, self._symbols, context, self._elsewhere).define)
        self._result = Snapshot()
        self._launchable: dict[Symbol | str, Kernel] = {}  # a kernel in a binary is known by name alone
        self._binaries: set[Operation] = set()
        self._roots: list[Operation] = []
        self._phase: str | None = None  # IREE's, as its executables show it

    def snapshot(self) -> Snapshot:
        for symbol in self._symbols:
            if symbol.operations[0].name in EXPORTS:
                self._add_export(symbol)
            elif is_binary(symbol.operations[0]):
                self._add_binary(symbol)
            elif _is_entry_point(symbol) and (kernel := self._function(symbol)):
                self._launchable[symbol] = kernel
                self._result.kernels.append(kernel)
        self._add_functions()
        self._add_rest()
        self._result.gaps += self._gaps()
        return self._result

    def _kernel(self, unit: Unit, stage: str, target: str | None) -> Kernel | None:
        """None if a cut took some of what it needs."""
        if self._outline.cut:
            reached = self._symbols.reach(unit.operations)
            if any(None in self._symbols.mentions(operation) for operation in reached):
                return None
        self._roots += unit.operations
        return Kernel(
            symbol=unit.symbol,
            name=demangle(unit.symbol),
            target=target,
            origin=self._member.origin,
            stages=(DumpStage(stage, self._graph, unit, NUMBERED, (self._source, len(self._roots))),),
            stem=stem_of(unit.symbol),
        )

    def _target(self, operation: Operation) -> str | None:
        named = (targets.container_target(each, self._outline.aliases) for each in operation.ancestors())
        return next(filter(None, named), None) or self._device_target

    @cached_property
    def _device_target(self) -> str | None:
        shells = (
            each.shell for each in self._symbols.operations if each.name in ("util.global", *CONTAINERS)
        )
        return targets.hal_target([*self._outline.aliases.values(), *shells])

    def _add_export(self, symbol: Symbol) -> None:
        export = symbol.operations[0]
        reference = FUNCTION_REFERENCE.search(export.shell)
        name = unquoted(reference[1]) if reference else symbol.name
        modules = [child for child in symbol.table.children if child.name in CONTAINERS]
        modules += [child for module in modules for child in module.children if child.name in CONTAINERS]
        functions = [found for module in modules if (found := self._symbols.get(module, name))]
        if self._outline.cut and not functions:
            return
        code = [operation for function in functions for operation in function.operations]
        # Such as a variant's condition, or its block of constants.
        shared = [each for table in (symbol.table, *modules) for each in table.children if _is_shared(each)]
        around = [each for each in export.ancestors() if each.name in EXECUTABLES or each is symbol.table]
        headers = [
            *filter(_has_attributes, reversed(around)),
            *symbol.operations,
            *filter(_has_attributes, modules),
        ]
        unit = Unit(symbol.name, [*headers, *shared, *code], [symbol, *functions])
        self._phase = targets.export_stage(export, code)
        if kernel := self._kernel(unit, self._phase, self._target(export)):
            kernel.stem = iree_stem(symbol.name)
            self._launchable[symbol] = kernel
            self._result.kernels.append(kernel)

    def _add_binary(self, symbol: Symbol) -> None:
        binary = symbol.operations[0]
        # The vm phase joins the names of an executable and its binary in this way.
        name = f"{symbol.table.symbol}_{symbol.name}" if symbol.table.name in EXECUTABLES else symbol.name
        self._binaries.add(binary)
        self._phase = {"hal.executable.binary": "hal", "vm.rodata": "vm"}.get(binary.name)
        self._roots.append(binary)
        if inner := read_binary(binary, self._member, name, self._context):
            kernels = [
                replace(kernel, stem=kernel.stem or iree_stem(kernel.symbol)) for kernel in inner.kernels
            ]
            self._launchable |= {kernel.symbol: kernel for kernel in kernels}
            self._result.extend(replace(inner, kernels=kernels))
        elif kernel := self._kernel(Unit(name, [data_of(binary, self._context)]), "binary", None):
            self._result.kernels.append(replace(kernel, stem=iree_stem(name)))

    def _function(self, symbol: Symbol) -> Kernel | None:
        function = next(operation for operation in symbol.operations if operation.is_function)
        modules = filter(_has_attributes, reversed(function.ancestors()))
        unit = Unit(symbol.name, [*modules, *symbol.operations], [symbol])
        kernel = self._kernel(unit, self._phase or targets.function_stage(function), self._target(function))
        if kernel and function.name == "tt.func":
            kernel.variant = targets.triton_variant(function)
        return kernel

    def _add_functions(self) -> None:
        """Beside kernels, visible functions launch them or are exported. Alone, they are the units."""
        functions = [each for each in self._symbols if each.is_function and each not in self._launchable]
        functions = [each for each in functions if not _in_executable(each.operations[0])]
        visible = [function for function in functions if function.visible]
        if (
            not self._launchable
            and not self._binaries
            and not any(map(_in_executable, self._symbols.operations))
        ):
            self._result.kernels += filter(None, map(self._function, visible or functions))
            return
        reached = self._symbols.reach(self._roots) if visible else set()
        for symbol in visible:
            if symbol.operations[0] not in reached and (launch := self._function(symbol)):
                self._result.outside.append(replace(launch, target=None, stem=iree_stem(launch.symbol)))

    def _add_rest(self) -> None:
        """What is visible or not understood, and belongs to no unit, is still compared."""
        visible = [each for each in self._symbols if each.visible and not each.is_container]
        rest = [operation for symbol in sorted(visible, key=_name) for operation in symbol.operations]
        roots = set(self._roots)
        rest = [operation for operation in rest + self._symbols.nameless if operation not in roots]
        if rest and not self._outline.cut:
            reached = self._symbols.reach(roots)
            rest = [operation for operation in rest if operation not in reached]
            if rest and (unit := self._kernel(Unit(REST, rest), "mlir", None)):
                self._result.outside.append(unit)

    def _elsewhere(self, key: Symbol | str) -> Definition | None:
        if kernel := self._launchable.get(key):
            name = (kernel.stem or kernel.symbol) + self._ranks.suffix(key)
            return mention(f"@{name}", name)
        if isinstance(key, Symbol) and key.operations[0] in self._binaries:
            return mention("@<binary>")
        return None

    @cached_property
    def _ranks(self) -> Ranks:
        groups: dict[Hashable, Kernel] = dict(self._launchable.items())
        return Ranks(
            {key: ((each.stem or each.symbol, each.target), each.stages[-1]) for key, each in groups.items()}
        )

    def _gaps(self) -> Iterator[Gap]:
        origin = self._member.origin
        if self._outline.cut:
            yield Gap(f"{origin}: truncated: the MLIR ends in the middle of an operation", "kernels")
            return
        texts = [*(operation.text for operation in self._symbols.operations), *self._outline.aliases.values()]
        used = {unquoted(name) for text in texts for name in RESOURCE_USE.findall(text)}
        if missing := sorted(used - self._outline.resources.keys()):
            yield Gap(f"{origin}: the dump leaves out the values of dense_resource<{missing[0]}>", "detail")


def _name(symbol: Symbol) -> str:
    return symbol.name


def _is_shared(operation: Operation) -> bool:
    return operation.symbol is None and operation.name not in CONTAINERS


def _has_attributes(module: Operation) -> bool:
    return any(mark in line for line, _ in clean_lines(module.text) for mark in "{[<#")


def _in_executable(operation: Operation) -> bool:
    return any(ancestor.name in EXECUTABLES for ancestor in operation.ancestors())


def _is_entry_point(symbol: Symbol) -> bool:
    function = next((operation for operation in symbol.operations if operation.is_function), None)
    if function is None or _in_executable(function):
        return False
    return symbol.visible if function.name == "tt.func" else bool(KERNEL_MARK.search(function.shell))
