"""Does the costly work on the rows that are worth it: judging their code, diffs, and reproducers."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain
from operator import attrgetter, methodcaller
from typing import Protocol

from msgspec import Struct

from triage.compare import effects, parallel
from triage.compare.diff.stages import Difference
from triage.compare.first_pass import first_pass_between
from triage.compare.pairing.pairs import Pair
from triage.compare.rows import stage_pairs
from triage.isa.program import DECODERS
from triage.kernels.reproducers import dumps_of, standalone_ir
from triage.model.comparison import KernelRow, Reproducer, StageDiff
from triage.model.document import Gap
from triage.model.errors import NoDetail, Unreadable
from triage.model.kernel import Part, Stage
from triage.text.progress_bar import with_bar

REPRODUCERS = 3
REPRODUCER_CHARACTERS = 4 << 20

Entry = tuple[KernelRow, Pair]


class CodeKeeper(Protocol):
    """Takes the whole code of each kernel that gets a diff, since that is too much to hold in a report."""

    def expect(self, rows: list[KernelRow]) -> None:
        """Take notice of all the rows, before any of their code is given."""

    def keep(self, row: KernelRow, stage: StageDiff, old: str, new: str) -> str:
        """Keep one stage's code, and return where it is. This may be called in a forked process."""


def code_size(row: KernelRow) -> int:
    """Return the bytes of machine code on both sides of a row, which tell how long examining it takes."""
    return ((row.old and row.old.code_bytes) or 0) + ((row.new and row.new.code_bytes) or 0)


class Work(Struct, frozen=True):
    """What to do with the code of each entry. Doing both at once spares a second run of the disassembler."""

    judge: bool = False
    diff: bool = False
    keeper: CodeKeeper | None = None


def examine(entries: list[Entry], work: Work) -> list[Gap]:
    """Judge the entries by their machine code, or give them diffs, or both. Return any gaps.

    It is quickest with the entries in the order of their files, since one disassembler run then serves many.
    """
    batches = parallel.batches(entries, lambda entry: code_size(entry[0]))
    if work.keeper:
        work.keeper.expect([row for row, _ in entries])
    results = with_bar(
        "examining", parallel.parallel_map(partial(_examine_batch, work), batches), len(batches)
    )
    gaps = []
    for batch, (rows, more_gaps) in zip(batches, results, strict=True):
        gaps += more_gaps
        for (row, _), done in zip(batch, rows, strict=True):  # `done` is a copy if another process made it
            for field in row.__struct_fields__:
                setattr(row, field, getattr(done, field))
    return gaps


def _examine_batch(work: Work, entries: list[Entry]) -> tuple[list[KernelRow], list[Gap]]:
    for row, pair in entries:
        differing = [
            stages for stages, stage in zip(stage_pairs(pair), row.stages, strict=True) if stage.differs
        ]
        for stage in filter(None, chain(*(differing if work.diff else differing[-1:]))):
            stage.expect_parts()
    gaps = []
    for row, pair in entries:
        parts_of = cache(methodcaller("parts"))  # getting them may take a run of the disassembler
        try:
            if work.judge and needs_judging(row):
                effects.judge_code(row, pair, parts_of)
        except Unreadable as error:
            gaps.append(Gap(str(error), "detail"))
        if work.diff:
            gaps += [*_add_diffs(row, pair, parts_of, work.keeper), *_add_first_pass(row, pair)]
    return [row for row, _ in entries], gaps


def needs_judging(row: KernelRow) -> bool:
    """Return whether a row has machine code that differs and that has not been judged yet."""
    if row.status != "changed" or row.code_was_judged:
        return False
    return not DECODERS.keys().isdisjoint(map(attrgetter("name"), row.stages))


def _add_diffs(
    row: KernelRow, pair: Pair, parts_of: Callable[[Stage], list[Part]], keeper: CodeKeeper | None
) -> Iterator[Gap]:
    for index, stages in enumerate(stage_pairs(pair)):
        if not row.stages[index].differs:
            continue
        try:
            difference = Difference(*stages, parts_of)
        except (NoDetail, Unreadable) as error:
            yield Gap(str(error), "detail")
            continue
        row.stages[index] = difference.unified()
        if row.status == "changed":  # the lowest stage that differs comes last, and has the last word
            row.causes, row.edit = difference.causes, difference.edit_key()
        if keeper:
            old, new = str(difference.old), str(difference.new)
            row.files = keeper.keep(row, row.stages[index], old, new)


def _add_first_pass(row: KernelRow, pair: Pair) -> Iterator[Gap]:
    if row.status != "changed" or not (pair.old and pair.old.history and pair.new and pair.new.history):
        return
    try:
        row.first_pass = first_pass_between(pair.old.history, pair.new.history)
    except Unreadable as error:
        yield Gap(f"the passes cannot be compared: {error}", "detail")
    if row.first_pass:  # reports group the rows that have one edit, and name the pass once for them all
        row.edit = f"{row.edit}:{row.first_pass.name}"


def add_reproducers(entries: list[Entry]) -> None:
    """Give the first few changed kernels of a ranked list their standalone IR."""
    changed = [entry for entry in entries if entry[0].status == "changed"]
    for row, pair in changed[:REPRODUCERS]:
        row.reproducer = _reproducer(pair)


def _reproducer(pair: Pair) -> Reproducer | None:
    assert pair.old and pair.new
    try:
        old, new, old_dumps, new_dumps = (
            standalone_ir(pair.old),
            standalone_ir(pair.new),
            dumps_of(pair.old),
            dumps_of(pair.new),
        )
    except (NoDetail, Unreadable):
        return None
    size = sum(map(len, [old or "", new or "", *old_dumps.values(), *new_dumps.values()]))
    fits = 0 < size <= REPRODUCER_CHARACTERS
    return Reproducer(old=old, new=new, old_dumps=old_dumps, new_dumps=new_dumps) if fits else None
