"""Which of a module's definitions are listed, in formats whose modules a linker joins."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from triage.kernels.names import demangle, stem_of
from triage.kernels.reach import Graph
from triage.model.document import Gap
from triage.model.kernel import Kernel, Resources, Snapshot, Stage

Key = TypeVar("Key", str, int)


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
    make: Callable[[Key], Kernel],
    kernels: Sequence[Key],
    functions: Sequence[Key],
    variables: Iterable[Key],
) -> Snapshot:
    """`functions` and `variables` are those that the module exports.

    Without kernels each such function is a unit. What no unit reaches is outside the kernels.
    """
    units = dict.fromkeys(kernels or functions)
    others = [key for key in [*functions, *variables] if key not in units]
    reached = graph.reach(units) if others else {}
    return Snapshot(kernels=[*map(make, units)], outside=[make(key) for key in others if key not in reached])


def damage(origin: str, cause: str | None) -> list[Gap]:
    return [Gap(f"{origin}: {cause}", "kernels")] if cause else []
