"""Finds the part of a compiler that brought an effect about, by crossing it with the other side's."""

from triage.jobs.why.case import Case
from triage.jobs.why.session import CannotTry
from triage.model.explanation import CompilerPart, Crossing, SideName
from triage_bisect.api.builds import Variation

PARTS: tuple[CompilerPart, ...] = ("front end", "optimiser", "back end")


def cross_compilers(case: Case) -> None:
    """Take the IR from one compiler after its optimiser or its front end, and let the other finish.

    LLVM reads the bitcode of older versions and seldom that of newer ones, so both orders are tried.
    """
    if case.old.target != case.new.target:
        raise CannotTry("the IR for one target cannot be compiled for another")
    orders: tuple[tuple[SideName, SideName], ...] = (("old", "new"), ("new", "old"))
    for first, second in orders:
        # The new compiler's parts are taken in, or taken out, from the back. The one that tips it is blamed.
        for cut in (2, 1):
            crossing = _cross(case, first, second, cut)
            case.answer.crossings.append(crossing)
            if crossing.has_effect is None:
                break
            if crossing.has_effect == (second == "new"):
                case.answer.compiler_part = PARTS[cut]
                return
        else:
            case.answer.compiler_part = PARTS[0]
            return
    raise CannotTry("neither compiler can compile the IR of the other")


def _cross(case: Case, first: SideName, second: SideName, cut: int) -> Crossing:
    """Run the parts before `cut` of the first side's compiler, and the rest of the second side's."""
    compilers = dict(zip(("old", "new"), case.compilers, strict=True))
    has_optimised = PARTS[cut] == "back end"
    ir = compilers[first].output(Variation(emit="bitcode", skip_optimiser=not has_optimised), "to IR")
    verdict = case.try_compile(compilers[second], Variation(ir=ir, skip_optimiser=has_optimised))
    return Crossing(
        front_end=first,
        optimiser=first if has_optimised else second,
        back_end=second,
        has_effect=verdict.has_effect if verdict else None,
        resources=verdict.kernel.resources if verdict else None,
    )
