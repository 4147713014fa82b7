"""Which of a module's definitions are listed, in formats whose modules a linker joins."""

from collections.abc import Callable, Hashable, Iterable, Sequence

from triage.kernels.names import demangle, stem_of
from triage.kernels.reach import Graph
from triage.model.document import Gap
from triage.model.kernel import Kernel, Resources, Snapshot, Stage, Unreached


def unit(symbol: str, target: str | None, origin: str, stage: Stage, resources: Resources) -> Kernel:
    return Kernel(
        symbol=symbol,
        name=demangle(symbol),
        target=target,
        origin=origin,
        resources=resources,
        stages=(stage,),
        stem=stem_of(symbol),
    )


def listed(
    graph: Graph,
    make: Callable[[str], Kernel],
    kernels: Sequence[str],
    functions: Sequence[str],
    variables: Iterable[str],
    glance: Callable[[], Hashable],
) -> Snapshot:
    """`functions` and `variables` are those that the module exports.

    Without kernels each such function is a unit. What no unit reaches is outside the kernels.
    `glance` is equal for modules in which none of that can differ.
    """
    units = dict.fromkeys(kernels or functions)
    others = [key for key in [*functions, *variables] if key not in units]

    def unreached() -> list[Kernel]:
        reached = graph.reach(units)
        return [make(key) for key in others if key not in reached]

    return Snapshot(kernels=[*map(make, units)], unreached=[Unreached(glance, unreached)] if others else [])


def damage(origin: str, cause: str | None) -> list[Gap]:
    return [Gap(f"{origin}: {cause}", "kernels")] if cause else []
