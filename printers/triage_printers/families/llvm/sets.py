"""DenseSet, SetVector and SmallPtrSet."""

from __future__ import annotations

from typing import NamedTuple

from triage_printers.contents import vector_items
from triage_printers.display import Children, Display
from triage_printers.errors import BadValue, UnknownLayout
from triage_printers.families.llvm.adt import array_display, small_vector
from triage_printers.families.llvm.maps import MOST_BUCKETS_SCANNED, dense_entries
from triage_printers.memory import Memory, address_of, expect_member, type_argument
from triage_printers.registry import printer
from triage_printers.values import Value

EMPTY, TOMBSTONE = (1 << 64) - 1, (1 << 64) - 2


@printer("llvm::(?:Small)?DenseSet", children=True)
def dense_set(value: Value) -> Display:
    """Show a DenseSet or SmallDenseSet as its items. It is a map whose buckets hold only a key."""
    item = type_argument(value, 0)
    count, found = dense_entries(value["TheMap"], item, item.size)
    return Display(f"size={count}", Children(count, lambda index: value.program.value_at(found[index], item)))


@printer("llvm::(?:Small)?SetVector", children=True)
def set_vector(value: Value) -> Display:
    """Show a SetVector as its items, in the order in which they were inserted."""
    vector = value["vector_"]
    items = vector_items(vector)
    return array_display(Memory(value.program), *items) if items else small_vector(vector)


class PointerTable(NamedTuple):
    """A SmallPtrSet's array. `used` counts its pointers, and before LLVM 21 its tombstones too."""

    address: int
    capacity: int
    used: int
    is_small: bool


@printer("llvm::SmallPtrSet(?:Impl)?", children=True)
def small_pointer_set(value: Value) -> Display:
    """Show a SmallPtrSet as its pointers. A small one is a plain array, and a large one a hash table."""
    memory, item = Memory(value.program), type_argument(value, 0)
    table = _pointer_table(memory, value)
    if table.used > table.capacity or (not table.is_small and table.capacity & (table.capacity - 1)):
        raise BadValue(f"invalid size {table.used}")
    count = table.used if table.is_small else table.capacity
    memory.check_array(table.address, count, 8)
    if count > MOST_BUCKETS_SCANNED:
        raise BadValue(f"too large: {count} buckets")
    slots = memory.unpack(f"{count}Q", table.address)
    found = [table.address + 8 * index for index, slot in enumerate(slots) if slot < TOMBSTONE]
    if table.used not in (len(found), count - slots.count(EMPTY)):
        raise BadValue(f"invalid size {table.used}")
    children = Children(len(found), lambda index: value.program.value_at(found[index], item))
    return Display(f"size={len(found)}", children)


def _pointer_table(memory: Memory, value: Value) -> PointerTable:
    if value.get("CurArray"):
        address, flag = value["CurArray"].integer(), value.get("IsSmall")
        is_small = bool(flag.integer()) if flag else value["SmallArray"].integer() == address
        used = value.member("NumNonEmpty", "NumEntries").integer()
        return PointerTable(address, value["CurArraySize"].integer(), used, is_small)
    expect_member(value, "CurArray")
    # A build with assertions puts a counter before the members.
    for start in (address_of(value), address_of(value) + 8):
        first, second = memory.unpack("QQ", start)
        # The inline array follows the members. Before LLVM 20, the first member always points to it.
        if first == start + 32:
            return PointerTable(second, memory.u32(start + 16), memory.u32(start + 20), second == first)
        if memory.is_readable(first):
            return PointerTable(first, memory.u32(start + 8), memory.u32(start + 12), first == start + 24)
    raise UnknownLayout("it is damaged, or from a release that we do not know")
