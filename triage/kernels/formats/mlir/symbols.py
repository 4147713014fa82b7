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
    """A name in a symbol table, and the operations that define or describe it."""

    name: str
    table: Operation
    operations: list[Operation] = field(default_factory=list)  # its definition, and those that describe it

    @property
    def is_function(self) -> bool:
        """Return whether it is a function with a body."""
        return any(operation.is_function for operation in self.operations)

    @property
    def is_container(self) -> bool:
        """Return whether it is a module, an executable or a variant."""
        return self.operations[0].name in CONTAINERS

    @property
    def is_data(self) -> bool:
        """Return whether it is a global variable or constant."""
        return bool(DATA.search(self.operations[0].name))

    @property
    def visible(self) -> bool:
        """Return whether code outside its module can use it."""
        return not all(operation.hidden for operation in self.operations)

    @property
    def is_writable(self) -> bool:
        """Return whether it is a global that other functions can write."""
        definition = self.operations[0]
        words = PATH_IN_TEXT.sub("", definition.header)
        return not NOT_SHARED.search(words) if definition.name in VARIABLES else bool(MUTABLE.search(words))

    @property
    def name_counts(self) -> bool:
        """Whether its name is part of its identity, as for a declaration or a global that others can set."""
        return not self.is_function and (self.visible or not self.is_data or self.is_writable)


Node = Operation | Symbol | None  # None stands for a name that nothing defines


def steps(path: str) -> list[str]:
    """Split a path such as @executable::@variant into its names."""
    return [unquoted(step) for step in STEP.findall(path)]


class Symbols:
    """The symbols of every table in one dump."""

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
        """Return the symbol of this name in one table, if it has one."""
        return self._symbols.get((table, name))

    def resolve(self, path: Sequence[str], user: Operation) -> Symbol | None:
        """Return the symbol that a path means in the operation that uses it."""
        # A module's own attributes can name what it holds, as stream.affinity.default does.
        symbol = next(filter(None, (self.get(table, path[0]) for table in (user, *user.ancestors()))), None)
        for name in path[1:]:
            symbol = symbol and self.get(symbol.operations[0], name)
        return symbol

    @cached_method
    def mentions(self, operation: Operation) -> list[Symbol | None]:
        """Return the symbols that an operation names. None stands for a name that nothing defines."""
        paths = dict.fromkeys(token for token in PATH_IN_TEXT.findall(operation.text) if token[0] == "@")
        return [self.resolve(steps(path), operation) for path in paths]

    @cached_property
    def nameless(self) -> list[Operation]:
        """Return the operations that are neither symbols nor containers, such as initializers."""
        return [each for each in self.operations if each.symbol is None and each.name not in CONTAINERS]

    @cached_property
    def initializers(self) -> dict[Symbol, list[Operation]]:
        """Return the nameless operations that may set each global."""
        found: dict[Symbol, list[Operation]] = {}
        for operation in self.nameless:
            for symbol in self.mentions(operation):
                if symbol and symbol.is_data and symbol.table is operation.parent:
                    found.setdefault(symbol, []).append(operation)
        return found

    def reach(self, roots: Iterable[Operation]) -> set[Operation]:
        """Return the operations that the roots need.

        This is much cheaper than making their canonical text.
        """
        starts: Iterable[Node] = roots
        return {node for node in reachable(starts, self._needs) if isinstance(node, Operation)}

    def _needs(self, node: Node) -> Sequence[Node]:
        if isinstance(node, Symbol):
            return [*node.operations, *self.initializers.get(node, ())]
        return self.mentions(node) if node else ()

    @cached_property
    def incomplete(self) -> set[Operation]:
        """Return the operations that reach a name which nothing defines."""
        users: defaultdict[Node, list[Node]] = defaultdict(list)
        for node in [*self.operations, *self]:
            for needed in self._needs(node):
                users[needed].append(node)
        return {node for node in reachable([None], users.__getitem__) if isinstance(node, Operation)}
