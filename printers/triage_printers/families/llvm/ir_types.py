"""llvm::Type in raw memory, in the syntax of LLVM IR."""

from __future__ import annotations

from triage_printers.display import MOST_LISTED, listed
from triage_printers.errors import BadValue
from triage_printers.families.llvm.release import Release
from triage_printers.memory import Memory

DEEPEST = 8
# What the subclasses add after llvm::Type's 24 bytes.
STRUCT_NAME = TARGET_NAME = 24
ELEMENT_COUNT = 32
STRUCT_IS_PACKED = 2
COMPOSITES = (
    "Integer",
    "Pointer",
    "Array",
    "FixedVector",
    "ScalableVector",
    "Function",
    "Struct",
    "TargetExt",
)


def type_text(memory: Memory, address: int, depth: int = 0) -> str:
    """Return the text of the llvm::Type at this address."""
    context, header, count, contained = memory.unpack("QIIQ", address)
    kind, data = Release(memory.program).type_kinds().get(header & 0xFF), header >> 8
    if kind is None or not memory.is_readable(context) or depth > 4 * DEEPEST:
        raise BadValue("invalid llvm::Type")
    if kind not in COMPOSITES:
        return kind.lower()
    if kind == "Integer":
        return f"i{data}"
    if kind == "Struct" and memory.word(address + STRUCT_NAME):
        entry = memory.word(address + STRUCT_NAME)
        return f"%{memory.string(entry + 16, memory.word(entry))}"
    if depth >= DEEPEST:
        return "..."
    parts = [
        type_text(memory, each, depth + 1) for each in memory.word_array(contained, count, MOST_LISTED + 1)
    ]
    if kind == "TargetExt":
        name, length, integers = memory.unpack("QQQ", address + TARGET_NAME)
        numbers = memory.unpack(f"{min(data, MOST_LISTED)}I", integers)
        return f"target({listed([memory.quoted(name, length), *parts, *numbers])})"
    if kind == "Pointer":
        space = f" addrspace({data})" if data else ""
        return f"{parts[0]}{space}*" if parts else f"ptr{space}"
    if kind == "Struct":
        body = f"{{ {listed(parts)} }}" if parts else "{}"
        return f"<{body}>" if data & STRUCT_IS_PACKED else body
    if not parts:
        raise BadValue("invalid llvm::Type")
    if kind == "Function":
        return f"{parts[0]} ({listed([*parts[1:], '...'] if data else parts[1:])})"
    if kind == "Array":
        return f"[{memory.word(address + ELEMENT_COUNT)} x {parts[0]}]"
    scale = "vscale x " if kind == "ScalableVector" else ""
    return f"<{scale}{memory.u32(address + ELEMENT_COUNT)} x {parts[0]}>"
