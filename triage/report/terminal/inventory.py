"""Prints a list of kernels as a plain table."""

from collections.abc import Sequence

from triage.model.comparison import Inventory, InventoryRow, Total
from triage.model.kernel import Resources
from triage.report import escaping
from triage.report.short_names import ShortNames
from triage.report.terminal.screen import Screen
from triage.report.wording import changes, comparisons, effects

HEADINGS = {
    "vgpr": "vgpr",
    "agpr": "agpr",
    "sgpr": "sgpr",
    "lds": "lds",
    "scratch": "scratch",
    "vgpr_spills": "vspill",
    "sgpr_spills": "sspill",
    "occupancy": "occ",
    "code_bytes": "bytes",
}
SHOWN_IF_USED = ("agpr", "vgpr_spills", "sgpr_spills")


def _variant(row: InventoryRow) -> str:
    return f"  [{comparisons.assignments(row.variant)}]" if row.variant else ""


def _limit(resources: Resources) -> str:
    """Name what limits occupancy, with the excess over the next occupancy's limit: "vgpr+7,lds+512"."""
    if resources.cannot_launch:
        return f"cannot-launch:{resources.cannot_launch.resource}"
    limits = []
    for name in resources.occupancy_limits:
        most = getattr(resources.headroom, name, None)
        excess = 0 if most is None else getattr(resources, name) - most
        limits.append(f"{name}+{excess}" if excess > 0 else name)
    return ",".join(limits) or resources.occupancy_limit or "-"


def show_table(screen: Screen, rows: Sequence[InventoryRow]) -> None:
    """Print a line for each kernel, for grep and sort. The name comes last, since its length varies most."""
    columns = [["target", *(row.target or "-" for row in rows)]]
    for field, heading in HEADINGS.items():
        values = [getattr(row.resources, field) for row in rows]
        if any(values) or (field not in SHOWN_IF_USED and 0 in values):
            columns.append([heading, *("-" if value is None else str(value) for value in values)])
    if any(row.resources.occupancy_limit or row.resources.cannot_launch for row in rows):
        columns.append(["limit", *(_limit(row.resources) for row in rows)])
    if any(row.time_share for row in rows):
        columns.append(["time", *(effects.percent(row.time_share or 0) for row in rows)])
    widths = [max(map(len, column)) for column in columns]
    layout = " ".join([f"{{:<{widths[0]}}}", *(f"{{:>{width}}}" for width in widths[1:])]) + "  {}"
    short = ShortNames(row.name for row in rows)
    names = ["kernel", *(short[row.name] + _variant(row) for row in rows)]
    for index, cells in enumerate(zip(*columns, names, strict=True)):
        screen.line(layout.format(*cells), "" if index else "bold")


def _code(screen: Screen, row: InventoryRow) -> None:
    screen.space()
    screen.line(row.name + _variant(row), "bold")
    screen.paragraph(
        ", ".join(filter(None, [row.target, row.origin, *changes.usage(row.resources)])), 2, "dim"
    )
    screen.paragraph(effects.headroom_of(row.resources), 2, "dim")
    for line in (row.code or "").rstrip("\n").split("\n"):
        screen.line(line.expandtabs(4))


def _totals(screen: Screen, by: str, totals: Sequence[Total]) -> None:
    screen.space()
    screen.line(f"{'kernels':>9} {'code bytes':>14}  {by}", "bold")
    for total in totals:
        size = "-" if total.code_bytes is None else f"{total.code_bytes:,}"
        screen.line(f"{total.kernels:>9,} {size:>14}  {escaping.cut_middle(total.name, 300)}")


def show_inventory(screen: Screen, inventory: Inventory) -> None:
    """Print the report of `triage kernels`."""
    if any(row.code for row in inventory.kernels):
        for row in inventory.kernels:
            _code(screen, row)
    elif inventory.kernels:
        show_table(screen, inventory.kernels)
    for by, totals in inventory.totals.items():
        _totals(screen, by, totals)
    # Last, since a long list scrolls its start away.
    screen.verdict(inventory)
    screen.facts(effects.profile_facts(inventory.profiles))
    screen.gaps(inventory)
