"""DenseMap and StringMap."""

from __future__ import annotations

import struct
from collections import Counter
from itertools import islice
from typing import Callable, Iterator, NamedTuple

from triage_printers.display import Children, Display
from triage_printers.errors import BadValue, UnknownLayout
from triage_printers.memory import Memory, address_of, expect_member, type_argument
from triage_printers.registry import printer
from triage_printers.rendering import text_of
from triage_printers.type_names import template_arguments
from triage_printers.values import Kind, Type, Value

BUCKETS_PER_READ = 1024
MOST_BUCKETS_SCANNED = 1 << 21
TOMBSTONE_POINTERS = (1 << 64) - (1 << 16)


class LazyAddresses:
    """The addresses of a map's entries by index. No more of them are sought than are asked for."""

    def __init__(self, addresses: Iterator[int]) -> None:
        self._addresses = addresses
        self._found: list[int] = []

    def __getitem__(self, index: int) -> int:
        self._found.extend(islice(self._addresses, max(index + 1 - len(self._found), 0)))
        if index >= len(self._found):
            raise BadValue("no more entries found")
        return self._found[index]


def _buckets(memory: Memory, table: int, count: int, size: int) -> Iterator[tuple[int, bytes]]:
    count = min(count, MOST_BUCKETS_SCANNED)
    for first in range(0, count, BUCKETS_PER_READ):
        data = memory.read(table + first * size, min(BUCKETS_PER_READ, count - first) * size)
        for offset in range(0, len(data), size):
            yield table + first * size + offset, data[offset : offset + size]


def _check_table(memory: Memory, table: int, count: int, size: int, entries: int) -> None:
    if entries > count or count & (count - 1):
        raise BadValue(f"invalid size {entries}")
    memory.check_array(table, count, size)


def _scalars(type: Type, offset: int = 0) -> list[tuple[int, Type]]:
    """Return the offset and type of each part of a key, without its padding."""
    if type.kind is not Kind.STRUCT or not type.is_complete:
        return [(offset, type)]
    return [part for field in type.fields() for part in _scalars(field.type, offset + field.bit_offset // 8)]


def _is_reserved(bits: int, type: Type) -> bool:
    """Return whether DenseMapInfo uses these bits for an empty bucket or a tombstone."""
    top = 1 << 8 * type.size
    if type.kind is Kind.SIGNED and type.size > 1:
        is_long = type.name in ("long", "long int")
        return bits in (top // 2 - 1, top // 2 - 2 if is_long else top // 2)
    return bits >= (top - 2 if type.kind in (Kind.UNSIGNED, Kind.SIGNED, Kind.ENUM) else TOMBSTONE_POINTERS)


def _occupancy_test(key: Type, sample: list[bytes], is_whole: bool, entries: int) -> Callable[[bytes], bool]:
    """Return a test for occupied buckets.

    A map may reserve its own keys, so the test must fit the count of entries.
    """
    parts = _scalars(key)

    def bits(bucket: bytes) -> tuple[int, ...]:
        return tuple(int.from_bytes(bucket[offset : offset + type.size], "little") for offset, type in parts)

    def is_not_reserved(bucket: bytes) -> bool:
        # A StringRef is reserved by its pointer alone; a pair of integers, by both.
        verdicts = [_is_reserved(number, type) for number, (_, type) in zip(bits(bucket), parts)]
        return not (verdicts[0] if parts[0][1].kind is Kind.POINTER else all(verdicts))

    repeated = {number for number, count in Counter(map(bits, sample)).items() if count > 1}
    for test in (is_not_reserved, lambda bucket: bits(bucket) not in repeated):
        occupied = [bits(bucket) for bucket in sample if test(bucket)]
        if len(occupied) == len(set(occupied)) and (len(occupied) == entries or not is_whole):
            return test
    raise UnknownLayout("its empty and erased keys cannot be told from the others")


class DenseTable(NamedTuple):
    """Where a DenseMap keeps its buckets."""

    address: int
    buckets: int
    used_bits: int | None  # the address of the bit array that marks occupied buckets, from LLVM 23 on


def _dense_table(value: Value) -> DenseTable:
    """Find the buckets of a DenseMap or a SmallDenseMap, by the members that its type really has."""
    is_small_map = value.get("Buckets") is None
    is_inline = is_small_map and bool(value["Small"].integer())
    inline_count = int(template_arguments(value.type.name)[2].rstrip("uU")) if is_inline else 0
    holder = value["storage"].get("Inline" if is_inline else "Large") if is_small_map else value
    if holder and holder.get("Used"):
        if is_inline:
            return DenseTable(address_of(holder["Buckets"]), inline_count, address_of(holder["Used"]))
        table, count, used = (holder[name].integer() for name in ("Buckets", "NumBuckets", "Used"))
        return DenseTable(table, count, used)
    if not value.get("NumTombstones"):
        # An erased entry may then keep its key, and would pass for a live one.
        raise UnknownLayout("it has neither a member Used nor a member NumTombstones")
    if not is_small_map:
        return DenseTable(value["Buckets"].integer(), value["NumBuckets"].integer(), None)
    storage = address_of(value["storage"])
    table, count = (storage, inline_count) if is_inline else Memory(value.program).unpack("QI", storage)
    return DenseTable(table, count, None)


def _marked_buckets(memory: Memory, used_bits: int, count: int, entries: int) -> Iterator[int]:
    """Return the index of each bucket whose bit is set."""
    bits = memory.read(used_bits, -(-min(count, MOST_BUCKETS_SCANNED) // 8))
    if count <= MOST_BUCKETS_SCANNED and bin(int.from_bytes(bits, "little")).count("1") != entries:
        raise BadValue(f"invalid size {entries}")
    return (8 * index + bit for index, byte in enumerate(bits) if byte for bit in range(8) if byte >> bit & 1)


def _bucket_layout(key: Type, item: Type, bucket: Type) -> tuple[int, int]:
    """Return the offset of a bucket's value, and its size.

    clang may leave the bucket's own type incomplete.
    """
    offset = _aligned(key.size, _alignment(item))
    return offset, bucket.size or _aligned(offset + item.size, max(_alignment(key), _alignment(item)))


def _alignment(type: Type) -> int:
    if type.kind is Kind.ARRAY:
        return _alignment(type.target())
    if type.kind is Kind.STRUCT:
        return max((_alignment(field.type) for field in type.fields()), default=1 if type.is_complete else 8)
    return type.size or 8


def _aligned(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment


def dense_entries(value: Value, key: Type, bucket_size: int) -> tuple[int, LazyAddresses]:
    """Return the count of a DenseMap's or SmallDenseMap's entries, and the addresses of their buckets."""
    memory, entries = Memory(value.program), value["NumEntries"].integer()
    table, count, used_bits = _dense_table(value)
    _check_table(memory, table, count, bucket_size, entries)
    if not entries:
        return 0, LazyAddresses(iter(()))
    if used_bits is not None:
        marked = _marked_buckets(memory, used_bits, count, entries)
        return entries, LazyAddresses(table + index * bucket_size for index in marked)
    sample = [data for _, data in _buckets(memory, table, min(count, BUCKETS_PER_READ), bucket_size)]
    is_occupied = _occupancy_test(key, sample, count <= BUCKETS_PER_READ, entries)
    buckets = _buckets(memory, table, count, bucket_size)
    return entries, LazyAddresses(address for address, data in buckets if is_occupied(data))


@printer("llvm::(?:Small)?DenseMap", children=True)
def dense_map(value: Value) -> Display:
    """Show a DenseMap or SmallDenseMap as its keys and values."""
    program, buckets = value.program, value.get("Buckets")
    bucket = buckets.type.target() if buckets else type_argument(value, 4)
    key, item = type_argument(value, 0), type_argument(value, 1)
    item_offset, size = _bucket_layout(key, item, bucket)
    second = bucket.path_to("second")
    if second:
        item_offset = sum(field.bit_offset for field in second) // 8
    entries, found = dense_entries(value, key, size)
    children = Children(
        entries,
        at=lambda index: program.value_at(found[index] + item_offset, item),
        key=lambda index: text_of(program.value_at(found[index], key)),
    )
    return Display(f"size={entries}", children)


@printer("llvm::StringMap", children=True)
def string_map(value: Value) -> Display:
    """Show a StringMap. Each entry holds the key's length, the value, and then the key's characters."""
    memory, program = Memory(value.program), value.program
    item = type_argument(value, 0)
    if value.get("TheTable"):
        names = ("TheTable", "NumBuckets", "NumItems", "ItemSize")
        table, count, entries, entry_size = (value[name].integer() for name in names)
    else:
        expect_member(value, "TheTable")
        # ItemSize follows NumTombstones, or takes its place in releases that have no tombstones.
        table, count, entries, third, fourth = memory.unpack("QIIII", address_of(value))
        usual_size = _aligned(8 + item.size, 8)
        entry_size = usual_size if third == usual_size else fourth
    _check_table(memory, table, count, 8, entries)
    if not item.size < entry_size <= 2 * item.size + 16:
        raise BadValue(f"invalid entry size {entry_size}")
    pointers = (struct.unpack("<Q", data)[0] for _, data in _buckets(memory, table, count, 8))
    found = LazyAddresses(pointer for pointer in pointers if 0 < pointer < TOMBSTONE_POINTERS)

    def key(index: int) -> str:
        reader = Memory(program)
        return reader.quoted(found[index] + entry_size, reader.word(found[index]))

    item_offset = entry_size - _aligned(item.size, 8)
    children = Children(entries, lambda index: program.value_at(found[index] + item_offset, item), key)
    return Display(f"size={entries}", children)
