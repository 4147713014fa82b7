"""MLIR's symbol tables: what an @name means where it is written."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from triage.kernels.canonical.brackets import STRING
from triage.kernels.canonical.caching import cached_method
from triage.kernels.canonical.graph import reachable
from triage.kernels.formats.mlir.outline import CONTAINERS, NAME, Operation, unquoted

# @main, @executable::@variant::@export
PATH = rf"@{NAME}(?:(?>::@{NAME}))*+"
PATH_IN_TEXT = re.compile(rf"{STRING}|//.*|{PATH}")
STEP = re.compile(rf"@({NAME})")
# util.global, vm.global.ref, vm.rodata, llvm.mlir.global, spirv.GlobalVariable
DATA = re.compile(r"\.(?:global|rodata|GlobalVariable)\b")
# util.global private mutable @state, is_mutable
MUTABLE = re.compile(r"\b(?:is_)?mutable\b")
# These can be written unless they say otherwise.
VARIABLES = ("memref.global", "llvm.mlir.global")
# constant, or in a workgroup's own memory: addr_space = 3, memref<8xf32, 3>, address_space<workgroup>
NOT_SHARED = re.compile(r"[\s{]constant\b|addr_space = 3\b|, 3>|<workgroup>")


@dataclass(eq=False)
class Symbol:
    name: str
    table: Operation
    operations: list[Operation] = field(default_factory=list)  # its definition, and those that describe it

    @property
    def is_function(self) -> bool:
        return any(operation.is_function for operation in self.operations)

    @property
    def is_container(self) -> bool:
        return self.operations[0].name in CONTAINERS

    @property
    def is_data(self) -> bool:
        return bool(DATA.search(self.operations[0].name))

    @property
    def visible(self) -> bool:
        return not all(operation.hidden for operation in self.operations)

    @property
    def is_writable(self) -> bool:
        definition = self.operations[0]
        words = PATH_IN_TEXT.sub("", definition.shell)
        return not NOT_SHARED.search(words) if definition.name in VARIABLES else bool(MUTABLE.search(words))

    @property
    def name_counts(self) -> bool:
        """A declaration, or a global that the host or another function can set, is known by its name."""
        return not self.is_function and (self.visible or not self.is_data or self.is_writable)


Node = Operation | Symbol | None  # None stands for a name that nothing defines


def steps(path: str) -> list[str]:
    return [unquoted(step) for step in STEP.findall(path)]


class Symbols:
    def __init__(self, top: Operation) -> None:
        self.operations = top.descendants()
        self._symbols: dict[tuple[Operation, str], Symbol] = {}
        for operation in self.operations:
            if operation.parent and (name := operation.symbol) is not None:
                symbol = self._symbols.setdefault((operation.parent, name), Symbol(name, operation.parent))
                symbol.operations.append(operation)

    def __iter__(self) -> Iterator[Symbol]:
        return iter(self._symbols.values())

    def get(self, table: Operation, name: str) -> Symbol | None:
        return self._symbols.get((table, name))

    def resolve(self, path: Sequence[str], user: Operation) -> Symbol | None:
        # A module's own attributes can name what it holds, as stream.affinity.default does.
        symbol = next(filter(None, (self.get(table, path[0]) for table in (user, *user.ancestors()))), None)
        for name in path[1:]:
            symbol = symbol and self.get(symbol.operations[0], name)
        return symbol

    @cached_method
    def mentions(self, operation: Operation) -> list[Symbol | None]:
        """None stands for a name that nothing defines."""
        paths = dict.fromkeys(token for token in PATH_IN_TEXT.findall(operation.text) if token[0] == "@")
        return [self.resolve(steps(path), operation) for path in paths]

    @cached_property
    def nameless(self) -> list[Operation]:
        return [each for each in self.operations if each.symbol is None and each.name not in CONTAINERS]

    @cached_property
    def initializers(self) -> dict[Symbol, list[Operation]]:
        """The nameless operations that may set each global."""
        found: dict[Symbol, list[Operation]] = {}
        for operation in self.nameless:
            for symbol in self.mentions(operation):
                if symbol and symbol.is_data and symbol.table is operation.parent:
                    found.setdefault(symbol, []).append(operation)
        return found

    def reach(self, roots: Iterable[Operation]) -> set[Operation]:
        """Much cheaper than the canonical text, for telling what belongs to no unit."""
        starts: Iterable[Node] = roots
        return {node for node in reachable(starts, self._needs) if isinstance(node, Operation)}

    def _needs(self, node: Node) -> Sequence[Node]:
        if isinstance(node, Symbol):
            return [*node.operations, *self.initializers.get(node, ())]
        return self.mentions(node) if node else ()

    @cached_property
    def incomplete(self) -> set[Operation]:
        """The operations that reach a name which nothing defines."""
        users: defaultdict[Node, list[Node]] = defaultdict(list)
        for node in [*self.operations, *self]:
            for needed in self._needs(node):
                users[needed].append(node)
        return {node for node in reachable([None], users.__getitem__) if isinstance(node, Operation)}
