"""Lists the kernels of some snapshots, for `triage kernels`."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, compress
from operator import attrgetter
from typing import TYPE_CHECKING

from triage.compare.selection import Selection
from triage.model.comparison import Inventory, InventoryRow, Total
from triage.model.document import Gap
from triage.model.errors import NoDetail, Unreadable
from triage.model.kernel import Kernel, Snapshot, Stage
from triage.text.progress_bar import with_bar

if TYPE_CHECKING:
    from triage.profiles.reading import Profile

# The object file in "libblas.a!gemm.o"
ARCHIVE_MEMBER = re.compile(r"(?<=\.a)![^!]*$")
STRUCTURE = "structure"  # for --show: the machine code with its loops and live registers
MACHINE_CODE_NAMES = {"isa": ("asm",), "asm": ("isa",)}
GROUPS: dict[str, Callable[[Kernel], str]] = {
    "target": lambda kernel: kernel.target or "unknown",
    "library": lambda kernel: ARCHIVE_MEMBER.sub("", kernel.origin),
}


def _totals(kernels: list[Kernel], group: Callable[[Kernel], str]) -> list[Total]:
    totals: dict[str, Total] = {}
    for kernel in kernels:
        name = group(kernel)
        total = totals.setdefault(name, Total(name, 0, None))
        total.kernels += 1
        if kernel.resources.code_bytes is not None:
            total.code_bytes = (total.code_bytes or 0) + kernel.resources.code_bytes
    return sorted(totals.values(), key=lambda total: (-(total.code_bytes or 0), total.name))


def _texts(name: str, shown: list[tuple[Kernel, Stage]]) -> list[str | Gap]:
    # These bring in the line diff and the instruction tables, which a plain listing does not need.
    from triage.compare.diff.stages import Text
    from triage.isa.annotation import annotated
    from triage.isa.program import DECODERS, Program

    for _, stage in shown:
        stage.expect_parts()
    texts: list[str | Gap] = []
    for kernel, stage in shown:
        try:
            parts = stage.parts()
            if name == STRUCTURE:
                texts.append(annotated(Program(kernel, stage.name, parts)))
            else:
                texts.append(Text(parts).with_source_lines() if stage.name in DECODERS else str(Text(parts)))
        except (NoDetail, Unreadable) as error:
            texts.append(Gap(str(error), "detail" if isinstance(error, NoDetail) else "kernels"))
    return texts


def _show(kernels: list[Kernel], rows: list[InventoryRow], name: str) -> list[Gap]:
    from triage.compare import parallel
    from triage.isa.program import DECODERS

    # A code object has machine code and no assembly, and an assembly file the reverse. Either will do.
    wanted = list(DECODERS) if name == STRUCTURE else [name, *MACHINE_CODE_NAMES.get(name, ())]
    shown = []
    for kernel, row in zip(kernels, rows, strict=True):
        stages = {stage.name: stage for stage in kernel.stages}
        shown += [(row, kernel, stages[each]) for each in wanted if each in stages][:1]
    if kernels and not shown:
        present = ", ".join(dict.fromkeys(stage.name for kernel in kernels for stage in kernel.stages))
        return [Gap(f"no kernel has the stage {name!r}; these have {present}", "kernels")]
    batches = parallel.batches(
        [entry[1:] for entry in shown], lambda entry: entry[0].resources.code_bytes or 0
    )
    texts = with_bar("disassembling", parallel.parallel_map(partial(_texts, name), batches), len(batches))
    gaps = []
    for (row, _, _), text in zip(shown, chain.from_iterable(texts), strict=True):
        if isinstance(text, Gap):
            gaps.append(text)
        else:
            row.code = text
    return gaps


def inventory(
    snapshots: Sequence[Snapshot],
    selection: Selection,
    show: str | None = None,
    totals: Sequence[str] = (),
    profile: "Profile | None" = None,
) -> Inventory:
    """Return the selected kernels, with their code at the stage `show` and with totals by each of
    `totals`.
    """
    labels = [snapshot.side.label for snapshot in snapshots if snapshot.side]
    every = [*chain.from_iterable(snapshot.kernels for snapshot in snapshots)]
    kernels = list(filter(selection.keeps, every)) if selection else every
    rows = [InventoryRow(k.name, k.symbol, k.target, k.origin, k.resources) for k in kernels]
    for index in compress(range(len(kernels)), map(attrgetter("variant"), kernels)):
        rows[index].variant = dict(kernels[index].variant)
    gaps = [gap for snapshot in snapshots for gap in snapshot.gaps if gap.hides != "findings"]
    gaps += [
        Gap(
            f"{code.label}: triage does not read {code.format}; {code.advice}",
            "detail" if kernels else "kernels",
        )
        for snapshot in snapshots
        for code in snapshot.unread
        if selection.keeps_target(code.target)
    ]
    if not kernels and not any(gap.hides == "kernels" for gap in gaps):
        gaps.append(
            Gap(
                f"no kernel matches {selection}" if every else f"no kernels found in {', '.join(labels)}",
                "kernels",
            )
        )
    document = Inventory(
        paths=labels, kernels=rows, totals={by: _totals(kernels, GROUPS[by]) for by in totals}
    )
    document.add_gaps(gaps + (_show(kernels, rows, show) if show else []))
    if profile:
        from triage.compare.timing import Timing

        timing = Timing(profile, every)
        for row in rows:
            row.time_share = timing.share_of(row.symbol)
        rows.sort(key=lambda row: -timing.share_of(row.symbol))
        document.profiles = [timing.summary()]
    return document
