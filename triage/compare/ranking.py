"""What counts as a regression, and which rows come first."""

from triage.model.comparison import KernelRow
from triage.model.kernel import Resources

# Worst first. Only occupancy is better when higher.
WATCHED = ("vgpr_spills", "scratch", "occupancy", "sgpr_spills", "vgpr", "agpr", "lds", "sgpr")
STATUS_ORDER = {"changed": 0, "added": 1, "removed": 2, "renamed": 3, "unchanged": 4}


def _loss(old: Resources, new: Resources, field: str) -> int:
    before: int | None = getattr(old, field)
    after: int | None = getattr(new, field)
    if before is None or after is None:
        return 0
    return before - after if field == "occupancy" else after - before


def regressions(old: Resources, new: Resources) -> list[str]:
    """Return the resources that got worse, worst first."""
    return [] if old == new else [field for field in WATCHED if _loss(old, new, field) > 0]


def rank(row: KernelRow) -> tuple[int, int, float, str, str]:
    """Return the key that sorts the worst rows first."""
    worst, size = len(WATCHED), 0.0
    if row.old and row.new and row.regressions:
        field = row.regressions[0]
        worst, size = WATCHED.index(field), _loss(row.old, row.new, field) / max(getattr(row.old, field), 1)
    elif row.old and row.new:
        size = abs((row.new.code_bytes or 0) - (row.old.code_bytes or 0))
    return STATUS_ORDER[row.status], worst, -size, row.name, row.target or ""
