"""The debugger command `triage view`."""

from __future__ import annotations

import math
import re
from typing import Sequence

from triage_printers.commands.session import Session
from triage_printers.commands.table import usage
from triage_printers.contents import contents_of
from triage_printers.errors import CommandError
from triage_printers.memory import Memory
from triage_printers.number_formats import FORMATS, Format, find_format
from triage_printers.values import Kind

# buffer + 4 bf16 4x8, tensor f32 [2, 3]
ARGUMENTS = re.compile(r"(.*\S)\s+(\w+)\s+[\[(]?(\d{1,30}(?:(?:x|, ?)\d{1,30})*)[\])]?")
MOST_NUMBERS = 1 << 20
SHOWN_ROWS = 32
SHOWN_COLUMNS = 16


def run(session: Session, argument: str) -> str:
    """Return the statistics and the matrix of the numbers that an expression holds or points to."""
    match = ARGUMENTS.fullmatch(argument)
    if not match:
        raise CommandError(f"{usage('view')}, such as: triage view p bf16 4x8")
    expression, spelling, dimensions = match.groups()
    format = find_format(spelling)
    if format is None:
        raise CommandError(f"no number format {spelling}; use one of {', '.join(FORMATS)}")
    shape = [int(size) for size in re.findall(r"\d+", dimensions)]
    count = math.prod(shape)
    if not 0 < count <= MOST_NUMBERS:
        raise CommandError(f"the shape has {count} numbers; the limits are 1 and {MOST_NUMBERS}")
    numbers = format.unpack(_bytes(session, expression, (count * format.bits + 7) // 8), count)
    title = f"{format.name}[{'x'.join(map(str, shape))}]"
    return "\n".join([f"{title}: {statistics(numbers, format)}", *matrix(numbers, shape, format)])


def _bytes(session: Session, expression: str, size: int) -> bytes:
    value = session.evaluate(expression)
    # A narrower variable is no address: it holds packed numbers, as a register does.
    is_integer = value.type.kind in (Kind.SIGNED, Kind.UNSIGNED)
    if is_integer and (value.type.size == 8 or expression[0].isdigit()):
        return Memory(value.program).read(value.integer(), size)
    data = contents_of(value, size)
    if len(data) < size:
        raise CommandError(f"the shape needs {size} bytes, and the value has {len(data)}")
    return data


def statistics(numbers: Sequence[float], format: Format) -> str:
    """Give the minimum and the maximum of the finite numbers, and count the others."""
    finite = [number for number in numbers if math.isfinite(number)]
    nans = sum(map(math.isnan, numbers))
    extremes = (
        f"min {format.exact(min(finite))}, max {format.exact(max(finite))}" if finite else "none finite"
    )
    return f"{extremes}, NaN {nans}, Inf {len(numbers) - len(finite) - nans}"


def matrix(numbers: Sequence[float], shape: Sequence[int], format: Format) -> list[str]:
    """Return a line for each row. A vector is wrapped, and each of its lines begins with its first index."""
    is_vector = len(shape) == 1
    width = SHOWN_COLUMNS if is_vector else shape[-1]
    table = []
    for row in _ends(-(-len(numbers) // width), SHOWN_ROWS):
        if row is None:
            table.append(["..."])
            continue
        cells = numbers[row * width : (row + 1) * width]
        label = str(row * width) if is_vector else _indices(row, shape[:-1])
        shown = ["..." if at is None else format.brief(cells[at]) for at in _ends(len(cells), SHOWN_COLUMNS)]
        table.append([f"[{label}]", *shown])
    widths = [max(len(line[at]) for line in table if at < len(line)) for at in range(len(table[0]))]
    return ["  ".join(cell.rjust(size) for cell, size in zip(line, widths)) for line in table]


def _ends(count: int, limit: int) -> list[int | None]:
    """Return all indices, or the first and the last ones with None between them."""
    if count <= limit:
        return list(range(count))
    return [*range(limit // 2), None, *range(count - limit // 2, count)]


def _indices(row: int, shape: Sequence[int]) -> str:
    indices: list[int] = []
    for size in reversed(shape):
        row, index = divmod(row, size)
        indices.insert(0, index)
    return ",".join(map(str, indices))
