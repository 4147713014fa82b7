"""Which of a module's definitions are listed, in formats whose modules a linker joins."""

from collections.abc import Callable, Hashable, Iterable, Sequence

from triage.kernels.canonical.graph import Graph
from triage.kernels.naming.mangling import name_and_stem
from triage.model.document import Gap, unreadable_gap
from triage.model.kernel import Kernel, Resources, Snapshot, Stage, Unreached

UNKNOWN = Resources()


def unit(
    symbol: str, target: str | None, origin: str, stage: Stage, resources: Resources = UNKNOWN
) -> Kernel:
    name, stem = name_and_stem(symbol)
    return Kernel(symbol, name, target, origin, resources, (stage,), stem)


def listed(
    graph: Graph,
    make: Callable[[str], Kernel],
    kernels: Sequence[str],
    functions: Sequence[str],
    variables: Iterable[str],
    quick_hash: Callable[[], Hashable],
) -> Snapshot:
    """`functions` and `variables` are those that the module exports.

    Without kernels each such function is a unit. What no unit reaches is outside the kernels.
    `quick_hash` is equal for modules in which none of that can differ.
    """
    units = dict.fromkeys(kernels or functions)
    others = [key for key in [*functions, *variables] if key not in units]

    def unreached() -> list[Kernel]:
        reached = graph.reach(units)
        return [make(key) for key in others if key not in reached]

    return Snapshot(
        kernels=[*map(make, units)], unreached=[Unreached(quick_hash, unreached)] if others else []
    )


def damage(origin: str, cause: str | None) -> list[Gap]:
    return [unreadable_gap(origin, cause)] if cause else []


def combined(snapshots: Iterable[Snapshot]) -> Snapshot:
    """Return all that these snapshots hold, for a file of several modules."""
    whole = Snapshot()
    for snapshot in snapshots:
        whole.extend(snapshot)
    return whole
