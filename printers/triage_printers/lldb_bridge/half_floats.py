"""Tells `__bf16` from `_Float16`. LLDB turns both into `__fp16`, but its dumps keep the name."""

from __future__ import annotations

import lldb

from triage_printers.lldb_bridge.dumps import output, variable_entries
from triage_printers.values import Program

SPELLINGS = ("__bf16", "_Float16", "__fp16")


def half_float_spellings(value: lldb.SBValue, program: Program) -> list[str]:
    """Return the types that a half float may have. The program's types or the variable's may leave one."""
    target = value.GetTarget()
    used = program.remember("half floats", lambda: [name for name in SPELLINGS if _defines(target, name)])
    if "__bf16" not in used or len(used) == 1:
        return used[:1] or ["__fp16"]
    declared = _declared_type(value)
    return [declared] if declared in SPELLINGS else used[:2]


def _defines(target: lldb.SBTarget, name: str) -> bool:
    return f'name = "{name}"' in output(target, f"image lookup --type {name}")


def _declared_type(value: lldb.SBValue) -> str | None:
    """Return the declared type of a frame's variable.

    A member has no declaration, and the dump omits a global's type.
    """
    if not value.GetDeclaration().IsValid() or value.GetValueType() == lldb.eValueTypeVariableGlobal:
        return None
    types = {entry.type for entry in variable_entries(value)}
    return types.pop() if len(types) == 1 else None
