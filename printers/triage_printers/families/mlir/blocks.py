"""Blocks and regions, with the operations in them."""

from __future__ import annotations

from itertools import islice
from typing import Iterator

from triage_printers.display import MOST_LISTED, listed
from triage_printers.errors import BadValue
from triage_printers.families.mlir.operations import (
    BLOCK_NODE,
    BLOCK_REGION,
    REGION_OPERATION,
    block_place,
    name_of,
    operation_text,
    value_text,
)
from triage_printers.families.mlir.storage import Storage
from triage_printers.rendering import marker

BLOCK_OPERATIONS, BLOCK_ARGUMENTS = 32, 48
OPERATION_BLOCK = 16
MOST_COUNTED = 1000
LISTED_BLOCKS = 4


def _nodes(storage: Storage, head: int) -> Iterator[int]:
    """Yield the nodes of an intrusive list. Each must link back to the one before, so none can repeat."""
    previous, node = head, storage.word(head + 8)
    while True:
        back, following = storage.unpack("QQ", node)
        if back & ~7 != previous:
            raise BadValue("invalid list")
        if node == head:
            return
        yield node
        previous, node = node, following


def _operations(storage: Storage, block: int) -> list[int]:
    operations = list(islice(_nodes(storage, block + BLOCK_OPERATIONS), MOST_COUNTED + 1))
    if operations and storage.word(operations[0] + OPERATION_BLOCK) != block:
        raise BadValue("invalid block")
    return operations


def _blocks(storage: Storage, region: int) -> list[int]:
    blocks = [node - BLOCK_NODE for node in islice(_nodes(storage, region), MOST_COUNTED + 1)]
    if blocks and storage.word(blocks[0] + BLOCK_REGION) & ~7 != region:
        raise BadValue("invalid region")
    return blocks


def _counted(items: list[int], noun: str) -> str:
    count = f"over {MOST_COUNTED}" if len(items) > MOST_COUNTED else len(items)
    return f"{count} {noun}{'s' * (len(items) != 1)}"


def _label(storage: Storage, block: int) -> str:
    start, end = storage.unpack("QQ", block + BLOCK_ARGUMENTS)
    arguments = listed(
        value_text(storage, each) for each in storage.word_array(start, (end - start) // 8, MOST_LISTED)
    )
    return f"^bb{block_place(storage, block)[1]}" + (f"({arguments})" if arguments else "")


def block_text(storage: Storage, block: int) -> str:
    """Return a block's label and arguments, and the names of its operations."""
    operations = _operations(storage, block)
    names = f" [{listed(name_of(storage, each) for each in operations)}]" if operations else ""
    return f"{_label(storage, block)}: {_counted(operations, 'operation')}{names}"


def region_text(storage: Storage, region: int) -> str:
    """Return a region's first few blocks."""
    blocks = _blocks(storage, region)
    texts = f" [{listed((block_text(storage, each) for each in blocks), LISTED_BLOCKS)}]" if blocks else ""
    return _counted(blocks, "block") + texts


def block_listing(storage: Storage, block: int) -> str:
    """Return a block's label, and then a line with the address and the text of each operation."""
    operations = _operations(storage, block)
    lines = [f"{_label(storage, block)}:"]
    for operation in operations[:MOST_COUNTED]:
        try:
            text = operation_text(Storage(storage.program), operation)
        except BadValue as error:
            text = marker(error)
        lines.append(f"  {operation:#x} {text}")
    return "\n".join(lines + ["  ..."] * (len(operations) > MOST_COUNTED))


def region_listing(storage: Storage, region: int) -> str:
    """Return the listing of each block of a region."""
    blocks, owner = _blocks(storage, region), storage.word(region + REGION_OPERATION)
    title = _counted(blocks, "block") + (f' of {owner:#x} "{name_of(storage, owner)}"' if owner else "")
    listings = [block_listing(Storage(storage.program), each) for each in blocks[:MOST_COUNTED]]
    return "\n".join([title, *listings])
