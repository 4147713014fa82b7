"""LLDB's types, values and memory behind the printers' interface."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Iterator

import lldb

from triage_printers.display import listed
from triage_printers.errors import BadValue, optimized_out, unreadable
from triage_printers.lldb_bridge.half_floats import half_float_spellings
from triage_printers.lldb_bridge.local_process import memory_file
from triage_printers.lldb_bridge.registers import RegisterBytes, register_bytes
from triage_printers.values import Field, Kind, Program, Type, Value

KINDS = {
    lldb.eTypeClassStruct: Kind.STRUCT,
    lldb.eTypeClassClass: Kind.STRUCT,
    lldb.eTypeClassUnion: Kind.STRUCT,
    lldb.eTypeClassPointer: Kind.POINTER,
    lldb.eTypeClassArray: Kind.ARRAY,
    lldb.eTypeClassVector: Kind.ARRAY,
    lldb.eTypeClassEnumeration: Kind.ENUM,
}
NESTED_LEVELS = 4
NESTED_ELEMENTS = 64
NESTED_VALUES = 512


class LldbType(Type):
    """An SBType. `declared` still has its typedefs, and `native` has none."""

    def __init__(self, native: lldb.SBType) -> None:
        self.declared = native.GetDereferencedType() if native.IsReferenceType() else native
        self.native = self.declared.GetCanonicalType().GetUnqualifiedType()

    def names(self) -> Iterator[str]:
        type = self.declared
        while type.IsTypedefType():
            yield type.GetName() or ""
            type = type.GetTypedefedType()
        if self.kind not in (Kind.POINTER, Kind.ARRAY):
            yield self.name

    @property
    def name(self) -> str:
        return self.native.GetName() or ""

    @property
    def kind(self) -> Kind:
        if self.native.GetTypeClass() in KINDS:
            return KINDS[self.native.GetTypeClass()]
        flags = self.native.GetTypeFlags()
        if flags & lldb.eTypeIsInteger:
            return Kind.SIGNED if flags & lldb.eTypeIsSigned else Kind.UNSIGNED
        is_float = flags & lldb.eTypeIsFloat or self.native.GetBasicType() == lldb.eBasicTypeHalf
        return Kind.FLOAT if is_float else Kind.OTHER

    @property
    def size(self) -> int:
        # LLDB may give a class that is only declared the size of an empty one.
        size = int(self.native.GetByteSize())
        return size if size > 1 or self.native.IsTypeComplete() else 0

    def target(self) -> Type:
        type = self.declared
        while type.IsTypedefType():
            type = type.GetTypedefedType()
        if type.IsPointerType():
            return LldbType(type.GetPointeeType())
        return LldbType(type.GetVectorElementType() if type.IsVectorType() else type.GetArrayElementType())

    def pointer(self) -> Type:
        return LldbType(self.declared.GetPointerType())

    def fields(self) -> list[Field]:
        bases = map(self.native.GetDirectBaseClassAtIndex, range(self.native.GetNumberOfDirectBaseClasses()))
        members = map(self.native.GetFieldAtIndex, range(self.native.GetNumberOfFields()))
        return [_field(base, True) for base in bases] + [_field(member, False) for member in members]

    def argument(self, index: int) -> Type | None:
        found = self.native.GetTemplateArgumentType(index)
        return LldbType(found) if found.IsValid() else None

    def enumerators(self) -> list[tuple[str, int]]:
        return [(each.GetName(), each.GetValueAsSigned()) for each in self.native.get_enum_members_array()]

    def constant(self, name: str) -> int | None:
        if not hasattr(self.native, "GetStaticFieldWithName"):  # before LLDB 19
            return None
        value = self.native.GetStaticFieldWithName(name).GetConstantValue(LldbProgram.latest.target)
        return int(value.GetValueAsSigned()) if value.IsValid() else None


def _field(member: lldb.SBTypeMember, is_base: bool) -> Field:
    type = LldbType(member.GetType())
    bits = member.GetBitfieldSizeInBits()
    return Field(member.GetName() or "", type, member.GetOffsetInBits(), bits, is_base, member)


class LldbValue(Value):
    """An SBValue.

    One of an incomplete type does not even tell its address, so type and address are kept beside it.
    """

    def __init__(
        self,
        native: lldb.SBValue,
        program: Program,
        type: Type,
        address: int | None,
        known: RegisterBytes | None = None,
    ) -> None:
        self.native = native
        self.program = program
        self.type = type
        self._address = address
        self._register_bytes = known

    @property
    def address(self) -> int | None:
        return self._address

    def data(self) -> bytes:
        size = self.type.size
        if self.address is not None:
            return self.program.read(self.address, size)
        known = self._in_registers()[:size]
        if len(known) < size or None in known:
            raise optimized_out()
        return bytes(byte or 0 for byte in known)

    def _in_registers(self) -> RegisterBytes:
        if self._register_bytes is None:
            self._register_bytes = register_bytes(self.native, self.type.size, _offset_of)
        return self._register_bytes

    def integer(self) -> int:
        type = self.type
        if self._register_bytes is not None and type.kind is not Kind.STRUCT:
            self.data()  # which raises if a byte of it was optimized out
        signed = type.kind is Kind.SIGNED or (type.kind is Kind.ENUM and self.native.GetValueAsSigned() < 0)
        return self.checked(self.native.GetValueAsSigned if signed else self.native.GetValueAsUnsigned)

    def checked(self, read: lldb.SBValue) -> int:
        """Call a GetValueAs method of the SBValue. Raise BadValue where LLDB would give 0 for no value."""
        error = lldb.SBError()
        number = read(error)
        if error.Fail() or self.native.GetError().Fail():
            raise _missing(self.address)
        return int(number)

    def field(self, field: Field) -> Value:
        if field.name and not field.is_base and (self.address is not None or field.bit_size):
            child = self.native.GetChildMemberWithName(field.name)
            if field.type.is_complete and child.IsValid():
                return wrap(child)
        return self._part(field.bit_offset // 8, field.type)

    def element(self, index: int) -> Value:
        item = self.type.target()
        if self.type.kind is Kind.POINTER:
            return self.program.value_at(self.integer() + index * item.size, item)
        return self._part(index * item.size, item)

    def _part(self, offset: int, type: Type) -> Value:
        """Return the part at this offset.

        CreateChildAtOffset keeps one child for each offset, which empty bases share.
        """
        if self.address is not None:
            return self.program.value_at(self.address + offset, type)
        assert isinstance(type, LldbType)
        data, target = lldb.SBData(), LldbProgram.latest.target
        # All the rest is passed on, since LLDB takes some of gcc's vector types for a single element.
        known = self._in_registers()[offset:]
        part = bytes(byte or 0 for byte in known).ljust(max(type.size, 1), b"\0")
        data.SetDataWithOwnership(lldb.SBError(), part, target.GetByteOrder(), target.GetAddressByteSize())
        native = target.CreateValueFromData("value", data, type.declared)
        return LldbValue(native, self.program, type, None, known)

    def text(self) -> str:
        # An empty class has a byte that nothing holds.
        if self._register_bytes is not None and self.type.size > 1:
            self.data()
        shown = self.native.GetSyntheticValue() if hasattr(self.native, "GetSyntheticValue") else self.native
        if not shown.IsValid():
            shown = self.native
        return _OneLine().text(shown, NESTED_LEVELS)

    def raw_text(self) -> str:
        return self.native.GetValue() or _OneLine().children(self.native, NESTED_LEVELS) or "{...}"

    def spellings(self) -> list[str]:
        if self.type.name == "__fp16":
            return half_float_spellings(self.native, self.program)
        return super().spellings()


def wrap(native: lldb.SBValue) -> Value:
    """Return an SBValue as one of our values, seen through any reference."""
    program, type = LldbProgram.of(native.GetTarget()), LldbType(native.GetType())
    plain = native.GetNonSyntheticValue().GetStaticValue()
    if plain.IsValid():
        native, type = plain, LldbType(plain.GetType())
    value = LldbValue(native, program, type, _address(native))
    if native.GetType().IsReferenceType():
        return program.value_at(value.checked(native.GetValueAsUnsigned), type)
    return value


def _offset_of(variable: lldb.SBValue, members: list[str]) -> int:
    type: Type = LldbType(variable.GetType())
    bits = 0
    for member in members:
        path = type.path_to(member)
        if not path:  # Some of the variable is gone, and this may be that part.
            raise optimized_out()
        type, bits = path[-1].type, bits + sum(field.bit_offset for field in path)
    return bits // 8


def _missing(address: int | None) -> BadValue:
    return optimized_out() if address is None else unreadable(address)


def _address(native: lldb.SBValue) -> int | None:
    """Return the value's address, or None in a register, whose content GetLoadAddress would give."""
    address = native.GetLoadAddress()
    in_memory = address != lldb.LLDB_INVALID_ADDRESS and (native.GetLocation() or "0x").startswith("0x")
    return int(address) if in_memory else None


class _OneLine:
    """Prints a value as GDB would. LLDB's own description takes many lines and has no limit."""

    def __init__(self) -> None:
        self._values_left = NESTED_VALUES

    def text(self, value: lldb.SBValue, levels: int) -> str:
        self._values_left -= 1
        value.SetPreferSyntheticValue(True)
        if value.GetError().Fail() and value.GetType().IsTypeComplete():
            return f"<{_missing(_address(value))}>"
        summary, formatter = value.GetSummary(), value.GetTypeSummary()
        options = formatter.GetOptions() if formatter.IsValid() else 0
        own = None if summary and options & lldb.eTypeOptionHideValue else value.GetValue()
        expands = not (summary and options & lldb.eTypeOptionHideChildren) and not value.GetValue()
        children = self.children(value, levels) if expands else None
        return " ".join(filter(None, (own, summary, children))) or "{}"

    def children(self, value: lldb.SBValue, levels: int) -> str | None:
        count = value.GetNumChildren(NESTED_ELEMENTS + 1)
        if not count:
            return None
        if not levels or self._values_left <= 0:
            return "{...}"
        children = (self._child(value.GetChildAtIndex(index), index, levels) for index in range(count))
        return "{" + listed(children, NESTED_ELEMENTS) + "}"

    def _child(self, child: lldb.SBValue, index: int, levels: int) -> str:
        text = self.text(child, levels - 1)
        return text if child.GetName() in (None, "", f"[{index}]") else f"{child.GetName()} = {text}"


class LldbProgram(Program):
    """An SBTarget, for as long as its process and its modules stay the same."""

    latest: LldbProgram

    def __init__(self, target: lldb.SBTarget) -> None:
        super().__init__()
        self.target = target
        self._generation = _generation(target)

    @classmethod
    def of(cls, target: lldb.SBTarget) -> LldbProgram:
        """Return the target's program, which is a new one if its process or its modules have changed."""
        latest = getattr(cls, "latest", None)
        if latest is None or latest.target != target or latest._generation != _generation(target):
            cls.latest = cls(target)
        return cls.latest

    def read(self, address: int, size: int) -> bytes:
        # The target also has the read-only data that a core file leaves out.
        error = lldb.SBError()
        data = self.target.ReadMemory(self.target.ResolveLoadAddress(address), size, error)
        if error.Fail() or data is None or len(data) != size:
            raise unreadable(address)
        return bytes(data)

    def read_buffer(self, address: int, size: int) -> bytes:
        # LLDB's own reads go through its server, ten times slower, and all of them stay in its cache.
        path = self.remember("memory file", lambda: memory_file(self.target.GetProcess()))
        if path:
            with suppress(OSError, OverflowError), open(path, "rb", buffering=0) as memory:
                data = os.pread(memory.fileno(), size, address)
                if len(data) == size:
                    return data
        return super().read_buffer(address, size)

    def value_at(self, address: int, type: Type) -> Value:
        assert isinstance(type, LldbType)
        address %= 1 << 64
        place = lldb.SBAddress(address, self.target)
        return LldbValue(
            self.target.CreateValueFromAddress("value", place, type.declared), self, type, address
        )

    def find_type(self, name: str) -> Type | None:
        return next((type for type in map(LldbType, self.target.FindTypes(name)) if type.is_complete), None)

    def symbol_at(self, address: int) -> str | None:
        return self.target.ResolveLoadAddress(address).GetSymbol().GetName() or None

    def libraries(self) -> list[str]:
        return [module.GetFileSpec().fullpath for module in self.target.module_iter()]


def _generation(target: lldb.SBTarget) -> tuple[int, int]:
    return target.GetProcess().GetUniqueID(), target.GetNumModules()
