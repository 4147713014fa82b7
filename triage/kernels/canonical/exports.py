"""Lists the units of a module.

A unit is what gets a row of its own in a comparison: a kernel, or an exported function or variable that no
kernel reaches.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence

from triage.kernels.canonical.graph import Graph
from triage.kernels.naming.mangling import name_and_stem
from triage.model.document import Gap, unreadable_gap
from triage.model.kernel import Kernel, Resources, Snapshot, Stage, Unreached

UNKNOWN = Resources()


def unit(
    symbol: str, target: str | None, origin: str, stage: Stage, resources: Resources = UNKNOWN
) -> Kernel:
    """Return a unit with one stage, and with its name demangled."""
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
    """Return a module's kernels, with a way to find the exported code and data that they do not reach.

    In a module without kernels, each exported function counts as one. `quick_hash` must be equal only for
    modules whose unreached code cannot differ.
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
    """Return the gap for a damaged file, or no gap if there is no cause."""
    return [unreadable_gap(origin, cause)] if cause else []


def combined(snapshots: Iterable[Snapshot]) -> Snapshot:
    """Return all that these snapshots hold, for a file of several modules."""
    whole = Snapshot()
    for snapshot in snapshots:
        whole.extend(snapshot)
    return whole
