"""Tells what a piece of MLIR's uniqued storage is. Nothing is read from it until that is known."""

from __future__ import annotations

import re
from contextlib import contextmanager
from typing import Iterator

from triage_printers.errors import BadValue, UnknownLayout
from triage_printers.memory import Memory
from triage_printers.values import Program

# AbstractType and AbstractAttribute end with a TypeID and the name. Where, depends on the release.
NAME_OFFSETS = (144, 152, 136, 160, 128, 168, 176)
# builtin.tensor, arith.fastmath
KIND_NAME = re.compile(rb"[A-Za-z_][\w$]*\.[\w$.<>-]+")
DEEPEST = 16


class Storage(Memory):
    """A reader of memory that also identifies the storage objects of MLIR's types and attributes."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._kinds: dict[int, tuple[str, int]] = {}
        self._depth = 0

    def kind(self, storage: int) -> str:
        """Return the registered name of a type's or an attribute's class, such as `builtin.integer`."""
        return self._class_of(storage)[0]

    def type_id(self, storage: int) -> int:
        """Return the TypeID of a type's or an attribute's class, which is the address of a variable."""
        return self.word(self._class_of(storage)[1] - 8)

    def _class_of(self, storage: int) -> tuple[str, int]:
        """Return the class's name, and the address at which the class keeps it."""
        abstract = self.word(storage)
        if abstract not in self._kinds:
            self._kinds[abstract] = self._registered_name(abstract)
        return self._kinds[abstract]

    def _registered_name(self, abstract: int) -> tuple[str, int]:
        for offset in NAME_OFFSETS:
            try:
                address, length = self.unpack("QQ", abstract + offset)
                name = self.read(address, length) if length < 128 else b""
            except BadValue:
                continue
            if KIND_NAME.fullmatch(name) and self._dialect_is(abstract, name.partition(b".")[0]):
                return name.decode(), abstract + offset
        if self._dialect_is(abstract, b"builtin"):
            raise UnknownLayout("this MLIR does not record the names of its types, as 18 and newer do")
        raise BadValue("invalid MLIR object")

    def _dialect_is(self, abstract: int, name: bytes) -> bool:
        """A Dialect has its vtable, then its name. Some dialects prefix their types with another name."""
        try:
            address, length = self.unpack("QQ", self.word(abstract) + 8)
            return 0 < length < 64 and (name != b"builtin" or self.read(address, length) == name)
        except BadValue:
            return False

    def string_attribute(self, storage: int) -> str:
        """Return the text of a StringAttr."""
        if self.kind(storage) != "builtin.string":
            raise BadValue("invalid MLIR object")
        return self.string_of(storage + 16)

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Count a level of nesting, and raise BadValue if there are so many that it may be a cycle."""
        if self._depth >= DEEPEST:
            raise BadValue("cyclic or very deep")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
