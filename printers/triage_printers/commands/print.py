"""The debugger command `triage print`."""

from __future__ import annotations

from typing import Callable

from triage_printers.commands.session import Session
from triage_printers.commands.table import usage
from triage_printers.errors import BadValue, CommandError, UnknownLayout
from triage_printers.families.llvm.ir import checked_value_text
from triage_printers.families.llvm.ir_types import type_text
from triage_printers.families.mlir import addresses, blocks
from triage_printers.families.mlir.operations import operation_text
from triage_printers.families.mlir.storage import Storage
from triage_printers.families.torch.ivalue import ivalue_display
from triage_printers.families.torch.tensor import tensor_near
from triage_printers.memory import Memory, address_of
from triage_printers.values import Kind, Program

Show = Callable[[Program, int], str]


def _tensor(program: Program, address: int) -> str:
    memory = Memory(program)
    memory.word(address)
    display = tensor_near(memory, address)
    if display is None:
        raise BadValue("neither a Tensor nor a live TensorImpl is there")
    return display.summary


def _ivalue(program: Program, address: int) -> str:
    memory = Memory(program)
    return ivalue_display(memory, memory.word(address), memory.word(address + 8)).summary


def _string_ref(program: Program, address: int) -> str:
    memory = Memory(program)
    return memory.quoted(*memory.unpack("QQ", address))


def _mlir(show: Callable[[Storage, int], str]) -> Show:
    """Accept a handle's pointer, as a register holds it, and also the address of a handle, as `this` is."""

    def show_either(program: Program, address: int) -> str:
        try:
            return show(Storage(program), address)
        except (BadValue, UnknownLayout) as error:
            try:
                return show(Storage(program), Memory(program).word(address))
            except BadValue:
                raise error from None

    return show_either


KINDS: dict[str, Show] = {
    "tensor": _tensor,
    "ivalue": _ivalue,
    "op": _mlir(operation_text),
    "value": _mlir(addresses.value_at),
    "type": _mlir(addresses.type_at),
    "attribute": _mlir(addresses.attribute_at),
    "location": _mlir(addresses.location_at),
    "affine-map": _mlir(addresses.affine_map_at),
    "block": _mlir(blocks.block_listing),
    "region": _mlir(blocks.region_listing),
    "llvm-value": lambda program, address: checked_value_text(Memory(program), address),
    "llvm-type": lambda program, address: type_text(Memory(program), address),
    "string-ref": _string_ref,
}


def run(session: Session, argument: str) -> str:
    """Print the object of a given kind at an address. This needs no debug information."""
    kind, _, expression = argument.partition(" ")
    if kind not in KINDS or not expression:
        raise CommandError(f"{usage('print')}, where KIND is one of {', '.join(KINDS)}")
    value = session.evaluate(expression.strip())
    address = address_of(value) if value.type.kind is Kind.STRUCT else value.integer() % (1 << 64)
    try:
        return KINDS[kind](value.program, address)
    except BadValue as error:
        raise CommandError(f"no {kind} at {address:#x}: {error}") from None
