"""Reads from the output of LLDB's commands what its API does not tell."""

from __future__ import annotations

import re
from typing import NamedTuple

import lldb

#   Variable: id = {0x6b}, name = "b", type = "__bf16", valid ranges = <block>, location = DW_OP_reg8 R8, ...
VARIABLE = re.compile(r'Variable: id = \S+ name = "([^"]*)", type = "([^"]*)"(.*)')


class VariableEntry(NamedTuple):
    """A variable's type and DWARF location, as `image lookup` prints them."""

    type: str
    location: str


def output(target: lldb.SBTarget, command: str) -> str:
    """Run an LLDB command and return what it prints."""
    result = lldb.SBCommandReturnObject()
    target.GetDebugger().GetCommandInterpreter().HandleCommand(command, result)
    return result.GetOutput() or ""


def variable_entries(variable: lldb.SBValue) -> list[VariableEntry]:
    """Return the entries of all variables of this name at the frame's pc, innermost scope first."""
    frame = variable.GetFrame()
    if not frame.IsValid():
        return []
    # A caller's pc is past its call, and maybe past the scope.
    address = frame.GetPC() - (frame.GetPC() != frame.GetThread().GetFrameAtIndex(0).GetPC())
    dump = output(variable.GetTarget(), f"image lookup --verbose --address {address:#x}")
    return [
        VariableEntry(type, rest) for name, type, rest in VARIABLE.findall(dump) if name == variable.GetName()
    ]
