"""Adds diffs, causes and reproducers to the rows that are worth the time."""

from functools import partial
from typing import Protocol

from triage.compare import instructions, parallel
from triage.compare.diff.stages import Difference
from triage.compare.equality import shared_stages
from triage.compare.pairing.pairs import Pair
from triage.model.comparison import KernelRow, Reproducer
from triage.model.document import Gap
from triage.model.errors import NoDetail, Unreadable
from triage.model.kernel import Stage

# Disassembly and diffs run at about 300 kB of code a second, so past these sizes only the worst get one.
ALL_ROWS, ALL_BYTES = 500, 16 << 20
WORST_ROWS, WORST_BYTES = 20, 256 << 10
REPRODUCERS = 3
REPRODUCER_CHARACTERS = 4 << 20

Entry = tuple[KernelRow, Pair]


class CodeKeeper(Protocol):
    """Takes the whole code of each kernel that gets a diff, since that is too much to hold in a report."""

    def expect(self, rows: list[KernelRow]) -> None:
        """Take notice of all the rows, before any of their code is given."""

    def keep(self, row: KernelRow, stage: str, old: str, new: str, diff: str) -> str:
        """Keep one stage's code, and return where it is. This may be called in a forked process."""


def _size(row: KernelRow) -> int:
    return sum(side.code_bytes or 0 for side in (row.old, row.new) if side)


def chosen_for_diffs(entries: list[Entry], limit: int | None) -> list[Entry]:
    """Choose the entries that get a diff, from a list with the worst first.

    With no limit, that is all of a small change and the worst of a large one.
    """
    if limit is not None:
        return entries[:limit]
    if len(entries) <= ALL_ROWS and sum(_size(row) for row, _ in entries) <= ALL_BYTES:
        return entries
    chosen: dict[str, Entry] = {}  # twenty kernels tell more than three on seven targets
    size = 0
    for row, pair in entries:
        if len(chosen) == WORST_ROWS or size > WORST_BYTES:
            break
        if row.symbol not in chosen:
            chosen[row.symbol] = row, pair
            size += _size(row)
    return list(chosen.values())


def stage_pairs(pair: Pair) -> list[tuple[Stage | None, Stage | None]]:
    """Return the old and the new code at each stage, in the order of the row's stages."""
    if pair.old and pair.new:
        return list(shared_stages(pair.old, pair.new))
    return [(stage, None) if pair.old else (None, stage) for stage in pair.latest.stages]


def _describe(row: KernelRow, difference: Difference) -> None:
    """Record which parts differ, and the instruction mix. A lower stage overwrites a higher one's."""
    row.causes = difference.causes
    row.edit = difference.edit_key()
    if difference.name not in instructions.STAGES:
        return
    old, new = difference.old.code(), difference.new.code()
    before, after = instructions.mix(old), instructions.mix(new)
    row.mix = {
        name: (before[name], after[name]) for name in instructions.CLASSES if before[name] or after[name]
    }


def _add_to_batch(keeper: CodeKeeper | None, entries: list[Entry]) -> tuple[list[KernelRow], list[Gap]]:
    work = [
        (row, index, stages)
        for row, pair in entries
        for index, stages in enumerate(stage_pairs(pair))
        if row.stages[index].differs
    ]
    for _, _, stages in work:
        for stage in filter(None, stages):
            stage.expect_parts()
    gaps = []
    for row, index, stages in work:
        try:
            difference = Difference(*stages)
        except (NoDetail, Unreadable) as error:
            gaps.append(Gap(str(error), "detail"))
            continue
        row.stages[index] = difference.unified()
        if row.status == "changed":
            _describe(row, difference)
        if keeper:
            old, new = str(difference.old), str(difference.new)
            row.files = keeper.keep(row, difference.name, old, new, row.stages[index].diff or "")
    return [row for row, _ in entries], gaps


def add_diffs(entries: list[Entry], keeper: CodeKeeper | None = None) -> list[Gap]:
    """Give each entry its diffs, and return a gap for each that could not be made.

    It is quickest with the entries in the order of their files, since one disassembler run then serves many.
    """
    batches = parallel.batches(entries, lambda entry: _size(entry[0]))
    if keeper:
        keeper.expect([row for row, _ in entries])
    work = partial(_add_to_batch, keeper)
    gaps = []
    for batch, (rows, more_gaps) in zip(batches, parallel.parallel_map(work, batches), strict=True):
        gaps += more_gaps
        for (row, _), done in zip(batch, rows, strict=True):  # `done` is a copy if another process made it
            for field in row.__struct_fields__:
                setattr(row, field, getattr(done, field))
    return gaps


def add_reproducers(entries: list[Entry]) -> None:
    """Give the first few changed kernels of a ranked list their standalone IR."""
    changed = [entry for entry in entries if entry[0].status == "changed"]
    for row, pair in changed[:REPRODUCERS]:
        row.reproducer = _reproducer(pair)


def _reproducer(pair: Pair) -> Reproducer | None:
    for stages in stage_pairs(pair):
        try:
            old, new = (stage.standalone() if stage else None for stage in stages)
        except (NoDetail, Unreadable):
            continue
        if (old or new) and len(old or "") + len(new or "") <= REPRODUCER_CHARACTERS:
            return Reproducer(old=old, new=new)
    return None
