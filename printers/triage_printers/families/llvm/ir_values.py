"""llvm::Value in raw memory: its kind, its operands, and how an instruction refers to it."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import islice
from typing import Iterator

from triage_printers.display import MOST_LISTED, listed
from triage_printers.errors import BadValue
from triage_printers.families.llvm.big_numbers import apint_bits, float_text, signed
from triage_printers.families.llvm.ir_types import type_text
from triage_printers.families.llvm.release import Release
from triage_printers.families.llvm.value_names import value_name
from triage_printers.memory import Memory

# Offsets that are the same in all known releases.
PAYLOAD = LIST_NODE = ARGUMENT_PARENT = 24
INSTRUCTION_PARENT = ARGUMENT_SIZE = 40
USE_SIZE = 32
MOST_NUMBERED = 2000
GLOBALS = ("Function", "GlobalAlias", "GlobalIFunc", "GlobalVariable")
LITERALS = {
    "UndefValue": "undef",
    "PoisonValue": "poison",
    "ConstantAggregateZero": "zeroinitializer",
    "ConstantPointerNull": "null",
    "ConstantTokenNone": "none",
}
BRACKETS = {"ConstantArray": "[{}]", "ConstantStruct": "{{ {} }}", "ConstantVector": "<{}>"}
# for.body
PLAIN_NAME = re.compile(r"[-a-zA-Z$._][-\w$.]*", re.ASCII)


class IrReader:
    """Reads the values that one display needs, and numbers each function's unnamed values only once."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.release = Release(memory.program)
        self._fields = self.release.value_fields()
        self._kinds = self.release.value_kinds()
        self._first_instruction = max(self._kinds)
        self._slots: dict[int, dict[int, int]] = {}

    def field(self, value: int, name: str) -> int:
        """Read a member of llvm::Value. Here, as in all methods, a value is given by its address."""
        return self.memory.bits(value, self._fields[name])

    def kind(self, value: int) -> str:
        """Return the name of the value's class, such as "Argument" or "Instruction"."""
        return self._kinds[min(self.field(value, "SubclassID"), self._first_instruction)]

    def opcode(self, instruction: int) -> str:
        """Return the name of an instruction's opcode, such as "FAdd"."""
        number = self.field(instruction, "SubclassID") - self._first_instruction
        if not number or number not in self.release.opcodes():
            raise BadValue("invalid llvm::Value")
        return self.release.opcodes()[number]

    def type(self, value: int) -> str:
        """Return the text of the value's type."""
        return type_text(self.memory, self.field(value, "VTy"))

    def operands(self, user: int, start: int = 0) -> list[int]:
        """Return the first few operands from `start`. A negative start counts from the end."""
        count = self.field(user, "NumUserOperands")
        uses = self.memory.word(user - 8) if self.field(user, "HasHungOffUses") else user - count * USE_SIZE
        return [self.memory.word(uses + index * USE_SIZE) for index in range(count)[start:][:MOST_LISTED]]

    def arguments(self, function: int) -> range:
        """Return a function's arguments. There are none until LLVM has first been asked for them."""
        offsets = self.release.function_offsets()
        first, count = (self.memory.word(function + offsets[name]) for name in ("Arguments", "NumArgs"))
        return range(first, first + count * ARGUMENT_SIZE, ARGUMENT_SIZE) if first else range(0)

    def blocks(self, function: int) -> Iterator[int]:
        """Yield a function's basic blocks."""
        return self._list(function + self.release.function_offsets()["BasicBlocks"])

    def instructions(self, block: int) -> Iterator[int]:
        """Yield a basic block's instructions."""
        return self._list(block + self.release.block_offsets()["InstList"])

    def _list(self, sentinel: int) -> Iterator[int]:
        node = self.memory.word(sentinel + 8)
        while node != sentinel:
            yield node - LIST_NODE
            node = self.memory.word(node + 8)

    def typed(self, value: int, depth: int = 0) -> str:
        """Return the value as an operand with its type, such as `i32 %sum`."""
        return f"{self.type(value)} {self.reference(value, depth)}" if value else "<null>"

    def reference(self, value: int, depth: int = 0) -> str:
        """Return the value as an operand, such as `%sum`, `%3`, `@f` or `42`."""
        kind = self.kind(value) if value else None
        if kind is None or kind in LITERALS:
            return LITERALS[kind] if kind else "<null>"
        if kind == "ConstantInt":
            storage, width = self.memory.unpack("QI", value + PAYLOAD)
            bits = apint_bits(self.memory, storage, width)
            return ("true" if bits else "false") if width == 1 else str(signed(bits, width))
        if kind == "ConstantFP":
            return float_text(self.memory, value + PAYLOAD)
        if kind in BRACKETS and depth < 2:
            return BRACKETS[kind].format(listed(self.typed(each, depth + 1) for each in self.operands(value)))
        if kind in (*GLOBALS, "Argument", "BasicBlock", "Instruction"):
            return ("@" if kind in GLOBALS else "%") + self._name(value, kind)
        return f"<{kind}>"

    def _name(self, value: int, kind: str) -> str:
        if self.field(value, "HasName"):
            name = value_name(self.memory, self.memory.word(self.field(value, "VTy")), value)
            if name is not None:
                return name if PLAIN_NAME.fullmatch(name) else f'"{name}"'
        elif kind not in GLOBALS:
            function = self._function_of(value, kind)
            if function and function not in self._slots:
                self._slots[function] = self._number(function)
            if value in self._slots.get(function, {}):
                return str(self._slots[function][value])
        return f"<{value:#x}>"

    def _function_of(self, value: int, kind: str) -> int:
        if kind == "Argument":
            return self.memory.word(value + ARGUMENT_PARENT)
        block = self.memory.word(value + INSTRUCTION_PARENT) if kind == "Instruction" else value
        return self.memory.word(block + self.release.block_offsets()["Parent"]) if block else 0

    def _number(self, function: int) -> dict[int, int]:
        """Number a function's unnamed values as LLVM's printer does.

        Only the first few thousand get a number.
        """
        reader = IrReader(Memory(self.memory.program))
        slots: dict[int, int] = {}
        types: dict[int, str] = {}
        with suppress(BadValue):
            for value in islice(reader._locals(function), MOST_NUMBERED):
                if not reader.field(value, "HasName"):
                    type = reader.field(value, "VTy")
                    if type not in types:
                        types[type] = reader.type(value)
                    if types[type] != "void":
                        slots[value] = len(slots)
        return slots

    def _locals(self, function: int) -> Iterator[int]:
        yield from self.arguments(function)
        for block in self.blocks(function):
            yield block
            yield from self.instructions(block)
