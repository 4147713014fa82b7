"""Tells `__bf16` from `_Float16`. LLDB turns both into `__fp16`, but its dumps keep the name."""

from __future__ import annotations

import re

import lldb

from triage_printers.values import Program

SPELLINGS = ("__bf16", "_Float16", "__fp16")
#   Variable: id = {0x0000006b}, name = "b", type = "__bf16", valid ranges = <block>, ...
VARIABLE = re.compile(r'Variable: id = \S+ name = "([^"]*)", type = "([^"]*)"')


def half_float_spellings(value: lldb.SBValue, program: Program) -> list[str]:
    """One spelling if the program or the variable's own entry allows only one."""
    target = value.GetTarget()
    used = program.remember("half floats", lambda: [name for name in SPELLINGS if _defines(target, name)])
    if "__bf16" not in used or len(used) == 1:
        return used[:1] or ["__fp16"]
    declared = _declared_type(value)
    return [declared] if declared in SPELLINGS else used[:2]


def _defines(target: lldb.SBTarget, name: str) -> bool:
    return f'name = "{name}"' in _output(target, f"image lookup --type {name}")


def _declared_type(value: lldb.SBValue) -> str | None:
    """Only for a frame's variables: a member has no declaration, and the dump omits a global's type."""
    if not value.GetDeclaration().IsValid() or value.GetValueType() == lldb.eValueTypeVariableGlobal:
        return None
    address = value.GetFrame().GetPC()
    dump = _output(value.GetTarget(), f"image lookup --verbose --address {address:#x}")
    types = {type for name, type in VARIABLE.findall(dump) if name == value.GetName()}
    return str(types.pop()) if len(types) == 1 else None


def _output(target: lldb.SBTarget, command: str) -> str:
    result = lldb.SBCommandReturnObject()
    target.GetDebugger().GetCommandInterpreter().HandleCommand(command, result)
    return result.GetOutput() or ""
