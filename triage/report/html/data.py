"""The kernel table's data, in the form that the page's scripts read."""

from collections.abc import Sequence

from msgspec import Struct

from triage.containers.targets import processor_of
from triage.model.bisection import Bisection
from triage.model.comparison import Comparison, Inventory, KernelRow, StageDiff
from triage.model.document import Document
from triage.model.effect import Direction, Signal
from triage.model.kernel import COUNTS, Resources
from triage.model.source_change import FileEdit
from triage.report import contents, escaping
from triage.report.short_names import ShortNames
from triage.report.wording import changes, comparisons, effects, source_changes


class Texts(dict[str, int]):
    """A string table. Each text is stored once, since targets share names and kernels share diffs."""

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]


class Stage(Struct, omit_defaults=True, rename="camel"):
    """One stage of a kernel. `diff` is an index into the string table."""

    name: str
    differs: bool
    diff: int | None = None
    old_locations: dict[int, str] = {}
    new_locations: dict[int, str] = {}


class Edit(Struct, omit_defaults=True):
    """An edited source file. Each `int` is an index into the string table."""

    title: int
    commits: list[int]
    diff: int | None = None
    note: int | None = None


class Row(Struct, kw_only=True, omit_defaults=True, rename="camel", gc=False):
    """One kernel on one target. An `int` field with no comment is an index into the string table."""

    id: str
    label: int
    name: int
    symbol: int
    origin: int
    target: str
    group: int  # equal among rows with the same edit
    status: str = ""
    old_name: int | None = None
    variant: str = ""
    old: list[int | None] | None = None
    new: list[int | None] | None = None
    limit: str = ""  # what binds occupancy
    headroom: str = ""
    effect: str = ""  # "regressed" in a report that was saved before there were effects
    signals: list[tuple[str, str, int]] = []  # the direction, the numbers and the meaning of each
    share: float | None = None
    timing: str = ""
    measured: str = ""  # how the time of a launch moved, such as "+12%"
    marks: dict[str, Direction] = {}  # the resources that are behind the effect
    notes: int | None = None
    stages: list[Stage] = []
    mix: dict[str, tuple[int, int]] = {}
    loop_mix: dict[str, tuple[int, int]] = {}
    edits: list[int] = []  # indexes into the page's source changes
    more_edits: int = 0  # how many of its edited files are not among those
    edits_are_exact: bool = True
    flags: int | None = None
    code: int | None = None
    files: str | None = None


def _counts(resources: Resources | None) -> list[int | None] | None:
    return [getattr(resources, field) for field in COUNTS] if resources else None


def _stage(stage: StageDiff, texts: Texts) -> Stage:
    diff = texts["\n".join(changes.diff_lines(stage.diff))] if stage.diff else None
    return Stage(escaping.line(stage.name), stage.differs, diff, stage.old_locations, stage.new_locations)


def _edit(edit: FileEdit, texts: Texts) -> Edit:
    return Edit(
        texts[source_changes.edit_title(edit)],
        [texts[commit] for commit in source_changes.edit_commits(edit)],
        texts["\n".join(changes.diff_lines(edit.diff))] if edit.diff else None,
        texts[edit.note] if edit.note else None,
    )


def _resources_of(signal: Signal, old: Resources, new: Resources) -> list[str]:
    """Name the resources that a signal is about. For occupancy, those include what limits the worse side."""
    worse_side = new if signal.effect == "worse" else old
    if signal.kind == "occupancy":
        limits = worse_side.occupancy_limits or (worse_side.occupancy_limit or "vgpr",)
        return ["occupancy", *limits, *(["agpr"] if "vgpr" in limits else [])]
    if signal.kind == "spills":
        return ["sgpr_spills" if signal.measure.startswith("SGPR") else "vgpr_spills"]
    if signal.kind == "cannot-launch" and worse_side.cannot_launch:
        return [worse_side.cannot_launch.resource]
    return ["scratch"] if signal.kind == "scratch" else []


def resources_behind_effect(row: KernelRow) -> dict[str, Direction]:
    """Return the resources whose change made a kernel worse or better, which are the ones to colour.

    More registers at the same occupancy cost nothing, so they are not among them.
    """
    if not row.signals:  # a report from before there were signals has only this list
        return dict.fromkeys(row.regressions, "worse")
    old, new = row.old or Resources(), row.new or Resources()
    marks = {}
    for signal in row.signals:
        for field in _resources_of(signal, old, new):
            before, after = getattr(old, field, None) or 0, getattr(new, field, None) or 0
            got_worse = (after > before) != (field == "occupancy")
            if field in COUNTS and before != after and got_worse == (signal.effect == "worse"):
                marks[field] = signal.effect
    return marks


def _target_choices(shown: str) -> list[str]:
    """Return what the target filter lists a row under: each of its targets, with and without features."""
    targets = shown.split(" -> ")
    return list(dict.fromkeys([*map(processor_of, targets), *targets]))


def row_keys(rows: Sequence[KernelRow]) -> dict[int, str]:
    """Return the anchor of each row in the page, by the row's `id()`."""
    return dict(zip(map(id, rows), changes.identities(rows), strict=True))


def _compared(comparison: Comparison, texts: Texts) -> list[Row]:
    rows = comparison.kernels
    edits = {edit.path: index for index, edit in enumerate(comparison.source_changes)}
    keys = row_keys(rows)
    return [
        Row(
            id=keys[id(row)],
            label=texts[change.short[row.name]],
            name=texts[row.name],
            symbol=texts[row.symbol],
            origin=texts[row.origin],
            target=escaping.line(changes.target(row)),
            group=number,
            status=row.status,
            old_name=texts[row.old_name] if row.old_name else None,
            variant=escaping.line(", ".join(filter(None, [changes.variant(row), row.scope]))),
            old=_counts(row.old),
            new=_counts(row.new),
            limit=effects.limits_of(row.new) if row.new else "",
            headroom=effects.headroom_of(row.new),
            effect=row.effect or ("regressed" if row.is_regression else ""),
            signals=[
                (each.effect, escaping.line(effects.signal_summary(each)), texts[each.message])
                for each in row.signals
            ],
            share=row.time_share,
            timing=effects.timing(row),
            measured=f"{moved} a launch" if (moved := effects.time_change(row)) else "",
            marks=resources_behind_effect(row),
            notes=texts["; ".join(changes.explanation(row))],
            stages=[_stage(stage, texts) for stage in changes.shown_stages(row)],
            mix=row.mix,
            loop_mix=row.loop_mix,
            edits=[edits[path] for path in row.edited_files if path in edits],
            more_edits=sum(path not in edits for path in row.edited_files),
            edits_are_exact=row.edited_files_are_exact,
            flags=texts[note[0].upper() + note[1:]] if (note := source_changes.flags_note(row)) else None,
            files=row.files,
        )
        for number, group in enumerate(changes.by_edit(changes.by_kernel(rows)))
        for change in group
        for row in change.rows
    ]


def _listed(inventory: Inventory, texts: Texts) -> list[Row]:
    rows = inventory.kernels
    short = ShortNames(row.name for row in rows)
    return [
        Row(
            id=key,
            label=texts[short[row.name]],
            name=texts[row.name],
            symbol=texts[row.symbol],
            origin=texts[row.origin],
            target=escaping.line(row.target or ""),
            group=number,
            variant=escaping.line(comparisons.assignments(row.variant or {})),
            new=_counts(row.resources),
            limit=effects.limits_of(row.resources),
            headroom=effects.headroom_of(row.resources),
            share=row.time_share or None,
            code=texts[row.code] if row.code else None,
        )
        for number, (row, key) in enumerate(zip(rows, changes.identities(rows), strict=True))
    ]


def page_data(document: Document) -> dict[str, object]:
    """Return the JSON value that is embedded in the page."""
    texts = Texts()
    comparison = contents.comparison_of(document)
    rows = _listed(document, texts) if isinstance(document, Inventory) else []
    outside, unlisted = [], 0
    if comparison:
        rows = _compared(comparison, texts)
        unlisted = comparison.summary.unchanged - sum(row.status == "unchanged" for row in rows)
        outside = [
            texts["\n".join(changes.diff_lines(unit.diff or ""))] for unit in comparison.outside_kernels
        ]
    return {
        "compared": comparison is not None,
        "fields": COUNTS,
        "labels": changes.LABELS,
        "rows": rows,
        "targets": {target: _target_choices(target) for target in {row.target: None for row in rows}},
        "unlisted": unlisted,
        "diffs": outside,
        "sourceChanges": [_edit(edit, texts) for edit in comparison.source_changes] if comparison else [],
        "patch": [_edit(edit, texts) for edit in document.patch] if isinstance(document, Bisection) else [],
        "texts": [escaping.block(text) for text in texts],
    }
