"""Decides whether two kernels' quick hashes are equal, by comparing their modules' texts side by side.

This is faster than hashing each function with its metadata resolved, most of all for many small kernels.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

from triage.kernels.canonical.caching import cached_method
from triage.kernels.formats.llvm.quick_hash import NODE, QuickHashes, has_sigil_in_string

# Neighbouring functions are compared at one go until they are this long.
RUN_CHARACTERS = 16 * 1024
HASHED_DEFINITIONS = 32


class ModulePair:
    """Compares the definitions of two modules, and remembers each answer."""

    def __init__(self, ours: QuickHashes, theirs: QuickHashes) -> None:
        self._ours = ours
        self._theirs = theirs
        self._alike: dict[str, bool] = {}

    def is_same(self, name: str) -> bool:
        """Return whether a function, and all that it reaches, is the same in both modules."""
        return self._is_alike(name) and (self.same_reachable_code or self._reaches_the_same(name))

    @cached_property
    def same_reachable_code(self) -> bool:
        """Whether all that any kernel could reach is the same, so that no reference has to be followed."""
        same_settings = self._ours.shared == self._theirs.shared
        return same_settings and self._same_names and all(map(self._is_alike, self._ours.reachable))

    @cached_property
    def _same_names(self) -> bool:
        return self._ours.reachable == self._theirs.reachable

    def _reaches_the_same(self, name: str) -> bool:
        return self._same_closure(tuple(self._ours.graph[name].references)) and self._refers_alike(name)

    @cached_method
    def _same_closure(self, roots: tuple[Hashable, ...]) -> bool:
        return self._ours.shared == self._theirs.shared and all(
            self._is_alike(each) and self._refers_alike(each)
            for each in map(str, self._ours.graph.reach(roots))
        )

    def _refers_alike(self, name: str) -> bool:
        """Return whether a definition has the same references in both modules.

        Equal texts do, unless a name in them is missing, or is a kernel, on one side alone.
        """
        return self._same_names or self._ours.graph[name].references == self._theirs.graph[name].references

    def _is_alike(self, name: str) -> bool:
        """Return whether a definition is the same in both modules, leaving aside what it refers to."""
        if name not in self._alike:
            if len(run := self._runs.get(name, [])) > 1:
                names = run.copy()
                run.clear()
                if self._are_same_functions(names):
                    self._alike.update(dict.fromkeys(names, True))
                    return True
            self._alike[name] = self._theirs.module.defines(name) and (
                self._are_same_functions([name]) or self._ours.digest(name) == self._theirs.digest(name)
            )
        return self._alike[name]

    @cached_property
    def _runs(self) -> dict[str, list[str]]:
        """Return the run of neighbours that each function is in.

        A run is emptied once it has been compared.
        """
        runs: dict[str, list[str]] = {}
        run: list[str] = []
        limit = 0
        for name, (start, end) in self._ours.module.functions.items():
            if end > limit:
                run, limit = [], start + RUN_CHARACTERS
            run.append(name)
            runs[name] = run
        return runs

    def _are_same_functions(self, names: list[str]) -> bool:
        ours, theirs = self._ours.written(*names), self._theirs.written(*names)
        if ours is None or theirs is None or not self._is_same_text(ours, theirs):
            return False
        first, second = self._ours.canonical, self._theirs.canonical
        annotated = first.settings.about or second.settings.about
        return not annotated or all(first.annotations(name) == second.annotations(name) for name in names)

    def _is_same_text(self, ours: str, theirs: str) -> bool:
        same_groups = self._ours.group_table == self._theirs.group_table
        if same_groups and ours == theirs and self._ours.node_table == self._theirs.node_table:
            return True
        if has_sigil_in_string(ours):
            return False
        if not same_groups:
            if has_sigil_in_string(theirs):
                return False
            ours, theirs = self._ours.with_groups(ours), self._theirs.with_groups(theirs)
        our_pieces, their_pieces = NODE.split(ours), NODE.split(theirs)
        if our_pieces[::2] != their_pieces[::2]:
            return False
        return self._same_nodes(tuple(dict.fromkeys(zip(our_pieces[1::2], their_pieces[1::2], strict=True))))

    @cached_method
    def _same_nodes(self, pairs: tuple[tuple[str | None, str | None], ...]) -> bool:
        """Return whether each of our metadata nodes has the content of the node that stands in its place."""
        our_nodes, our_definitions = self._ours.resolve(tuple(dict.fromkeys(a for a, _ in pairs)))
        their_nodes, their_definitions = self._theirs.resolve(tuple(dict.fromkeys(b for _, b in pairs)))
        agree = all(our_nodes[a] == their_nodes[b] for a, b in pairs)
        return agree and self._ours.with_groups(our_definitions) == self._theirs.with_groups(
            their_definitions
        )


class ReachableCode:
    """The quick hash of all that any kernel of a module could reach."""

    def __init__(self, quick_hashes: QuickHashes) -> None:
        self.quick_hashes = quick_hashes

    @cached_method
    def paired_with(self, other: QuickHashes) -> ModulePair:
        """Return the comparison of this module with another."""
        return ModulePair(self.quick_hashes, other)

    @cached_property
    def _hash(self) -> int:
        names = sorted(self.quick_hashes.reachable)
        sample = map(self.quick_hashes.digest, names[:HASHED_DEFINITIONS])
        return hash((self.quick_hashes.shared, *names, *sample))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ReachableCode) and self.paired_with(other.quick_hashes).same_reachable_code


@dataclass(eq=False, slots=True)
class QuickHash:
    """The quick hash of one kernel. Two are equal if their texts are, and those of all that they reach."""

    _reachable_code: ReachableCode
    _name: str

    def __hash__(self) -> int:
        return hash(self._reachable_code.quick_hashes.digest(self._name))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, QuickHash)
            and self._name == other._name
            and self._reachable_code.paired_with(other._reachable_code.quick_hashes).is_same(self._name)
        )
