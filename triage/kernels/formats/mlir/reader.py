"""Reads the kernels and the launch code of an MLIR file."""

import re
from collections import Counter
from collections.abc import Hashable
from functools import cache, cached_property, partial
from operator import attrgetter

from msgspec.structs import replace

from triage.containers.member import Member
from triage.kernels.canonical import exports
from triage.kernels.canonical.graph import Definition, Graph, digest
from triage.kernels.canonical.launches import DumpStage, Ranks, mention
from triage.kernels.formats.mlir import targets
from triage.kernels.formats.mlir.binaries import data_of, is_binary, options_of, read_binary
from triage.kernels.formats.mlir.canonical import ELIDED, Canonical, Launched, Unit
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
from triage.kernels.naming.ordinals import iree_stem
from triage.kernels.reader import Context
from triage.model.document import unreadable_gap
from triage.model.groups import by_key
from triage.model.kernel import Kernel, Snapshot

# gpu.func @k() kernel {, attributes {rocdl.kernel}, llvm.func amdgpu_kernelcc @k
KERNEL_MARK = re.compile(
    r"[\s{](?:(?:gpu|nvvm|rocdl)\.)?kernel(?![\w.(]| = false)"
    r"|[\s<](?:amdgpu|ptx)_kernelcc|spirv\.entry_point_abi"
)
# dense_resource<weights>
RESOURCE_USE = re.compile(rf"dense_resource< ?({NAME}) ?>")
EXPORTS = {f"{dialect}.executable.export" for dialect in ("flow", "stream", "hal")}
REST = "<module>"


def read(member: Member, context: Context) -> Snapshot:
    """Return the kernels and the launch code of every dump in the file."""
    text = member.text()
    whole = digest(text)
    snapshot = Snapshot()
    for number, (title, outline) in enumerate(sections(text)):
        piece = _ModuleReader(outline, (whole, number), member, context).snapshot()
        for kernel in piece.kernels + piece.outside:
            kernel.variant += (("dump", title),) if title else ()
            kernel.dumps = () if title else ((kernel.stages[0].name, member.text),)
        snapshot.extend(piece)
    return snapshot


class _ModuleReader:
    def __init__(self, outline: Outline, source: Hashable, member: Member, context: Context) -> None:
        self._outline = outline
        self._source = source
        self._member = member
        self._context = context
        self._symbols = Symbols(outline.top)
        self._graph = Graph(Canonical(outline, self._symbols, context, self._elsewhere).define)
        self._result = Snapshot()
        self._launchable: dict[Launched, Kernel] = {}
        self._binaries: dict[Symbol, list[Launched]] = {}  # and the kernels in each
        self._roots: list[Operation] = []
        self._phase: str | None = None  # IREE's, as its executables show it
        # Asked for each kernel, of a container that can hold thousands.
        self._has_attributes = cache(_has_attributes)
        self._named_target = cache(partial(targets.container_target, aliases=outline.aliases))
        self._shared = cache(_shared)
        self._inner = cache(self._inner_symbols)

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
        if not self._outline.cut:
            self._add_rest()
        else:
            cause = "truncated: the MLIR ends in the middle of an operation"
            self._result.gaps.append(unreadable_gap(self._member.origin, cause))
        return self._result

    def _kernel(self, unit: Unit, stage: str, target: str | None) -> Kernel | None:
        """Return the kernel for a unit, or None if the file was cut and some of what it needs is missing."""
        if self._outline.cut and not self._symbols.incomplete.isdisjoint(unit.operations):
            return None
        self._roots += unit.operations
        source = self._source, len(self._roots)
        code = DumpStage(stage, self._graph, unit, NUMBERED, source=source, elided=self._elided)
        return exports.unit(unit.symbol, target, self._member.origin, code)

    @cached_property
    def _elided(self) -> bool:
        """Return whether any constant of the module lacks its values."""
        texts = [*(operation.text for operation in self._symbols.operations), *self._outline.aliases.values()]
        used = {unquoted(name) for text in texts for name in RESOURCE_USE.findall(text)}
        suspects = (text for text in texts if "0xDEADBEEF" in text or "..." in text)
        return not used <= self._outline.resources.keys() or any(map(ELIDED.search, suspects))

    def _target(self, operation: Operation) -> str | None:
        return next(filter(None, map(self._named_target, operation.ancestors())), None) or self._device_target

    @cached_property
    def _device_target(self) -> str | None:
        shells = (
            each.header for each in self._symbols.operations if each.name in ("util.global", *CONTAINERS)
        )
        return targets.hal_target([*self._outline.aliases.values(), *shells])

    def _inner_symbols(self, table: Operation) -> dict[str, list[Symbol]]:
        """Return what the modules of an executable define, by name."""
        modules = [child for child in table.children if child.name in CONTAINERS]
        modules += [child for module in modules for child in module.children if child.name in CONTAINERS]
        names = ((module, child.symbol) for module in modules for child in module.children)
        found = (self._symbols.get(module, name) for module, name in dict.fromkeys(names) if name)
        return by_key(filter(None, found), lambda symbol: symbol.name)

    def _add_export(self, symbol: Symbol) -> None:
        export = symbol.operations[0]
        reference = FUNCTION_REFERENCE.search(export.header)
        name = unquoted(reference[1]) if reference else symbol.name
        functions = self._inner(symbol.table).get(name, [])
        if self._outline.cut and not functions:
            return
        code = [operation for function in functions for operation in function.operations]
        outer = export.ancestors()
        modules = dict.fromkeys(
            each for operation in code for each in reversed(operation.ancestors()) if each not in outer
        )
        shared = [each for table in (symbol.table, *modules) for each in self._shared(table)]
        around = [each for each in outer if each.name in EXECUTABLES or each is symbol.table]
        headers = [
            *filter(self._has_attributes, reversed(around)),
            *symbol.operations,
            *filter(self._has_attributes, modules),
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
        self._binaries[symbol] = []
        self._phase = {"hal.executable.binary": "hal", "vm.rodata": "vm"}.get(binary.name)
        self._roots.append(binary)
        if inner := read_binary(binary, self._member, name, self._context):
            kernels = [
                replace(kernel, stem=kernel.stem or iree_stem(kernel.symbol)) for kernel in inner.kernels
            ]
            for each in kernels:
                self._launchable[each.symbol] = self._launchable[symbol, each.symbol] = each
                self._binaries[symbol].append((symbol, each.symbol))
            self._result.extend(replace(inner, kernels=kernels))
        elif kernel := self._kernel(Unit(name, [data_of(binary, self._context)]), "binary", None):
            kernel.stem = iree_stem(name)
            self._launchable[symbol] = kernel
            self._binaries[symbol].append(symbol)
            self._result.kernels.append(kernel)

    def _function(self, symbol: Symbol) -> Kernel | None:
        function = next(operation for operation in symbol.operations if operation.is_function)
        modules = filter(self._has_attributes, reversed(function.ancestors()))
        unit = Unit(symbol.name, [*modules, *symbol.operations], [symbol])
        kernel = self._kernel(unit, self._phase or targets.function_stage(function), self._target(function))
        if kernel and function.name == "tt.func":
            kernel.variant = targets.triton_variant(function)
        return kernel

    def _add_functions(self) -> None:
        """Add the visible functions that no kernel reaches as launch code.

        In a module without kernels, they count as kernels.
        """
        functions = [each for each in self._symbols if each.is_function and each not in self._launchable]
        functions = [each for each in functions if not _in_executable(each.operations[0])]
        visible = [function for function in functions if function.visible]
        if not (self._launchable or self._binaries or any(map(_in_executable, self._symbols.operations))):
            self._result.kernels += filter(None, map(self._function, visible or functions))
            return
        reached = self._symbols.reach(self._roots) if visible else set()
        for symbol in visible:
            if symbol.operations[0] not in reached and (launch := self._function(symbol)):
                self._result.outside.append(replace(launch, target=None, stem=iree_stem(launch.symbol)))

    def _add_rest(self) -> None:
        """Add one unit for whatever is visible or not understood and is in no other, so that it counts."""
        visible = [each for each in self._symbols if each.visible and not each.is_container]
        rest = [
            operation for symbol in sorted(visible, key=attrgetter("name")) for operation in symbol.operations
        ]
        roots = set(self._roots)
        rest = [operation for operation in rest + self._symbols.nameless if operation not in roots]
        reached = self._symbols.reach(roots) if rest else set()
        rest = [operation for operation in rest if operation not in reached]
        containers = (each for each in self._symbols.operations if each.name in CONTAINERS)
        rest += [each for each in containers if each not in roots and self._has_attributes(each)]
        binaries = (symbol.operations[0] for symbol in sorted(self._binaries, key=attrgetter("name")))
        rest += [options_of(binary) for binary in binaries if binary.name == "gpu.binary"]
        if rest and (unit := self._kernel(Unit(REST, rest), "mlir", None)):
            self._result.outside.append(unit)

    def _elsewhere(self, key: Launched) -> Definition | None:
        """Return a mention of a kernel or binary that is compared on its own, or None for anything else."""
        if isinstance(key, Symbol) and key in self._binaries:
            # Among several, a binary is known by a kernel that it holds.
            held = map(self._launch_name, self._binaries[key] if len(self._binaries) > 1 else ())
            name = min(held, default="")
            return mention(f"@<binary {name}>" if name else "@<binary>", name)
        if key in self._launchable:
            name = self._launch_name(key)
            return mention(f"@{name}", name)
        return None

    def _launch_name(self, key: Launched) -> str:
        kernel = self._launchable[key]
        stem = kernel.stem or kernel.symbol
        return stem + self._ranks.suffix(key) + (f"/{kernel.target}" if self._target_counts[stem] > 1 else "")

    @cached_property
    def _target_counts(self) -> Counter[str]:
        pairs = {(kernel.stem or kernel.symbol, kernel.target) for kernel in self._launchable.values()}
        return Counter(stem for stem, _ in pairs)

    @cached_property
    def _ranks(self) -> Ranks:
        groups: dict[Hashable, Kernel] = dict(self._launchable.items())
        return Ranks(
            {key: ((each.stem or each.symbol, each.target), each.stages[-1]) for key, each in groups.items()}
        )


def _shared(table: Operation) -> list[Operation]:
    """Return the nameless operations, such as a variant's condition, that all a table's kernels share."""
    return [each for each in table.children if each.symbol is None and each.name not in CONTAINERS]


def _has_attributes(module: Operation) -> bool:
    if module.name == "spirv.module":  # its addressing and memory models are bare words
        return True
    return any(mark in line for line, _ in clean_lines(module.text) for mark in "{[<#")


def _in_executable(operation: Operation) -> bool:
    return any(ancestor.name in EXECUTABLES for ancestor in operation.ancestors())


def _is_entry_point(symbol: Symbol) -> bool:
    function = next((operation for operation in symbol.operations if operation.is_function), None)
    if function is None or _in_executable(function):
        return False
    return symbol.visible if function.name == "tt.func" else bool(KERNEL_MARK.search(function.header))
