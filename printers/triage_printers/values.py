"""What a printer sees of the program. Each debugger's bridge fills in the abstract methods."""

from __future__ import annotations

from abc import ABC, abstractmethod
from enum import Enum
from typing import Any, Callable, Iterator, NamedTuple, TypeVar, cast

from triage_printers.errors import UnknownLayout, unreadable
from triage_printers.type_names import QUALIFIERS

T = TypeVar("T")


class Kind(Enum):
    """The kinds of type that printers tell apart. A class or a union is a STRUCT."""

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
        """Yield the name of each typedef, outermost first, and then the type's own."""

    @property
    @abstractmethod
    def name(self) -> str:
        """The type's own name, with its namespaces and template arguments."""

    @property
    @abstractmethod
    def kind(self) -> Kind:
        """What kind of type this is."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The size in bytes, or 0 if it is unknown, as it may be for an incomplete type."""

    @abstractmethod
    def target(self) -> Type:
        """Return the type that a pointer points to, or that of an array's elements."""

    @abstractmethod
    def pointer(self) -> Type:
        """Return the type of a pointer to this type."""

    @abstractmethod
    def fields(self) -> list[Field]:
        """Return the base classes and the non-static data members."""

    @abstractmethod
    def argument(self, index: int) -> Type | None:
        """Return a template argument if it is a type that the debugger knows."""

    @abstractmethod
    def enumerators(self) -> list[tuple[str, int]]:
        """Return an enum's unqualified names and their numbers, in the order of the source."""

    @abstractmethod
    def constant(self, name: str) -> int | None:
        """Return the value of a static constexpr member, or None."""

    @property
    def is_complete(self) -> bool:
        """False if the debug information only declares the type."""
        return self.size > 0 and (self.kind is not Kind.STRUCT or self.size == 1 or bool(self.fields()))

    def path_to(self, name: str) -> list[Field]:
        """Return the fields that lead to a member through bases and anonymous unions, if it exists."""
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

    program: Program  # the process or core file that holds the value
    type: Type  # the static one

    @property
    @abstractmethod
    def address(self) -> int | None:
        """The value's address, or None if it is in a register."""

    @abstractmethod
    def data(self) -> bytes:
        """Return the value's bytes, or raise BadValue."""

    @abstractmethod
    def integer(self) -> int:
        """Return the number in an integer, a bit field, an enum or a pointer."""

    @abstractmethod
    def field(self, field: Field) -> Value:
        """Return the member or base class that one of the type's fields describes."""

    @abstractmethod
    def element(self, index: int) -> Value:
        """Return an element of an array, or `pointer[index]`."""

    @abstractmethod
    def text(self) -> str:
        """Return the value on one line as the debugger would print it, printers included."""

    @abstractmethod
    def raw_text(self) -> str:
        """Return the value on one line, without its own printer."""

    def read_target(self, offset: int, size: int) -> bytes:
        """Return some of the bytes that a pointer points to. On a GPU, this also takes an array."""
        return self.program.read_buffer(self.integer() + offset, size)

    def spellings(self) -> list[str]:
        """Return the ways in which the source may spell the type. A debugger can merge several types."""
        return [self.type.name]

    def get(self, *names: str) -> Value | None:
        """Return the first of these members that exists, or None."""
        for name in names:
            path = self.type.path_to(name)
            if path:
                value = self
                for field in path:
                    value = value.field(field)
                return value
        return None

    def member(self, *names: str) -> Value:
        """Return the first of these members that exists, or raise UnknownLayout."""
        value = self.get(*names)
        if value is None:
            raise UnknownLayout(f"it has no member {' or '.join(names)}")
        return value

    def __getitem__(self, name: str) -> Value:
        return self.member(name)

    def is_null(self) -> bool:
        """Return whether a pointer is null."""
        # On AMD GPUs, local and private pointers have 32 bits, and 0 is a valid address.
        return self.integer() == (0xFFFFFFFF if self.type.size == 4 and self.program.on_gpu() else 0)


class Program(ABC):
    """The process or core file that is being debugged."""

    def __init__(self) -> None:
        self.facts: dict[object, object] = {}

    def remember(self, key: object, find: Callable[[], T]) -> T:
        """Cache a fact about the program's code or types, until a library is loaded or unloaded."""
        if key not in self.facts:
            self.facts[key] = find()
        return cast(T, self.facts[key])

    def complete_type(self, name: str) -> Type | None:
        """Return the definition of a type, like `find_type`, but cached."""
        return self.remember(("type", name), lambda: self.find_type(name))

    def read_buffer(self, address: int, size: int) -> bytes:
        """Return a part of an array of numbers, which may be large, or raise BadValue."""
        if not 0 < address <= (1 << 64) - size:
            raise unreadable(address % (1 << 64))
        return self.read(address, size)

    def type_named(self, spelling: str) -> Type | None:
        """Return the type that a template argument spells, such as `const float*`."""
        if spelling.endswith("*"):
            target = self.type_named(spelling[:-1].strip())
            return target.pointer() if target else None
        return self.complete_type(QUALIFIERS.sub("", spelling))

    @abstractmethod
    def read(self, address: int, size: int) -> bytes:
        """Return all the bytes, or raise BadValue. Printers read through `Memory`, which sets limits."""

    @abstractmethod
    def value_at(self, address: int, type: Type) -> Value:
        """Return the value of this type at this address."""

    @abstractmethod
    def find_type(self, name: str) -> Type | None:
        """Return a type's definition from any module. A mere declaration does not count."""

    @abstractmethod
    def symbol_at(self, address: int) -> str | None:
        """Return the demangled symbol that covers an address."""

    @abstractmethod
    def libraries(self) -> list[str]:
        """Return the paths of the executable and of all that it has loaded."""

    def reads_device_memory(self) -> bool:
        """Return whether the debugger can read a GPU's global memory, as rocgdb can."""
        return False

    def on_gpu(self) -> bool:
        """Return whether the selected thread is a GPU wave."""
        return False
