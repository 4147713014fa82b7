"""The debugger command `triage view`."""

from __future__ import annotations

from triage_printers.buffers.buffer import Buffer, index_at
from triage_printers.buffers.statistics import Statistics
from triage_printers.commands.operands import buffers
from triage_printers.commands.session import Session

SHOWN_ROWS = 32
SHOWN_COLUMNS = 16


def run(session: Session, argument: str) -> str:
    """Return the statistics and the matrix of the numbers that an expression holds or points to."""
    (buffer,), notes = buffers(session, "view", argument, 1)
    if not buffer.count:
        return f"{buffer.title}: no numbers"
    return "\n".join([*summary(buffer), *notes, *matrix(buffer)])


def summary(buffer: Buffer) -> list[str]:
    """Give the extremes of the finite numbers, count the others, and say where the first of those are."""
    found, exact = Statistics(buffer), buffer.format.exact
    extremes = (
        f"min {exact(found.low)}, max {exact(found.high)}" if found.low <= found.high else "none finite"
    )
    firsts = [
        f"first {name} at {buffer.index_text(tally.first)}"
        for name, tally in (("NaN", found.nans), ("Inf", found.infinities))
        if tally.first is not None
    ]
    counts = f"NaN {found.nans.count}, Inf {found.infinities.count}"
    return [f"{buffer.title}: {extremes}, {counts}", *([", ".join(firsts)] if firsts else [])]


def matrix(buffer: Buffer) -> list[str]:
    """Return a line for each row. A vector is wrapped, and each of its lines begins with its first index."""
    is_vector = len(buffer.shape) <= 1
    width = SHOWN_COLUMNS if is_vector else buffer.shape[-1]
    table = []
    for part, rows in enumerate(_ends(-(-buffer.count // width), SHOWN_ROWS)):
        table += [["..."]] * part
        for row in rows:
            index = index_at(row * width, buffer.axes) if is_vector else index_at(row, buffer.axes[:-1])
            cells = _cells(buffer, row * width, min(width, buffer.count - row * width))
            table.append([f"[{','.join(map(str, index))}]", *cells])
    widths = [max(len(line[at]) for line in table if at < len(line)) for at in range(len(table[0]))]
    return ["  ".join(cell.rjust(size) for cell, size in zip(line, widths)) for line in table]


def _cells(buffer: Buffer, position: int, count: int) -> list[str]:
    cells: list[str] = []
    for part, columns in enumerate(_ends(count, SHOWN_COLUMNS)):
        cells += ["..."] * part
        cells += map(buffer.format.brief, buffer.numbers(position + columns.start, len(columns)))
    return cells


def _ends(count: int, limit: int) -> list[range]:
    """Return all the indices, or the first and the last ones if there are too many."""
    return [range(count)] if count <= limit else [range(limit // 2), range(count - limit // 2, count)]
