"""GDB's types, values and memory behind the printers' interface."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any, Callable, Iterator, TypeVar, cast

import gdb

from triage_printers.errors import BadValue, optimized_out, unreadable
from triage_printers.values import Field, Kind, Program, Type, Value

Function = TypeVar("Function", bound=Callable[..., Any])

REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)
INTEGERS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR)
KINDS = {
    gdb.TYPE_CODE_STRUCT: Kind.STRUCT,
    gdb.TYPE_CODE_UNION: Kind.STRUCT,
    gdb.TYPE_CODE_PTR: Kind.POINTER,
    gdb.TYPE_CODE_ARRAY: Kind.ARRAY,
    gdb.TYPE_CODE_ENUM: Kind.ENUM,
    gdb.TYPE_CODE_FLT: Kind.FLOAT,
    gdb.TYPE_CODE_BOOL: Kind.UNSIGNED,
}
# vtable for c10::TensorImpl + 16 in section .data.rel.ro of /usr/lib/libc10.so
SYMBOL = re.compile(r"(.+?)(?: \+ \d+)? in section ")
# Cannot access memory at address 0x10
UNREADABLE = re.compile(r"Cannot access memory at address (0x[0-9a-f]+)")
LARGEST_CAST = 256
NESTED_ELEMENTS = 64
# GDB's default for `max-value-size`.
LARGEST_VALUE = 1 << 16


def raising_bad_value(function: Function) -> Function:
    """Make a function raise BadValue in place of GDB's own errors."""

    def translating(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except gdb.error as error:
            match = UNREADABLE.search(str(error))
            if match:
                raise unreadable(int(match.group(1), 16)) from None
            if "optimized out" in str(error):
                raise optimized_out() from None
            raise BadValue(str(error).rstrip(".")) from None

    return cast(Function, translating)


class GdbType(Type):
    """A gdb.Type. `declared` still has its typedefs, and `native` has none."""

    def __init__(self, native: gdb.Type) -> None:
        self.declared = native
        self.native = native.strip_typedefs()
        if self.native.code in REFERENCES:
            self.declared = self.native.target()
            self.native = self.declared.strip_typedefs()

    def names(self) -> Iterator[str]:
        type = self.declared
        while type.code == gdb.TYPE_CODE_TYPEDEF:
            yield type.name or ""
            type = type.target()
        if self.native.name:
            yield self.native.name

    @property
    def name(self) -> str:
        return self.native.name or str(self.native.unqualified())

    @property
    def kind(self) -> Kind:
        if self.native.code in INTEGERS:
            if hasattr(self.native, "is_signed"):  # since GDB 12; the comparison fails beyond 64 bits
                return Kind.SIGNED if self.native.is_signed else Kind.UNSIGNED
            return Kind.SIGNED if gdb.Value(-1).cast(self.native) < 0 else Kind.UNSIGNED
        return KINDS.get(self.native.code, Kind.OTHER)

    @property
    def size(self) -> int:
        return 0 if self.native.code == gdb.TYPE_CODE_VOID else self.native.sizeof

    def target(self) -> Type:
        return GdbType(self.native.target())

    def pointer(self) -> Type:
        return GdbType(self.declared.pointer())

    def fields(self) -> list[Field]:
        fields = []
        for field in self.native.fields():
            # Static members have no position, and virtual bases no fixed one.
            position = getattr(field, "bitpos", None)
            if position is not None and field.type is not None:
                type = GdbType(field.type)
                fields.append(
                    Field(field.name or "", type, position, field.bitsize, field.is_base_class, field)
                )
        return fields

    def argument(self, index: int) -> Type | None:
        try:
            found = self.native.template_argument(index)
        except (RuntimeError, gdb.error):
            return None
        return GdbType(found) if isinstance(found, gdb.Type) else None

    def enumerators(self) -> list[tuple[str, int]]:
        fields = self.native.fields() if self.kind is Kind.ENUM else []
        return [((field.name or "").rpartition("::")[2], field.enumval) for field in fields]

    def constant(self, name: str) -> int | None:
        try:
            return int(gdb.Value(bytes(self.size), self.native)[name])
        except gdb.error:
            return None


class GdbValue(Value):
    """A gdb.Value, seen through any reference."""

    @raising_bad_value
    def __init__(self, native: gdb.Value) -> None:
        is_reference = native.type.strip_typedefs().code in REFERENCES
        self.native = native.referenced_value() if is_reference else native
        self.program, self.type = PROGRAM, GdbType(self.native.type)

    @property
    def address(self) -> int | None:
        try:
            address = self.native.address
            return None if address is None else int(address)
        except gdb.error:  # A pointer that the optimiser only pretends to have.
            return None

    @raising_bad_value
    def data(self) -> bytes:
        size, address = self.type.size, self.address
        if address is not None and (size > LARGEST_CAST or not PROGRAM.on_gpu()):
            return PROGRAM.read(address, size)
        if self.type.kind is Kind.ARRAY:
            return b"".join(self.element(index).data() for index in range(size // self.type.target().size))
        # The value stays GDB's own, so it may be in registers or in one of a GPU's address spaces.
        octets = self.native.cast(gdb.lookup_type("unsigned char").array(size - 1))
        return bytes(int(octets[index]) for index in range(size))

    @raising_bad_value
    def integer(self) -> int:
        return int(self.native)

    @raising_bad_value
    def field(self, field: Field) -> Value:
        return GdbValue(self.native[field.handle])

    @raising_bad_value
    def element(self, index: int) -> Value:
        if self.type.kind is Kind.POINTER and index == 0:
            return GdbValue(self.native.dereference())
        return GdbValue(self.native[index])

    @raising_bad_value
    def read_target(self, offset: int, size: int) -> bytes:
        if not PROGRAM.on_gpu():
            return super().read_target(offset, size)
        # As an integer, a pointer may lose its address space. A cast of what it points to keeps the place.
        first, octet, pieces = self.native, gdb.lookup_type("unsigned char"), []
        if self.type.kind is Kind.POINTER:  # An address such as `local#0x10` is a pointer to void.
            first = (first if self.type.target().size else first.cast(octet.pointer())).dereference()
        while first.type.strip_typedefs().code == gdb.TYPE_CODE_ARRAY:
            first = first[0]
        # One byte more than is needed, since a cast to the same size would not read the memory anew.
        octets = first.cast(octet.array(first.type.sizeof + offset + size))
        for start in range(offset, offset + size, LARGEST_VALUE):
            length = min(LARGEST_VALUE, offset + size - start)
            pieces.append(octets[start].cast(octet.array(length - 1)).string("latin-1", length=length))
        return "".join(pieces).encode("latin-1")

    def text(self) -> str:
        return self._format(raw=False)

    def raw_text(self) -> str:
        return self._format(raw=True)

    @raising_bad_value
    def _format(self, raw: bool) -> str:
        return self.native.format_string(
            raw=raw,
            pretty_structs=False,
            pretty_arrays=False,
            static_members=False,
            max_elements=NESTED_ELEMENTS,
            max_depth=4,
        )


class GdbProgram(Program):
    """GDB's selected inferior."""

    def read(self, address: int, size: int) -> bytes:
        try:
            return bytes(gdb.selected_inferior().read_memory(address, size))
        except (gdb.error, OverflowError, ValueError):
            raise unreadable(address) from None

    def value_at(self, address: int, type: Type) -> Value:
        assert isinstance(type, GdbType)
        return GdbValue(gdb.Value(address).cast(type.declared.pointer()).dereference())

    def find_type(self, name: str) -> Type | None:
        for spelling in (name, f"struct {name}"):  # In C, a tag is not a type's name.
            with suppress(gdb.error):
                type = GdbType(gdb.lookup_type(spelling))
                if type.is_complete:
                    return type
        return None

    def symbol_at(self, address: int) -> str | None:
        match = SYMBOL.match(gdb.execute(f"info symbol {address:#x}", to_string=True))
        return match.group(1) if match else None

    def libraries(self) -> list[str]:
        # An objfile with an owner only holds another's debug information.
        return [each.username or "" for each in gdb.objfiles() if each.owner is None]

    def reads_device_memory(self) -> bool:
        try:
            gdb.execute("help info agents", to_string=True)  # Only rocgdb has this command.
        except gdb.error:
            return False
        return True

    def on_gpu(self) -> bool:
        try:
            return gdb.selected_frame().architecture().name().startswith("amdgcn")
        except gdb.error:
            return False


PROGRAM = GdbProgram()
