"""The IREE runtime's status, string view and buffer view."""

from __future__ import annotations

from triage_printers.display import Display
from triage_printers.errors import BadValue, UnknownLayout
from triage_printers.memory import SIDECAR_HINT, Memory, address_of, offset_in, present_offsets
from triage_printers.registry import printer
from triage_printers.status_codes import CANONICAL_CODES
from triage_printers.values import Value

STATUS_CODES = (*CANONICAL_CODES, "DEFERRED", "INCOMPATIBLE")
CODE_MASK = 0x1F
# Where a status has its parts if it was built with source locations and messages, as it is by default.
STATUS_OFFSETS = {"file": 16, "line": 24, "message": 32}
PAYLOAD_OFFSETS = {"next": 0, "type": 8, "message": 40}
MESSAGE_PAYLOAD = 1
MOST_ANNOTATIONS = 16
BUFFER_VIEW_OFFSETS = {"element_type": 32, "byte_length": 40, "shape_rank": 48, "shape": 56}
MOST_DIMENSIONS = 128
# By the top byte of an element type. The low byte is the count of bits.
NUMERICAL_TYPES = {
    0x00: "*{}",
    0x10: "i{}",
    0x11: "si{}",
    0x12: "ui{}",
    0x13: "i1",
    0x20: "f{}",
    0x21: "f{}",
    0x22: "bf{}",
    0x23: "complex{}",
    0x24: "f8E5M2",
    0x25: "f8E4M3FN",
    0x26: "f8E5M2FNUZ",
    0x27: "f8E4M3FNUZ",
    0x28: "f8E8M0FNU",
}


@printer("iree_(?:mutable_)?string_view_t")
def string_view(value: Value) -> Display:
    """Show a string view as its text."""
    return Display(Memory(value.program).quoted(value["data"].integer(), value["size"].integer()))


@printer("iree_status_t")
def status(value: Value) -> Display:
    """Show a status, which is a pointer to any details with the code in its low bits."""
    code, storage = value.integer() & CODE_MASK, value.integer() & ~CODE_MASK
    if code >= len(STATUS_CODES) or (storage and not code):
        raise BadValue(f"invalid status {value.integer():#x}")
    if not storage:
        return Display(STATUS_CODES[code])
    try:
        return Display(STATUS_CODES[code] + _details(Memory(value.program), storage))
    except BadValue as error:
        return Display(f"{STATUS_CODES[code]} <{error}>")


@printer("iree::Status")
def cpp_status(value: Value) -> Display:
    """Show the C++ wrapper of a status."""
    return status(value["value_"])


def _details(memory: Memory, storage: int) -> str:
    """Return a status's messages and source location. IREE_STATUS_FEATURES decides which of them exist."""
    places = present_offsets(memory.program.complete_type("iree_status_storage_t"), STATUS_OFFSETS)
    origin = ""
    if "file" in places and memory.word(storage + places["file"]):
        file = memory.c_string(memory.word(storage + places["file"]))
        origin = f" ({file}:{memory.u32(storage + places['line'])})"
    messages = [memory.string_of(storage + places["message"])] if "message" in places else []
    text = "; ".join(filter(None, messages + _annotations(memory, memory.word(storage))))
    return (f": {text}" if text else "") + origin


def _annotations(memory: Memory, payload: int) -> list[str]:
    messages = []
    seen: set[int] = set()
    while payload and payload not in seen and len(seen) < MOST_ANNOTATIONS:
        seen.add(payload)
        if memory.u32(payload + PAYLOAD_OFFSETS["type"]) == MESSAGE_PAYLOAD:
            messages.append(memory.string_of(payload + PAYLOAD_OFFSETS["message"]))
        payload = memory.word(payload + PAYLOAD_OFFSETS["next"])
    return [*messages, "..."] if payload else messages


@printer("iree_hal_buffer_view_t", pointers=True)
def buffer_view(value: Value) -> Display:
    """Show a buffer view as IREE's tools do: `4x8xf16`.

    The struct is private to one source file of the runtime.
    """
    memory, address = Memory(value.program), address_of(value)
    type = value.type if value.type.is_complete else value.program.complete_type("iree_hal_buffer_view_t")
    places = {name: offset_in(type, name) for name in BUFFER_VIEW_OFFSETS} if type else BUFFER_VIEW_OFFSETS
    element, rank = memory.u32(address + places["element_type"]), memory.word(address + places["shape_rank"])
    if rank > MOST_DIMENSIONS:
        raise BadValue(f"invalid rank {rank}")
    is_narrow = type is not None and type.path_to("shape")[-1].type.target().size == 4
    shape = memory.unpack(f"{rank}{'I' if is_narrow else 'Q'}", address + places["shape"])
    if element >> 24 not in NUMERICAL_TYPES or element & 0xFFFF00:
        if type:
            raise BadValue(f"invalid element type {element:#x}")
        raise UnknownLayout(f"it is damaged, or from a release that we do not know; {SIDECAR_HINT}")
    name = NUMERICAL_TYPES[element >> 24].format(element & 0xFF)
    return Display(
        f"{'x'.join([*map(str, shape), name])} ({memory.word(address + places['byte_length'])} bytes)"
    )
