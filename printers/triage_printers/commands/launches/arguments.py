"""Decodes a kernel's arguments by the types in its demangled name and the sizes in its metadata."""

from __future__ import annotations

import math
import re
import struct
from itertools import zip_longest
from typing import Iterator, Sequence

from triage_printers.commands.launches.calls import Launch
from triage_printers.commands.launches.metadata import Slot
from triage_printers.display import listed
from triage_printers.errors import BadValue
from triage_printers.folding import shorten
from triage_printers.memory import Memory
from triage_printers.number_formats import FORMATS
from triage_printers.type_names import template_arguments

SHOWN_WORDS = 16
# Bits that could be a number of either kind are also shown as a float if that is of an everyday size.
LIKELY_FLOATS = (1e-12, 1e12)

# The spellings are those of demanglers. A typedef, such as size_t, never reaches a symbol.
SPELLINGS = {
    "bool": "bool",
    "i8": "char, signed char",
    "u8": "unsigned char",
    "i16": "short",
    "u16": "unsigned short",
    "i32": "int",
    "u32": "unsigned int",
    "i64": "long, long long",
    "u64": "unsigned long, unsigned long long",
    "f16": "_Float16, half, __half, c10::Half",
    "bf16": "__bf16, std::bfloat16_t, hip_bfloat16, __hip_bfloat16, c10::BFloat16",
    "f32": "float",
    "f64": "double",
}
SCALARS = {spelling: FORMATS[name] for name, each in SPELLINGS.items() for spelling in each.split(", ")}
# float const*, float* __restrict, void (*)(int)
POINTER = re.compile(r"[*&](?: ?(?:const|volatile|(?:__)?restrict))*$|^[^<]*\(\*\)")


def parameter_types(name: str) -> list[str] | None:
    """Return the types in the last parentheses of a demangled name, or None if it has none, as in C."""
    depth = 0
    for start in reversed(range(len(name) if name.endswith(")") else 0)):
        depth += (name[start] == ")") - (name[start] == "(")
        if not depth:
            return template_arguments(f"<{name[start + 1 : -1]}>")
    return None


def argument_lines(launch: Launch, name: str, slots: Sequence[Slot] | None, memory: Memory) -> Iterator[str]:
    """Yield a line for each argument, or one that says why they cannot be told."""
    types = parameter_types(name)
    if types is not None and (slots is None or len(slots) != len(types)):
        slots = _natural_slots(types)
    if slots is None:
        where = launch.pointers or launch.buffer
        yield f"its arguments are at {where:#x}, but neither its name nor any metadata gives their types"
        return
    for index, (type, slot) in enumerate(zip_longest(types or (), slots)):
        try:
            if launch.buffer and slot is None:
                text = "<its offset is not known>"
            elif launch.buffer:
                text = _text(type, slot, launch.buffer + slot.offset, memory)
            else:
                address = memory.word(launch.pointers and launch.pointers + 8 * index)
                text = _text(type, slot or _natural_slot(type, 0), address, memory)
        except BadValue as error:
            text = f"<{error}>"
        yield f"[{index}] {shorten(type)} = {text}" if type else f"[{index}] {text}"


def _natural_slot(type: str, free: int) -> Slot | None:
    """Return the first aligned place for a pointer or a number. A name does not give a struct's size."""
    is_pointer = bool(POINTER.search(type))
    size = 8 if is_pointer else SCALARS[type].bits // 8 if type in SCALARS else 0
    return Slot(free + -free % size, size, is_pointer) if size else None


def _natural_slots(types: Sequence[str]) -> list[Slot]:
    slots = [Slot(0, 0, False)]
    for type in types:
        slot = _natural_slot(type, slots[-1].offset + slots[-1].size)
        if slot is None:
            break
        slots.append(slot)
    return slots[1:]


def _text(type: str | None, slot: Slot | None, address: int, memory: Memory) -> str:
    if slot is None:
        return f"<at {address:#x}, of unknown size>"
    data = memory.read(address, min(slot.size, 4 * (SHOWN_WORDS + 1)))
    if slot.is_pointer or (type and POINTER.search(type)):
        return f"{int.from_bytes(data, 'little'):#x}"
    if type in SCALARS and SCALARS[type].bits == 8 * slot.size:
        return SCALARS[type].exact(SCALARS[type].unpack(data, 1)[0])
    if not type and slot.size in (1, 2, 4, 8):
        return _untyped(data)
    words = (f"{word:#x}" for (word,) in struct.iter_unpack("<I", data + bytes(-len(data) % 4)))
    return f"{slot.size} bytes at {address:#x}: {{{listed(words, SHOWN_WORDS)}}}"


def _untyped(data: bytes) -> str:
    """Metadata does not tell an integer from a float, so both are shown where both make sense."""
    bits = 8 * len(data)
    text = f"i{bits} = {int.from_bytes(data, 'little', signed=True)}"
    for name in {16: ("f16", "bf16"), 32: ("f32",), 64: ("f64",)}.get(bits, ()):
        (number,) = FORMATS[name].unpack(data, 1)
        if LIKELY_FLOATS[0] < abs(number) < LIKELY_FLOATS[1] or abs(number) == math.inf:
            text += f", or {name} = {FORMATS[name].exact(number)}"
    return text
