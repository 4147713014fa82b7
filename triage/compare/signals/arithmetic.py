"""The rules about how a kernel computes: in which precision, on which units, and through calls."""

from collections.abc import Iterator

from triage.compare.signals.evidence import Loss, rose
from triage.isa.program import Program


def f64(first: Program, second: Program) -> Iterator[Loss]:
    """Find double precision in a kernel that had none, or none that came from single precision."""
    before, after = (program.select(lambda each: each.operation.is_f64) for program in (first, second))
    old_widens, new_widens = (
        any("f64" in (opcode := each.opcode.lower()) and "f32" in opcode for each in side)
        for side in (before, after)
    )
    if len(after) > len(before) and (not before or (new_widens and not old_widens)):
        yield Loss(
            "f64",
            "f64 instructions",
            len(before),
            len(after),
            90,
            "The kernel computes in double precision, which most GPUs run many times slower. A literal such "
            "as 0.5 in place of 0.5f is enough to cause that.",
            "The kernel does less in double precision, which most GPUs run many times slower.",
            after,
        )


def matrix(first: Program, second: Program) -> Iterator[Loss]:
    """Find work that left the matrix units. Fewer matrix instructions alone may be a smaller tile."""
    before, after = first.of_kind("matrix"), second.of_kind("matrix")
    old_work, new_work = (sum(each.operation.size for each in side) for side in (before, after))
    old_multiplies, new_multiplies = (
        program.select(lambda each: each.operation.multiplies) for program in (first, second)
    )
    moved_to_vector_units = (
        rose(new_work, old_work, by=0.25) and len(new_multiplies) > 2 * len(old_multiplies) + 8
    )
    if before and (not after or moved_to_vector_units):
        yield Loss(
            "matrix",
            "matrix instructions",
            len(before),
            len(after),
            500,
            "Work has left the matrix units, which multiply many times faster than the vector units.",
            "Work has moved to the matrix units, which multiply many times faster than the vector units.",
            new_multiplies or before,
        )


def call(first: Program, second: Program) -> Iterator[Loss]:
    """Find a call of a function that is not inlined, in a kernel that did not call it."""
    before, after = first.of_kind("call"), second.of_kind("call")
    if len(after) > len(before) and (not before or len(second.functions) > len(first.functions)):
        yield Loss(
            "call",
            "calls",
            len(before),
            len(after),
            55,
            "The kernel calls a function that is not inlined. A call saves registers, waits for memory, and "
            "stops optimisation across it.",
            "A function that the kernel called is inlined or gone.",
            after,
        )
