"""The kernels, in the form that the page's scripts read."""

from collections.abc import Sequence

from msgspec import Struct

from triage.model.comparison import Inventory, KernelRow, StageDiff
from triage.model.document import Document
from triage.model.kernel import COUNTS, Resources
from triage.report import changes, contents, inert
from triage.report.names import ShortNames


class Texts(dict[str, int]):
    """Numbers each text once, since targets share names and kernels share diffs."""

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]


class Stage(Struct, omit_defaults=True, rename="camel"):
    name: str
    differs: bool
    diff: int | None = None
    old_locations: dict[int, str] = {}
    new_locations: dict[int, str] = {}


class Row(Struct, kw_only=True, omit_defaults=True, rename="camel", gc=False):
    """Each `int` but `group` is the number of a text."""

    id: str
    label: int
    name: int
    symbol: int
    origin: int
    target: str
    group: int
    status: str = ""
    old_name: int | None = None
    variant: str = ""
    old: list[int | None] | None = None
    new: list[int | None] | None = None
    limit: str | None = None
    regressions: list[str] = []
    notes: int | None = None
    stages: list[Stage] = []
    mix: dict[str, tuple[int, int]] = {}
    code: int | None = None
    files: str | None = None


def _counts(resources: Resources | None) -> list[int | None] | None:
    return [getattr(resources, field) for field in COUNTS] if resources else None


def _stage(stage: StageDiff, texts: Texts) -> Stage:
    diff = texts["\n".join(changes.diff_lines(stage.diff))] if stage.diff else None
    return Stage(inert.line(stage.name), stage.differs, diff, stage.old_locations, stage.new_locations)


def _compared(rows: Sequence[KernelRow], texts: Texts) -> list[Row]:
    keys = dict(zip(map(id, rows), changes.identities(rows), strict=True))
    return [
        Row(
            id=keys[id(row)],
            label=texts[change.short[row.name]],
            name=texts[row.name],
            symbol=texts[row.symbol],
            origin=texts[row.origin],
            target=inert.line(changes.target(row)),
            group=number,
            status=row.status,
            old_name=texts[row.old_name] if row.old_name else None,
            variant=inert.line(", ".join(filter(None, [changes.variant(row), row.scope]))),
            old=_counts(row.old),
            new=_counts(row.new),
            limit=row.new.occupancy_limit if row.new else None,
            regressions=row.regressions,
            notes=texts["; ".join(changes.explanation(row))],
            stages=[_stage(stage, texts) for stage in row.stages],
            mix=row.mix,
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
            target=inert.line(row.target or ""),
            group=number,
            variant=inert.line(", ".join(f"{k}={v}" for k, v in (row.variant or {}).items())),
            new=_counts(row.resources),
            limit=row.resources.occupancy_limit,
            code=texts[row.code] if row.code else None,
        )
        for number, (row, key) in enumerate(zip(rows, changes.identities(rows), strict=True))
    ]


def page_data(document: Document) -> dict[str, object]:
    texts = Texts()
    comparison = contents.comparison_of(document)
    rows = _listed(document, texts) if isinstance(document, Inventory) else []
    outside = []
    if comparison:
        rows = _compared(comparison.kernels, texts)
        outside = [
            texts["\n".join(changes.diff_lines(unit.diff or ""))] for unit in comparison.outside_kernels
        ]
    return {
        "compared": comparison is not None,
        "fields": COUNTS,
        "labels": changes.LABELS,
        "rows": rows,
        "outside": outside,
        "texts": [inert.block(text) for text in texts],
    }
