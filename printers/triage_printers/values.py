"""What a printer sees of the program. Each debugger's bridge fills in the abstract methods."""

from __future__ import annotations

from abc import ABC, abstractmethod
from enum import Enum
from typing import Any, Callable, Iterator, NamedTuple, TypeVar, cast

from triage_printers.errors import UnknownLayout
from triage_printers.type_names import QUALIFIERS

T = TypeVar("T")


class Kind(Enum):
    STRUCT = "struct"
    POINTER = "pointer"
    ARRAY = "array"
    ENUM = "enum"
    SIGNED = "signed"
    UNSIGNED = "unsigned"
    FLOAT = "float"
    OTHER = "other"


class Field(NamedTuple):
    """A data member or a base class. `handle` is the bridge's own."""

    name: str
    type: Type
    bit_offset: int
    bit_size: int
    is_base: bool
    handle: Any


class Type(ABC):
    """A type without const, volatile or reference. Only `names` sees typedefs."""

    @abstractmethod
    def names(self) -> Iterator[str]:
        """The name of each typedef, outermost first, then the type's own."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def kind(self) -> Kind: ...

    @property
    @abstractmethod
    def size(self) -> int:
        """In bytes; 0 if unknown, which it may be for an incomplete type."""

    @abstractmethod
    def target(self) -> Type:
        """What a pointer points to, or an array's element."""

    @abstractmethod
    def pointer(self) -> Type: ...

    @abstractmethod
    def fields(self) -> list[Field]: ...

    @abstractmethod
    def argument(self, index: int) -> Type | None:
        """A template argument that is a type."""

    @abstractmethod
    def enumerators(self) -> list[tuple[str, int]]:
        """Unqualified names and their numbers, in the order of the source."""

    @abstractmethod
    def constant(self, name: str) -> int | None:
        """A static constexpr member."""

    @property
    def is_complete(self) -> bool:
        """False if the debug information only declares the type."""
        return self.size > 0 and (self.kind is not Kind.STRUCT or self.size == 1 or bool(self.fields()))

    def path_to(self, name: str) -> list[Field]:
        """The fields that lead to a member, through bases and anonymous unions; empty if there is none."""
        fields = self.fields() if self.kind is Kind.STRUCT else []
        for field in fields:
            if field.name == name and not field.is_base:
                return [field]
        for field in fields:
            path = field.type.path_to(name) if field.is_base or not field.name else []
            if path:
                return [field, *path]
        return []


class Value(ABC):
    """A value in memory or in registers. Nothing here runs code in the program."""

    @property
    @abstractmethod
    def program(self) -> Program: ...

    @property
    @abstractmethod
    def type(self) -> Type: ...

    @property
    @abstractmethod
    def address(self) -> int | None:
        """None in a register."""

    @abstractmethod
    def data(self) -> bytes: ...

    @abstractmethod
    def integer(self) -> int:
        """Of an integer, bit field, enumerator or pointer."""

    @abstractmethod
    def field(self, field: Field) -> Value: ...

    @abstractmethod
    def element(self, index: int) -> Value:
        """Of an array, or `pointer[index]`."""

    @abstractmethod
    def text(self) -> str:
        """As the debugger would print it, printers included, on one line."""

    @abstractmethod
    def raw_text(self) -> str:
        """Without this value's printer."""

    def spellings(self) -> list[str]:
        """How the source may have spelt the type: several ways if the debugger has merged types."""
        return [self.type.name]

    def get(self, *names: str) -> Value | None:
        """The first of these members that exists."""
        for name in names:
            path = self.type.path_to(name)
            if path:
                value = self
                for field in path:
                    value = value.field(field)
                return value
        return None

    def member(self, *names: str) -> Value:
        value = self.get(*names)
        if value is None:
            raise UnknownLayout(f"it has no member {' or '.join(names)}")
        return value

    def __getitem__(self, name: str) -> Value:
        return self.member(name)

    def is_null(self) -> bool:
        # On AMD GPUs, local and private pointers have 32 bits, and 0 is a valid address.
        return self.integer() == (0xFFFFFFFF if self.type.size == 4 and self.program.on_gpu() else 0)


class Program(ABC):
    """The process or core file."""

    def __init__(self) -> None:
        self.facts: dict[object, object] = {}

    def remember(self, key: object, find: Callable[[], T]) -> T:
        """A fact about the program's code or types. The bridge forgets it when libraries come or go."""
        if key not in self.facts:
            self.facts[key] = find()
        return cast(T, self.facts[key])

    def complete_type(self, name: str) -> Type | None:
        return self.remember(("type", name), lambda: self.find_type(name))

    def type_named(self, spelling: str) -> Type | None:
        """As in a template's name: `const float*`."""
        if spelling.endswith("*"):
            target = self.type_named(spelling[:-1].strip())
            return target.pointer() if target else None
        return self.complete_type(QUALIFIERS.sub("", spelling))

    @abstractmethod
    def read(self, address: int, size: int) -> bytes:
        """All of the bytes, or BadValue. Printers read through `Memory`, which sets limits."""

    @abstractmethod
    def value_at(self, address: int, type: Type) -> Value: ...

    @abstractmethod
    def find_type(self, name: str) -> Type | None:
        """A definition from any module; a mere declaration does not count."""

    @abstractmethod
    def symbol_at(self, address: int) -> str | None:
        """The demangled symbol that covers an address."""

    @abstractmethod
    def libraries(self) -> list[str]:
        """The paths of the executable and all that it has loaded."""

    def on_gpu(self) -> bool:
        """Whether the selected thread is a wave."""
        return False
