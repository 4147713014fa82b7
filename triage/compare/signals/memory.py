"""The rules about how a kernel accesses memory: how wide, through which address space, and how atomically."""

from collections.abc import Iterator, Sequence

from triage.compare.signals.evidence import Loss, rose
from triage.isa.instruction import Instruction
from triage.isa.program import Program

# Each of these is judged on its own: the kind of access, its spaces, and what the user is told it is.
ACCESS_GROUPS = (
    ("load", ("global", "flat"), "global load"),
    ("store", ("global", "flat"), "global store"),
    ("load", ("lds",), "LDS load"),
    ("store", ("lds",), "LDS store"),
)
VECTOR_BYTES = 16


def access_width(first: Program, second: Program) -> Iterator[Loss]:
    """Find wide loads or stores that were split into narrow ones."""
    for kind, spaces, name in ACCESS_GROUPS:
        before, after = (
            [each for each in program.of_kind(kind) if each.operation.space in spaces]
            for program in (first, second)
        )
        widths = sorted({each.operation.size for each in before}, reverse=True)
        if width := next((width for width in widths if _were_split(before, after, width)), None):
            narrow = [each for each in after if each.operation.size < width]
            gained = {each.operation.size for each in narrow}
            narrower = max(gained, key=lambda size: _bytes_of(after, size) - _bytes_of(before, size))
            yield Loss(
                "access-width",
                f"bytes per {name}",
                width,
                narrower,
                (40 if "lds" in spaces else 110) * (1 - narrower / width),
                f"{name[0].upper()}{name[1:]}s are narrower, so the same data takes more of them.",
                f"{name[0].upper()}{name[1:]}s are wider, so the same data takes fewer of them.",
                [each for each in narrow if each.operation.size == narrower],
                is_minor="lds" in spaces,
            )


def _bytes_of(accesses: Sequence[Instruction], size: int) -> int:
    return size * sum(each.operation.size == size for each in accesses)


def _were_split(before: Sequence[Instruction], after: Sequence[Instruction], width: int) -> bool:
    """Return whether accesses of at least this width gave way to narrower ones, and were not just removed."""
    wide = [[each for each in side if each.operation.size >= width] for side in (before, after)]
    narrow = [[each for each in side if each.operation.size < width] for side in (before, after)]
    old_wide, new_wide, old_narrow, new_narrow = (
        sum(each.operation.size for each in accesses) for accesses in (*wide, *narrow)
    )
    lost, gained = old_wide - new_wide, new_narrow - old_narrow
    if lost <= 0 or not narrow[1]:
        return False
    # The bytes are still moved, by clearly more instructions. A narrower element type takes no more of them.
    if gained >= lost / 2 and rose(len(before), len(after), by=0.2):
        return True
    # A thread or a loop that handled a vector at a time now handles one element, perhaps in its former tail.
    is_scalar = max(each.operation.size for each in narrow[1]) <= width // 4
    stays_in_loop = any(each.depth for each in wide[0]) and any(each.depth for each in narrow[1])
    return width >= VECTOR_BYTES and not new_wide and is_scalar and (gained > 0 or stays_in_loop)


def cas_loop(first: Program, second: Program) -> Iterator[Loss]:
    """Find an atomic operation that is done by a loop around a compare-and-swap."""
    before, after = (
        [
            each
            for loop in program.loops
            for each in loop.instructions
            if each.operation.kind == "compare-and-swap"
        ]
        for program in (first, second)
    )
    replaces_atomics = len(second.of_kind("atomic")) < len(first.of_kind("atomic"))
    if len(after) > len(before) and (not before or replaces_atomics):
        yield Loss(
            "cas-loop",
            "compare-and-swap loops",
            len(before),
            len(after),
            130,
            "An atomic update is a compare-and-swap loop, which repeats while other threads interfere.",
            "An atomic update is no longer a compare-and-swap loop that repeats under contention.",
            after,
        )


def flat_access(first: Program, second: Program) -> Iterator[Loss]:
    """Find flat accesses where the compiler used to know the address space."""
    before, after = (
        program.select(lambda each: each.operation.space == "flat") for program in (first, second)
    )
    old_known, new_known = (
        len(program.select(lambda each: each.operation.space in ("global", "lds")))
        for program in (first, second)
    )
    if len(after) > len(before) and (not before or new_known < old_known):
        yield Loss(
            "flat-access",
            "flat accesses",
            len(before),
            len(after),
            35,
            "The compiler does not know a pointer's address space, so it uses the slower flat accesses.",
            "The compiler knows a pointer's address space, so it needs fewer flat accesses.",
            after,
        )
