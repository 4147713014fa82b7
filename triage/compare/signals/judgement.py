"""Runs every rule on a changed kernel, and sums its signals up as an effect."""

from collections import Counter
from collections.abc import Iterator, Sequence
from posixpath import normpath

from triage.compare.signals import arithmetic, loops, memory, resources
from triage.compare.signals.evidence import CodeRule, Loss, Rule, Version
from triage.isa.instruction import Instruction
from triage.isa.program import weight_of
from triage.model.effect import Direction, Effect, Signal, SourceLine

RULES: tuple[Rule, ...] = (resources.cannot_launch, resources.occupancy, resources.spills, resources.scratch)
CODE_RULES: tuple[CodeRule, ...] = (
    arithmetic.matrix,
    arithmetic.f64,
    arithmetic.call,
    memory.cas_loop,
    memory.access_width,
    memory.flat_access,
)
LOOP_FACTOR = 3  # how much more a signal weighs if it is inside a loop
OUTWEIGHS = 3
MOST_LINES = 5


def signals_between(old: Version, new: Version) -> list[Signal]:
    """Return what got worse and what got better from one version of a kernel to another, weightiest first."""
    worse, better = list(_losses(old, new)), list(_losses(new, old))
    signals = [
        *(_signal(loss, "worse") for loss in worse if not _is_outweighed(loss, better)),
        *(_signal(loss, "better") for loss in better if not _is_outweighed(loss, worse)),
    ]
    # Where one part of a kernel got worse by a measure and another part better, only the weightier is told.
    by_measure: dict[str, Signal] = {}
    for signal in sorted(signals, key=lambda signal: -signal.weight):
        by_measure.setdefault(signal.measure, signal)
    return list(by_measure.values())


def effect_of(signals: Sequence[Signal]) -> Effect:
    """Return the overall effect of a kernel's signals. Nothing makes up for a kernel that cannot launch."""
    directions = {signal.effect for signal in signals}
    if signals and signals[0].kind == "cannot-launch" and signals[0].effect == "worse":
        return "worse"
    return "mixed" if len(directions) > 1 else directions.pop() if directions else "neutral"


def _losses(first: Version, second: Version) -> Iterator[Loss]:
    for rule in RULES:
        yield from rule(first, second)
    if first.program and second.program:
        for code_rule in CODE_RULES:
            yield from code_rule(first.program, second.program)
        # Another instruction set needs another number of instructions for the same source.
        if first.program.instruction_set == second.program.instruction_set:
            yield from loops.loop_size(first.program, second.program)


def _is_outweighed(loss: Loss, opposite: Sequence[Loss]) -> bool:
    """An array that moves from scratch into registers, for example, takes more instructions to index."""
    return loss.is_minor and OUTWEIGHS * _weight(loss) <= sum(
        _weight(each) for each in opposite if not each.is_minor
    )


def _is_in_loop(loss: Loss) -> bool:
    # The place of the highest register pressure says nothing about how much occupancy matters.
    return loss.kind != "occupancy" and any(each.depth for each in loss.instructions)


def _weight(loss: Loss) -> float:
    return loss.weight * (LOOP_FACTOR if _is_in_loop(loss) else 1)


def _signal(loss: Loss, effect: Direction) -> Signal:
    is_worse = effect == "worse"
    return Signal(
        kind=loss.kind,
        effect=effect,
        measure=loss.measure,
        old=loss.first if is_worse else loss.second,
        new=loss.second if is_worse else loss.first,
        message=loss.if_worse if is_worse else loss.if_better,
        in_loop=_is_in_loop(loss),
        lines=_source_lines(loss.instructions),
        weight=round(_weight(loss), 1),
    )


def _source_lines(instructions: Sequence[Instruction]) -> list[SourceLine]:
    weights: Counter[str] = Counter()
    for each in instructions:
        if each.location:
            weights[each.location] += weight_of([each])
    places = (location.rpartition(":") for location, _ in weights.most_common(MOST_LINES))
    return [
        SourceLine(normpath(file.removeprefix("$SOURCE/")), int(line))
        for file, _, line in places
        if line.isdecimal()
    ]
