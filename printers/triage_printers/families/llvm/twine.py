"""Twine: a tree of pieces, shown as the string that they make."""

from __future__ import annotations

from triage_printers.display import Display, escaped
from triage_printers.errors import BadValue, UnknownLayout
from triage_printers.memory import SIDECAR_HINT, Memory
from triage_printers.registry import printer
from triage_printers.values import Kind, Value

MOST_NODES = 128
# The member of the union for each kind of number. Before LLVM 22, the wide ones are pointers.
NUMBERS = {
    "DecUIKind": "decUI",
    "DecIKind": "decI",
    "DecULKind": "decUL",
    "DecLKind": "decL",
    "DecULLKind": "decULL",
    "DecLLKind": "decLL",
    "UHexKind": "uHex",
}


@printer("llvm::Twine")
def twine(value: Value) -> Display:
    """Show a Twine as the string that its pieces make."""
    if not value.type.is_complete:
        raise UnknownLayout(f"it is incomplete; {SIDECAR_HINT}")
    kinds = {number: name for name, number in value["LHSKind"].type.enumerators()}
    memory = Memory(value.program)
    pieces = []
    pending = [(value, "RHS"), (value, "LHS")]
    for _ in range(2 * MOST_NODES):
        node, side = pending.pop()
        kind = kinds.get(node[f"{side}Kind"].integer())
        if kind == "TwineKind":
            inner = node[side]["twine"].element(0)
            pending += [(inner, "RHS"), (inner, "LHS")]
        else:
            pieces.append(_piece(memory, kind, node[side]))
        if not pending:
            return Display(f'"{"".join(pieces)}"')
    raise BadValue("cyclic or very deep Twine")


def _piece(memory: Memory, kind: str | None, child: Value) -> str:
    if kind == "EmptyKind":
        return ""
    if kind == "CStringKind":
        return memory.c_string(child["cString"].integer())
    if kind == "StdStringKind":
        return memory.std_string(child["stdString"].integer())
    if kind in ("PtrAndLengthKind", "StringLiteralKind"):
        return memory.string(
            child["ptrAndLength"]["ptr"].integer(), child["ptrAndLength"]["length"].integer()
        )
    if kind == "CharKind":
        return escaped(child["character"].data())
    if kind in NUMBERS:
        member = child[NUMBERS[kind]]
        number = (member.element(0) if member.type.kind is Kind.POINTER else member).integer()
        return f"{number:x}" if kind == "UHexKind" else str(number)
    if kind == "FormatvObjectKind":
        return "<formatv>"
    raise BadValue("null" if kind == "NullKind" else "invalid Twine")
