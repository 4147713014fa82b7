"""Affine maps."""

from __future__ import annotations

from triage_printers.display import MOST_LISTED, listed
from triage_printers.errors import BadValue
from triage_printers.families.mlir.storage import Storage

OPERATORS = ("+", "*", "mod", "floordiv", "ceildiv")
CONSTANT, DIMENSION, SYMBOL = 5, 6, 7


def _parts(storage: Storage, affine_map: int) -> tuple[list[str], list[str], list[str]]:
    dimensions, symbols, count = storage.unpack("III", affine_map)
    results = storage.unpack(f"{min(count, MOST_LISTED)}Q", affine_map + 24)
    return (
        [f"d{index}" for index in range(min(dimensions, MOST_LISTED))],
        [f"s{index}" for index in range(min(symbols, MOST_LISTED))],
        [_expression(storage, result) for result in results],
    )


def map_text(storage: Storage, affine_map: int) -> str:
    """Return an affine map's text, such as `(d0, d1) -> (d1, d0)`."""
    dimensions, symbols, results = _parts(storage, affine_map)
    return f"({listed(dimensions)}){f'[{listed(symbols)}]' if symbols else ''} -> ({listed(results)})"


def is_identity_map(storage: Storage, affine_map: int) -> bool:
    """Return whether an affine map's results are just its dimensions."""
    dimensions, _, results = _parts(storage, affine_map)
    return dimensions == results


def _expression(storage: Storage, expression: int, is_factor: bool = False) -> str:
    kind, position = storage.unpack("8xII", expression)
    if kind in (DIMENSION, SYMBOL):
        return f"{'d' if kind == DIMENSION else 's'}{position}"
    if kind == CONSTANT:
        return str(storage.unpack("q", expression + 16)[0])
    if kind >= len(OPERATORS):
        raise BadValue("invalid affine expression")
    with storage.nested():
        left, right = (_expression(storage, side, kind > 0) for side in storage.unpack("QQ", expression + 16))
    text = f"{left} {OPERATORS[kind]} {right}"
    return f"({text})" if is_factor else text
