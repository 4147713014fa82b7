"""IValue, the boxed value on the stack of the dispatcher and of TorchScript."""

from __future__ import annotations

import struct

from triage_printers.display import MOST_LISTED, Display, listed
from triage_printers.errors import BadValue
from triage_printers.families.torch.enums import names
from triage_printers.families.torch.scalars import device_text
from triage_printers.families.torch.tensor import tensor_display
from triage_printers.memory import Memory, words
from triage_printers.registry import printer
from triage_printers.values import Value

# The numbers of the later tags differ between releases.
STABLE_TAGS = ["None", "Tensor", "Storage", "Double", "ComplexDouble", "Int"]
MOST_TAGS = 64
NUMBER_CODES = {"Double": "<d", "Int": "<q", "UInt": "<Q"}
IVALUE_SIZE = 16
# What a counted object holds comes after its vtable and its counts.
CONTENT = 16
INLINE_TUPLE_ITEMS = 3
DEEPEST = 4


@printer("c10::IValue", pointers=True)
def ivalue(value: Value) -> Display:
    """Show an IValue as what it holds."""
    return ivalue_display(Memory(value.program), *words(value, 2, "payload"))


def ivalue_display(memory: Memory, payload: int, tag_word: int, depth: int = 0) -> Display:
    """Show the IValue that is made of these two words."""
    tags, number = names(memory.program).tags, tag_word & 0xFFFFFFFF
    if number >= (len(tags) or MOST_TAGS):
        raise BadValue("invalid IValue")
    if number >= len(tags or STABLE_TAGS):
        return Display(f"<tag {number}, unnamed without PyTorch's headers: {payload:#x}>")
    tag = (tags or STABLE_TAGS)[number]
    return tensor_display(memory, payload) if tag == "Tensor" else Display(_text(memory, tag, payload, depth))


def _text(memory: Memory, tag: str, payload: int, depth: int) -> str:
    data = struct.pack("<Q", payload)
    if tag in ("None", "Uninitialized"):
        return tag
    if tag in NUMBER_CODES:
        return repr(struct.unpack(NUMBER_CODES[tag], data)[0])
    if tag == "Bool":
        return "true" if data[0] else "false"
    if tag == "Device":
        return device_text(*struct.unpack_from("bb", data))
    if tag == "ComplexDouble":
        return repr(complex(*struct.unpack("<dd", memory.read(payload + CONTENT, 16))))
    if tag == "String":
        return f'"{memory.std_string(payload + CONTENT)}"'
    if tag == "GenericList":
        return f"[{_items(memory, *_vector(memory, payload + CONTENT), depth)}]"
    if tag == "Tuple":
        inline, storage = memory.word(payload + CONTENT), payload + CONTENT + 8
        if inline > INLINE_TUPLE_ITEMS:
            raise BadValue(f"invalid size {inline}")
        address, count = (storage, inline) if inline else _vector(memory, storage)
        return f"({_items(memory, address, count, depth)}{',' * (count == 1)})"
    return f"<{tag} at {payload:#x}>"


def _vector(memory: Memory, address: int) -> tuple[int, int]:
    start, end = memory.unpack("QQ", address)
    return start, (end - start) // IVALUE_SIZE


def _items(memory: Memory, address: int, count: int, depth: int) -> str:
    memory.check_array(address, count, IVALUE_SIZE)
    if count and depth >= DEEPEST:
        return "..."
    items = memory.unpack(f"{2 * min(count, MOST_LISTED)}Q", address)
    pairs = zip(items[::2], items[1::2])
    return listed(ivalue_display(memory, payload, tag, depth + 1).summary for payload, tag in pairs)
