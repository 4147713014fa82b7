"""Adds diffs, causes and reproducers to the rows that are worth the time."""

import re
from functools import partial
from pathlib import Path

import xxhash

from triage.compare import cores, instructions
from triage.compare.pairing import Pair
from triage.compare.sameness import shared_stages
from triage.compare.text import Difference
from triage.model.comparison import KernelRow, Reproducer
from triage.model.document import Gap
from triage.model.errors import NoDetail, Unreadable
from triage.model.kernel import Stage
from triage.redaction.process import redactor
from triage.writing import record

# Disassembly and diffs run at about 300 kB of code a second, so past these sizes only the worst get one.
ALL_ROWS, ALL_BYTES = 500, 16 << 20
WORST_ROWS, WORST_BYTES = 20, 256 << 10
REPRODUCERS = 3
REPRODUCER_CHARACTERS = 4 << 20
UNSAFE_IN_FILE_NAME = re.compile(r"[^A-Za-z0-9_+-]+")

Entry = tuple[KernelRow, Pair]


def _size(row: KernelRow) -> int:
    return sum(side.code_bytes or 0 for side in (row.old, row.new) if side)


def affordable(entries: list[Entry], limit: int | None) -> list[Entry]:
    """The entries are worst first. By default: all of a small change, the worst of a large one."""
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
    """In the order of the row's stages."""
    if pair.old and pair.new:
        return list(shared_stages(pair.old, pair.new))
    return [(stage, None) if pair.old else (None, stage) for stage in pair.latest.stages]


def _folder_name(row: KernelRow) -> str:
    """Short and safe whatever the name, and different for each row."""
    readable = UNSAFE_IN_FILE_NAME.sub("_", row.name.removeprefix("void ")[:200]).strip("_")[:60]
    identity = repr((row.symbol, row.old_symbol, row.target, row.origin, row.scope, row.variant, row.status))
    target = UNSAFE_IN_FILE_NAME.sub("_", row.target or "any")[:30]
    return f"{readable or 'kernel'}-{target}-{xxhash.xxh32_hexdigest(ascii(identity).encode())}"


def clear(folder: Path) -> None:
    """Removes an earlier run's diffs, which would pass for this run's. Other files stay."""
    record.remove(folder, "kernels/")


def _describe(row: KernelRow, difference: Difference) -> None:
    """From the lowest stage that differs, which comes last."""
    row.causes = difference.causes
    row.edit = difference.edit_key()
    if difference.name not in instructions.STAGES:
        return
    old, new = difference.old.code(), difference.new.code()
    before, after = instructions.mix(old), instructions.mix(new)
    row.mix = {
        name: (before[name], after[name]) for name in instructions.CLASSES if before[name] or after[name]
    }


def _files(folder: str, difference: Difference, diff: str) -> dict[str, list[bytes]]:
    """One stage's code on both sides and its diff, by their names in the output folder."""
    stage = UNSAFE_IN_FILE_NAME.sub("_", difference.name)
    texts = {f"old.{stage}": str(difference.old), f"new.{stage}": str(difference.new), f"{stage}.diff": diff}
    return {
        f"{folder}/{name}": [redactor().code(text).encode("utf-8", "backslashreplace")]
        for name, text in texts.items()
        if text
    }


def _folder_names(entries: list[Entry]) -> dict[int, str]:
    names: dict[str, int] = {}
    for row, _ in entries:
        name = f"kernels/{_folder_name(row)}"
        while name in names:  # copies in one file, with different results
            name += "+"
        names[name] = id(row)
    return {row: name for name, row in names.items()}


def _add_to_batch(
    folder: Path | None, names: dict[int, str], entries: list[Entry]
) -> tuple[list[KernelRow], list[Gap]]:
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
        if folder:
            row.files = names[id(row)]
            record.write(folder, _files(row.files, difference, row.stages[index].diff or ""))
    return [row for row, _ in entries], gaps


def add_diffs(entries: list[Entry], folder: Path | None = None) -> list[Gap]:
    """Quickest with the entries in the order of their files: one disassembler run then serves many."""
    batches = cores.batches(entries, lambda entry: _size(entry[0]))
    work = partial(_add_to_batch, folder, _folder_names(entries) if folder else {})
    gaps = []
    for batch, (rows, more_gaps) in zip(batches, cores.spread(work, batches), strict=True):
        gaps += more_gaps
        for (row, _), done in zip(batch, rows, strict=True):  # `done` is a copy if another process made it
            for field in row.__struct_fields__:
                setattr(row, field, getattr(done, field))
    return gaps


def add_reproducers(entries: list[Entry]) -> None:
    """The entries are worst first."""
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
