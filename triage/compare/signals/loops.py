"""The rule about hot loops: more instructions, waits or barriers for the same work."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from statistics import median_low

from msgspec import structs

from triage.compare.signals.evidence import Loss, rose
from triage.isa.amdgpu import spaces_drained_by
from triage.isa.control_flow import Loop
from triage.isa.instruction import Instruction
from triage.isa.program import Program, weight_of

HOT_SHARE = 0.25  # of the weight of the hottest loop
MOST_LOOPS = 32
LEAST_SIMILARITY = 0.6
FEWEST_ADDED_INSTRUCTIONS = 4
# Between these, two loops are taken to do the same work in one iteration.
SAME_WORK = (0.8, 1.25)
# The ways to measure how much one iteration does.
WORK: tuple[Callable[[Instruction], int], ...] = (
    lambda each: each.operation.size * (each.operation.kind == "load" and each.operation.space != "scratch"),
    lambda each: each.operation.size * (each.operation.kind == "store" and each.operation.space != "scratch"),
    lambda each: each.operation.is_float * (1 + (" :: " in each.text)),  # a dual instruction does two things
)


def hot_loop_pairs(first: Program, second: Program) -> list[tuple[Loop, Loop]]:
    """Return the pairs of loops that are hot in either version, the hottest first."""
    old_heat, new_heat = (max(map(_heat, _hottest(side)), default=0) for side in (first, second))
    return [
        (old, new)
        for old, new in _loop_pairs(first, second)
        if _heat(old) >= HOT_SHARE * old_heat or _heat(new) >= HOT_SHARE * new_heat
    ]


def _hottest(program: Program) -> list[Loop]:
    return sorted((loop for loop in program.loops if not loop.is_retry), key=_heat, reverse=True)[:MOST_LOOPS]


def _loop_pairs(first: Program, second: Program) -> list[tuple[Loop, Loop]]:
    """Pair the loops of two versions by their opcodes. If each has one outermost loop, those may differ."""
    olds, news = _hottest(first), _hottest(second)
    outermost = [[loop for loop in side if not loop.outer] for side in (olds, news)]
    old_opcodes, new_opcodes = ([_opcodes(loop) for loop in side] for side in (olds, news))
    candidates = sorted(
        (-_similarity(old, new), abs(a - b), a, b)
        for a, old in enumerate(old_opcodes)
        for b, new in enumerate(new_opcodes)
    )
    partners: dict[int, int] = {}
    for distance, _, a, b in candidates:
        is_alike = -distance >= LEAST_SIMILARITY or outermost == [[olds[a]], [news[b]]]
        if is_alike and a not in partners and b not in partners.values():
            partners[a] = b
    return [(olds[a], news[b]) for a, b in sorted(partners.items(), key=sum)]


def _heat(loop: Loop) -> int:
    """A matrix instruction takes as long as many others."""
    return weight_of(loop.instructions) + 7 * weight_of(_of_kind(loop, "matrix"))


def _of_kind(loop: Loop, *kinds: str) -> list[Instruction]:
    return [each for each in loop.instructions if each.operation.kind in kinds]


def _opcode(instruction: Instruction) -> str:
    return instruction.opcode.removesuffix("_e32").removesuffix("_e64")


def _opcodes(loop: Loop) -> Counter[str]:
    return Counter(map(_opcode, loop.instructions))


def _similarity(first: Counter[str], second: Counter[str]) -> float:
    """Return the cosine between two counts of opcodes. Their square roots keep one opcode from deciding."""
    shared = sum(math.sqrt(count * second[opcode]) for opcode, count in first.items())
    return round(shared / math.sqrt(max(first.total() * second.total(), 1)), 6)


def _work_ratio(first: Loop, second: Loop) -> float:
    """Return how many times as much an iteration of the second loop does: 4 if it was unrolled by 4.

    Unrolling multiplies every measure of work, whereas a costlier way to do the same multiplies only some.
    """
    matrix = [sum(each.operation.size for each in _of_kind(loop, "matrix")) for loop in (first, second)]
    if all(matrix):
        return matrix[1] / matrix[0]
    totals = [[sum(map(measure, loop.instructions)) for loop in (first, second)] for measure in WORK]
    ratios = sorted(after / before for before, after in totals if before and after)
    if not ratios:  # a loop of integer arithmetic, in which a frequent opcode counts for more
        old, new = _opcodes(first), _opcodes(second)
        return median_low([new[name] / old[name] for name in old.elements()]) or 1
    # Of the two in the middle, take the one that is nearer to no unrolling.
    middle = ratios[(len(ratios) - 1) // 2 : len(ratios) // 2 + 1]
    return min(middle, key=lambda ratio: abs(math.log(ratio)))


def _is_inside(loop: Loop, outer: Loop) -> bool:
    around = loop.outer
    while around and around is not outer:
        around = around.outer
    return around is outer


def _without(loop: Loop, other: Loop) -> Loop:
    """Return a loop without as many instructions of each opcode as another has."""
    left = _opcodes(other)
    kept = []
    for each in loop.instructions:
        left[_opcode(each)] -= 1
        kept += [each] if left[_opcode(each)] < 0 else []
    return structs.replace(loop, instructions=kept)


def _before_and_after_unrolling(rolled: Loop, flat: Loop, unpaired: list[Loop]) -> tuple[Loop, Loop] | None:
    """If inner loops were unrolled in full, return them as one loop, and the code that they became.

    Such loops merge with the one around them. So `flat` may be paired with that one, and seem to have grown,
    or with an inner one, and seem to have gained the barriers around it. `unpaired` are the loops beside
    `rolled` that have no partner.
    """
    outer = rolled
    while outer.depth > flat.depth and outer.outer in unpaired:
        outer = outer.outer
    code = [each for loop in (rolled, *unpaired) if _is_inside(loop, outer) for each in loop.instructions]
    inner, unrolled = structs.replace(rolled, instructions=code), _without(flat, outer)
    if not code or 2 * len(unrolled.instructions) < len(code):
        return None
    # A loop that only lost the one around it still does the same work.
    least_ratio = SAME_WORK[0] if outer is rolled else SAME_WORK[1]
    return (inner, unrolled) if _work_ratio(inner, unrolled) > least_ratio else None


def _comparable_loops(first: Program, second: Program) -> Iterator[tuple[Loop, Loop]]:
    """Yield the pairs of hot loops, or where inner loops were unrolled, the parts that do the same job."""
    paired = {loop for pair in _loop_pairs(first, second) for loop in pair}
    only_old, only_new = ([loop for loop in _hottest(side) if loop not in paired] for side in (first, second))
    for old, new in hot_loop_pairs(first, second):
        unrolled = _before_and_after_unrolling(old, new, only_old)
        rolled = _before_and_after_unrolling(new, old, only_new)
        # If each side has an inner loop of its own, neither was unrolled.
        yield unrolled if unrolled and not rolled else rolled[::-1] if rolled and not unrolled else (old, new)


def loop_size(first: Program, second: Program) -> Iterator[Loss]:
    """Find a hot loop that needs more instructions, waits or barriers for the same work."""
    pairs = [
        (old, new, _work_ratio(old, new))
        for old, new in _comparable_loops(first, second)
        # A call hides a part of a loop's work, so a loop that gained or lost one cannot be measured.
        if bool(_of_kind(old, "call")) == bool(_of_kind(new, "call"))
    ]
    for rule in (_grew, _gained_barriers, _gained_waits):
        if loss := next(filter(None, (rule(*pair) for pair in pairs)), None):
            yield structs.replace(loss, is_minor=True)


def _is_same_work(ratio: float) -> bool:
    return SAME_WORK[0] <= ratio <= SAME_WORK[1]


def _grew(first: Loop, second: Loop, ratio: float) -> Loss | None:
    # Unrolling shares the counter, the branch and some addresses between iterations, which is no real gain.
    left_out = (
        ("padding", "wait") if _is_same_work(ratio) else ("padding", "wait", "scalar", "branch", "jump")
    )
    before, after = (
        [each for each in loop.instructions if each.operation.kind not in left_out]
        for loop in (first, second)
    )
    added = len(after) / ratio - len(before)
    is_significant = rose(len(before) * ratio, len(after), by=0.2 if _is_same_work(ratio) else 1)
    if not is_significant or added * min(ratio, 1) < FEWEST_ADDED_INSTRUCTIONS:
        return None
    old_opcodes = Counter(each.opcode for each in before)
    new_opcodes = Counter(each.opcode for each in after)
    return Loss(
        "loop-size",
        "instructions in a hot loop" + ("" if _is_same_work(ratio) else ", at equal unrolling"),
        len(before),
        len(after) if _is_same_work(ratio) else round(len(after) / ratio),
        60 * added / (len(before) + added),
        "A hot loop takes more instructions to handle the same data.",
        "A hot loop takes fewer instructions to handle the same data.",
        [each for each in after if new_opcodes[each.opcode] > old_opcodes[each.opcode] * ratio],
    )


def _gained_barriers(first: Loop, second: Loop, ratio: float) -> Loss | None:
    before, after = _of_kind(first, "barrier"), _of_kind(second, "barrier")
    # The same barriers for a smaller tile are not what the user added.
    if len(after) <= len(before) or not rose(len(before) * ratio, len(after), by=0.1):
        return None
    return Loss(
        "loop-size",
        "barriers in a hot loop",
        len(before),
        len(after),
        25,
        "A hot loop has more barriers, at which each wave waits for the slowest.",
        "A hot loop has fewer barriers, at which each wave waits for the slowest.",
        after,
    )


def _gained_waits(first: Loop, second: Loop, ratio: float) -> Loss | None:
    before, after = _stalls(first.instructions), _stalls(second.instructions)
    if not (_is_same_work(ratio) and rose(len(before), len(after), by=0.3)):
        return None
    return Loss(
        "loop-size",
        "full waits for memory in a hot loop",
        len(before),
        len(after),
        20,
        "A hot loop stops for memory more often, so fewer of its accesses overlap.",
        "A hot loop stops for memory less often, so more of its accesses overlap.",
        after,
    )


def _stalls(instructions: Sequence[Instruction]) -> list[Instruction]:
    """Return the waits that last until the latest load is back, each of which costs a round trip to memory.

    Waits that leave some loads in flight are how a good schedule looks, so more of them are no loss.
    """
    stalls: list[Instruction] = []
    in_flight: set[str | None] = set()
    for _ in range(2):  # the first iteration only finds the loads that are in flight when the next begins
        stalls.clear()
        for each in instructions:
            if each.operation.kind == "load":
                in_flight.add(each.operation.space)
            elif each.operation.kind == "wait" and (drained := in_flight & spaces_drained_by(each)):
                in_flight -= drained
                stalls.append(each)
    return stalls
