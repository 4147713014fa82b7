"""Strings, arrays, APInt and Expected."""

from __future__ import annotations

import re

from triage_printers.contents import array_source
from triage_printers.display import Children, Display
from triage_printers.errors import BadValue, UnknownLayout
from triage_printers.families.llvm.big_numbers import apint_bits, float_text, signed
from triage_printers.memory import Memory, address_of, expect_member, type_argument, words
from triage_printers.registry import printer
from triage_printers.rendering import text_of
from triage_printers.values import Type, Value

# vtable for llvm::StringError
VTABLE = re.compile(r"vtable for (.+)")


def pointer_and_length(value: Value) -> tuple[int, int]:
    """Return a StringRef's or ArrayRef's members. They are read by name, as one may be optimised out."""
    data = value.get("Data")
    if data:
        return data.integer(), value["Length"].integer()
    address, count = words(value, 2, "Data")
    return address, count


def array_display(memory: Memory, address: int, count: int, item: Type) -> Display:
    """Show `count` items at this address as a container."""
    memory.check_array(address, count, item.size)
    children = Children(count, lambda index: memory.program.value_at(address + index * item.size, item))
    return Display(f"size={count}", children, source=lambda: array_source(memory, address, count, item))


@printer("llvm::String(?:Ref|Literal)")
def string_ref(value: Value) -> Display:
    """Show a StringRef as its text."""
    return Display(Memory(value.program).quoted(*pointer_and_length(value)))


@printer("llvm::(?:Mutable|Owning)?ArrayRef", children=True)
def array_ref(value: Value) -> Display:
    """Show an ArrayRef as a container."""
    address, count = pointer_and_length(value)
    return array_display(Memory(value.program), address, count, type_argument(value, 0))


def _small_vector(value: Value, item_size: int) -> tuple[int, int]:
    """Return the address and the count of the elements. Vectors of tiny elements count in 64 bits."""
    if value.get("BeginX"):
        address, count, capacity = (value[name].integer() for name in ("BeginX", "Size", "Capacity"))
    else:
        expect_member(value, "BeginX")
        layout = "QQQ" if item_size < 4 else "QII"
        address, count, capacity = Memory(value.program).unpack(layout, address_of(value))
    if count > capacity:
        raise BadValue(f"invalid size {count}")
    return address, count


@printer("llvm::SmallVector(?:Impl)?", children=True)
def small_vector(value: Value) -> Display:
    """Show a SmallVector as a container."""
    try:
        item = type_argument(value, 0)
    except UnknownLayout:  # An empty one needs no type for its elements.
        if _small_vector(value, 8)[1]:
            raise
        return Display("size=0")
    return array_display(Memory(value.program), *_small_vector(value, item.size), item)


@printer("llvm::SmallString")
def small_string(value: Value) -> Display:
    """Show a SmallString as its text."""
    return Display(Memory(value.program).quoted(*_small_vector(value, 1)))


@printer("llvm::APS?Int")
def apint(value: Value) -> Display:
    """Show an APInt or APSInt with its width."""
    storage, rest = words(value, 2, "U")
    width = rest & 0xFFFFFFFF
    bits = apint_bits(Memory(value.program), storage, width)
    is_unsigned = value.get("IsUnsigned")
    if is_unsigned:
        return Display(f"u{width} {bits}" if is_unsigned.integer() else f"i{width} {signed(bits, width)}")
    number = signed(bits, width)
    return Display(f"i{width} {number}" + (f" (unsigned {bits})" if number < 0 else ""))


@printer("llvm::APFloat")
def apfloat(value: Value) -> Display:
    """Show an APFloat as a number."""
    expect_member(value, "U")
    return Display(float_text(Memory(value.program), address_of(value)))


def _error_text(memory: Memory, payload: int) -> str:
    match = VTABLE.match(memory.program.symbol_at(memory.word(payload)) or "")
    if not match:
        raise BadValue(f"invalid error at {payload:#x}")
    if match.group(1) == "llvm::StringError":
        return f'error "{memory.std_string(payload + 8)}"'
    return f"error {match.group(1)} at {payload:#x}"


@printer("llvm::Error")
def error(value: Value) -> Display:
    """Show an Error as its message, its class or "success"."""
    payload = words(value, 1, "Payload")[0] & ~1  # The low bit says whether it was checked.
    return Display(_error_text(Memory(value.program), payload) if payload else "success")


@printer("llvm::Expected")
def expected(value: Value) -> Display:
    """Show an Expected as its value or its error."""
    memory = Memory(value.program)
    if value["HasError"].integer():
        payload = memory.word(address_of(value))
        return Display(_error_text(memory, payload) if payload else "error (already taken)")
    address = address_of(value)
    if value.type.name.rstrip("> ").endswith("&"):
        address = memory.word(address)
    return Display(f"value {text_of(value.program.value_at(address, type_argument(value, 0)))}")
