"""Gives the rows of a comparison their signals and their effect."""

from collections.abc import Callable, Sequence

from triage.compare.equality import same_code, shared_stages
from triage.compare.pairing.pairs import Pair
from triage.compare.rows import row_of
from triage.compare.signals.evidence import Version
from triage.compare.signals.judgement import effect_of, signals_between
from triage.compare.signals.loops import hot_loop_pairs
from triage.isa.instruction import CATEGORIES, Instruction
from triage.isa.program import DECODERS, Program, mix_of
from triage.model.comparison import KernelRow
from triage.model.errors import NoDetail
from triage.model.kernel import Kernel, Part, Resources, Stage

# The resources that a regression lists, worst first. Only occupancy is better when it is higher.
WATCHED = ("vgpr_spills", "scratch", "occupancy", "sgpr_spills", "vgpr", "agpr", "lds", "sgpr")


def judge_resources(row: KernelRow) -> None:
    """Judge a row by its resources alone, which costs nothing. Its code may add to that later."""
    if row.status == "added" and row.new and row.new.cannot_launch:
        _set_effect(row, None, None)
    if row.status == "changed":
        lowest = row.stages[-1] if row.stages else None
        # Triton's launch can change while the code stays the same.
        row.code_was_judged = bool(lowest and lowest.name in DECODERS and not lowest.differs)
        if row.code_was_judged or row.old != row.new:
            _set_effect(row, None, None)


def judge_code(row: KernelRow, pair: Pair, parts_of: Callable[[Stage], list[Part]]) -> None:
    """Judge a changed row by its machine code. Without a disassembler, its assembly serves if it has any."""
    assert pair.old and pair.new
    for old_stage, new_stage in reversed(shared_stages(pair.old, pair.new)):
        if old_stage.name not in DECODERS:
            continue
        try:
            old = Program(pair.old, old_stage.name, parts_of(old_stage))
            new = Program(pair.new, new_stage.name, parts_of(new_stage))
        except NoDetail:
            continue
        row.code_was_judged = True
        _set_effect(row, old, new)
        row.mix = _mix(old.instructions, new.instructions)
        for old_loop, new_loop in hot_loop_pairs(old, new)[:1]:
            row.loop_mix = _mix(old_loop.instructions, new_loop.instructions)
        return


def judged_row(old: Kernel, new: Kernel, parts_of: Callable[[Stage], list[Part]]) -> KernelRow:
    """Return the row for two versions of one kernel, judged by their resources and their code."""
    pair = Pair(old, new, "unchanged" if same_code(old, new) else "changed")
    row = row_of(pair, 1)
    if pair.status == "changed":
        judge_resources(row)
        judge_code(row, pair, parts_of)
    return row


def _set_effect(row: KernelRow, old_program: Program | None, new_program: Program | None) -> None:
    old, new = row.old or Resources(), row.new or Resources()
    row.signals = signals_between(
        Version(row.old_target or row.target, old, old_program), Version(row.target, new, new_program)
    )
    row.effect = effect_of(row.signals) if row.signals or row.code_was_judged else None
    is_regression = row.effect in ("worse", "mixed")
    row.regressions = [field for field in WATCHED if is_regression and _got_worse(old, new, field)]


def _got_worse(old: Resources, new: Resources, field: str) -> bool:
    before, after = getattr(old, field), getattr(new, field)
    return None not in (before, after) and bool(after < before if field == "occupancy" else after > before)


def _mix(old: Sequence[Instruction], new: Sequence[Instruction]) -> dict[str, tuple[int, int]]:
    before, after = mix_of(old), mix_of(new)
    return {name: (before[name], after[name]) for name in CATEGORIES if before[name] or after[name]}
