"""Compares the glances of two modules. Texts side by side mostly tell sooner than their digests do."""

from collections.abc import Hashable
from functools import cached_property

from triage.kernels.formats.llvm.quick_hash import NODE, QuickHashes, has_sigil_in_string
from triage.kernels.formats.llvm.syntax import without_debug_lines

# Neighbouring functions are compared at one go until they are this long.
RUN_CHARACTERS = 16 * 1024
# No module's text holds a CR.
BETWEEN_FUNCTIONS = "\n\r"
HASHED_DEFINITIONS = 32


class ModulePair:
    def __init__(self, ours: QuickHashes, theirs: QuickHashes) -> None:
        self._ours = ours
        self._theirs = theirs
        self._alike: dict[str, bool] = {}
        self._numbers_agree: dict[tuple[tuple[str | None, str | None], ...], bool] = {}
        self._closures: dict[tuple[Hashable, ...], bool] = {}

    def is_same(self, name: str) -> bool:
        """What a definition reaches is sought only if something in its surroundings differs."""
        return self._is_alike(name) and (self.same_reachable_code or self._reaches_the_same(name))

    @cached_property
    def same_reachable_code(self) -> bool:
        same_settings = self._ours.shared == self._theirs.shared
        return same_settings and self._same_names and all(map(self._is_alike, self._ours.reachable))

    @cached_property
    def _same_names(self) -> bool:
        return self._ours.reachable == self._theirs.reachable

    def _reaches_the_same(self, name: str) -> bool:
        ours = self._ours
        references = tuple(ours.graph[name].references)
        if references not in self._closures:
            self._closures[references] = ours.shared == self._theirs.shared and all(
                self._is_alike(each) and self._refers_alike(each)
                for each in map(str, ours.graph.reach(references))
            )
        return self._closures[references] and self._refers_alike(name)

    def _refers_alike(self, name: str) -> bool:
        """Equal texts do, unless a name in them is missing, or is a kernel, on one side alone."""
        return self._same_names or self._ours.graph[name].references == self._theirs.graph[name].references

    def _is_alike(self, name: str) -> bool:
        """Whether the digests are equal."""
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
        """For each function, its neighbours and itself, until they have been tried together."""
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
        ours, theirs = _written(self._ours, names), _written(self._theirs, names)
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
        pairs = tuple(dict.fromkeys(zip(our_pieces[1::2], their_pieces[1::2], strict=True)))
        if pairs not in self._numbers_agree:
            our_nodes, our_definitions = self._ours.resolve(tuple(dict.fromkeys(a for a, _ in pairs)))
            their_nodes, their_definitions = self._theirs.resolve(tuple(dict.fromkeys(b for _, b in pairs)))
            agree = all(our_nodes[a] == their_nodes[b] for a, b in pairs)
            self._numbers_agree[pairs] = agree and (
                self._ours.with_groups(our_definitions) == self._theirs.with_groups(their_definitions)
            )
        return self._numbers_agree[pairs]


def _written(quick_hashes: QuickHashes, names: list[str]) -> str | None:
    """None unless all are functions."""
    module = quick_hashes.module
    spans = [span for span in map(module.functions.get, names) if span]
    if len(spans) < len(names):
        return None
    text = BETWEEN_FUNCTIONS.join([module.text[start:end] for start, end in spans])
    return without_debug_lines(text) if quick_hashes.canonical.metadata.has_debug_info else text


class ReachableCode:
    """The glance of all that any kernel of a module could reach."""

    def __init__(self, quick_hashes: QuickHashes) -> None:
        self.quick_hashes = quick_hashes
        self._pairs: dict[QuickHashes, ModulePair] = {}

    def paired_with(self, other: "ReachableCode") -> ModulePair:
        if other.quick_hashes not in self._pairs:
            self._pairs[other.quick_hashes] = ModulePair(self.quick_hashes, other.quick_hashes)
        return self._pairs[other.quick_hashes]

    @cached_property
    def _hash(self) -> int:
        names = sorted(self.quick_hashes.reachable)
        sample = map(self.quick_hashes.digest, names[:HASHED_DEFINITIONS])
        return hash((self.quick_hashes.shared, *names, *sample))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ReachableCode) and self.paired_with(other).same_reachable_code


class QuickHash:
    """Equal for equal text that reaches equal text."""

    __slots__ = ("_name", "_reachable_code")

    def __init__(self, reachable_code: ReachableCode, name: str) -> None:
        self._reachable_code = reachable_code
        self._name = name

    def __hash__(self) -> int:
        return hash(self._reachable_code.quick_hashes.digest(self._name))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, QuickHash)
            and self._name == other._name
            and self._reachable_code.paired_with(other._reachable_code).is_same(self._name)
        )
