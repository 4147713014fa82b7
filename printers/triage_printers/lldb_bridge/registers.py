"""The bytes of a value that is not in memory. LLDB fills with zeros the pieces that the optimiser dropped."""

from __future__ import annotations

import re
from typing import Callable, List, Optional

import lldb

from triage_printers.lldb_bridge.dumps import variable_entries

# None stands for a byte that is gone.
RegisterBytes = List[Optional[int]]
# location = DW_OP_reg5 RDI, DW_OP_piece 0x4, DW_OP_piece 0x8
PIECE = re.compile(r"DW_OP_piece (0x[0-9a-f]+)")


def register_bytes(
    value: lldb.SBValue, size: int, offset_of: Callable[[lldb.SBValue, list[str]], int]
) -> RegisterBytes:
    """Return the bytes of a value in registers.

    `offset_of` tells where in a variable some nested members lead.
    """
    error = lldb.SBError()
    data = value.GetData().ReadRawData(error, 0, size) if size else None
    if value.GetError().Fail() or error.Fail() or not data:
        return [None] * size
    name, *members = (value.path or "").split(".")
    variable = value.GetFrame().FindVariable(name) if members else value
    gone = _optimized_out_ranges(variable)
    offset = offset_of(variable, members) if gone else 0
    return [None if any(offset + at in each for each in gone) else byte for at, byte in enumerate(data)]


def _optimized_out_ranges(variable: lldb.SBValue) -> list[range]:
    """Return the bytes with no location: a DWARF piece with no operation, and all after the last piece."""
    declaration = variable.GetDeclaration()
    if not declaration.IsValid():
        return []
    entries = [each.location for each in variable_entries(variable)]
    same_line = [each for each in entries if f":{declaration.GetLine()}:" in f"{each}:"]
    *parts, _ = PIECE.split((same_line or entries or [""])[0])
    gone, start = [], 0
    for operations, size in zip(parts[::2], parts[1::2]):
        if "DW_OP_" not in operations:
            gone.append(range(start, start + int(size, 16)))
        start += int(size, 16)
    return [*gone, range(start, variable.GetByteSize())] if parts else []
