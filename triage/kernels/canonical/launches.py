"""How launch code refers to a kernel without containing it.

A kernel's ordinal cannot stand for it, since ordinals move; nor can its fingerprint, or each change to a
kernel would show in the launch code too. So a launch names the group of kernels that could be mistaken for
each other, and the kernel's rank in it. Two kernels that trade places then change the launch code.
"""

from collections import Counter
from collections.abc import Hashable, Mapping

from msgspec.structs import replace

from triage.kernels.canonical.graph import Definition, Graph, GraphStage
from triage.model.groups import by_key
from triage.model.kernel import Part, Stage

MENTION = "mention of "


def mention(label: str, identity: str = "") -> Definition:
    """Return a placeholder for a kernel or binary that is compared on its own. Only `identity` counts."""
    return Definition("callee", label, MENTION + identity)


class Ranks:
    """Tells apart the kernels of each group by sorting them by their code."""

    def __init__(self, kernels: Mapping[Hashable, tuple[Hashable, Stage]]) -> None:
        """`kernels` gives each kernel's group and code."""
        self._kernels = kernels
        self._groups = by_key(kernels, lambda key: kernels[key][0])
        self._ranks: dict[Hashable, int] = {}

    def suffix(self, key: Hashable) -> str:
        """Return "" for the first kernel of its group, "~1" for the second, and so on."""
        group = self._groups[self._kernels[key][0]]
        if len(group) > 1 and key not in self._ranks:
            self._ranks |= dict.fromkeys(group, 0)  # a kernel may name another of its group as a fallback
            orders = {member: _order(self._kernels[member][1]) for member in group}
            ranks = {order: rank for rank, order in enumerate(sorted(set(orders.values())))}
            self._ranks |= {member: ranks[order] for member, order in orders.items()}
        return f"~{self._ranks[key]}" if self._ranks.get(key) else ""


def _order(stage: Stage) -> tuple[str, int]:
    # By text where that is at hand: unlike a hash, a small edit seldom moves it past a neighbour.
    return stage.graph[stage.root].text if isinstance(stage, GraphStage) else "", stage.fingerprint()


class DumpStage(GraphStage, kw_only=True):
    """The stage of a kernel in an MLIR or HLO dump, whose launch code refers to kernels by `mention`."""

    source: Hashable = None  # equal only for the same kernel of an identical file
    emitted_as: tuple[str, ...] = ()  # the kernel's symbols in other stages, where they are not its own

    def quick_hash(self) -> Hashable:
        """Return the kernel's place in its file and the file's hash, where those are known."""
        return self.source or self.fingerprint()

    def parts(self) -> list[Part]:
        """Return the kernel's text without mentions.

        Equal labels are numbered in the order that they are met.
        """
        seen: Counter[str] = Counter()
        labelled = {}
        for key in self.graph.reach([self.root]):
            definition = self.graph[key]
            repeat = 0 if definition.text.startswith(MENTION) else seen[definition.label]
            seen[definition.label] += 1
            labelled[key] = (
                replace(definition, label=f"{definition.label}.{repeat}") if repeat else definition
            )
        parts = Graph(labelled.__getitem__).parts(self.root)
        return [part for part in parts if not part.text.startswith(MENTION)]
