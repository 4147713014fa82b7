"""The numbering and offsets of LLVM's IR classes: from debug information, or else by release."""

from __future__ import annotations

import re
from typing import Callable, Iterable, Mapping, NamedTuple

from triage_printers.errors import UnknownLayout
from triage_printers.families.llvm.version import find_major
from triage_printers.memory import SIDECAR_HINT, bit_field_in, offsets
from triage_printers.values import Program

KNOWN_RELEASES = range(14, 23)

# In order. NAME+N came with release N, and NAME-N went with it.
GLOBALS = (
    "Function GlobalAlias GlobalIFunc GlobalVariable BlockAddress ConstantExpr DSOLocalEquivalent NoCFIValue"
    " ConstantPtrAuth+19"
)
AGGREGATES = "ConstantArray ConstantStruct ConstantVector"
DATA = (
    "UndefValue PoisonValue ConstantAggregateZero ConstantDataArray ConstantDataVector ConstantInt ConstantFP"
    " ConstantTargetNone+16 ConstantPointerNull ConstantTokenNone"
)
OTHER_VALUES = "Argument BasicBlock MetadataAsValue InlineAsm MemoryUse MemoryDef MemoryPhi Instruction"
TYPES = (
    "Half BFloat Float Double X86_FP80 FP128 PPC_FP128 Void Label Metadata X86_MMX-20 X86_AMX Token Integer"
    " Function Pointer Struct Array FixedVector ScalableVector TypedPointer TargetExt"
)
OPCODES = (
    "None Ret Br Switch IndirectBr Invoke Resume Unreachable CleanupRet CatchRet CatchSwitch CallBr FNeg"
    " Add FAdd Sub FSub Mul FMul UDiv SDiv FDiv URem SRem FRem Shl LShr AShr And Or Xor Alloca Load Store"
    " GetElementPtr Fence AtomicCmpXchg AtomicRMW Trunc ZExt SExt FPToUI FPToSI UIToFP SIToFP FPTrunc"
    " FPExt PtrToInt PtrToAddr+22 IntToPtr BitCast AddrSpaceCast CleanupPad CatchPad ICmp FCmp PHI Call"
    " Select UserOp1 UserOp2 VAArg ExtractElement InsertElement ShuffleVector ExtractValue InsertValue"
    " LandingPad Freeze"
)
OPCODE_ENUMS = ("Term", "Unary", "Binary", "Memory", "Cast", "FuncletPad", "Other")
# X86_MMX-20
TABLE_ENTRY = re.compile(r"(\w+)(?:\+(\d+))?(?:-(\d+))?")
# ConstantFirstVal, TermOpsBegin
RANGE_MARKER = re.compile(r"(?:First|Last)Val$|Ops(?:Begin|End)$")
# Offsets and widths in bits, from the start of llvm::Value's bit fields.
VALUE_FIELDS = {
    "SubclassID": (0, 8),
    "SubclassOptionalData": (9, 7),
    "SubclassData": (16, 16),
    "NumUserOperands": (32, 27),
    "HasName": (60, 1),
    "HasHungOffUses": (62, 1),
}


class Release:
    """The layout of the program's LLVM.

    Each table is worked out on first use, so that a missing one hides little.
    """

    def __init__(self, program: Program) -> None:
        self._program = program

    def major(self) -> int:
        """Return LLVM's major version, or raise UnknownLayout if it is not one that we know."""
        major = self._program.remember("LLVM release", lambda: find_major(self._program.libraries()))
        if major is None:
            raise UnknownLayout(f"cannot tell LLVM's release without TRIAGE_LLVM_MAJOR; {SIDECAR_HINT}")
        if major not in KNOWN_RELEASES:
            raise UnknownLayout(f"LLVM {major} is not known; {SIDECAR_HINT}")
        return major

    def value_kinds(self) -> Mapping[int, str]:
        """Return the names of llvm::Value's subclasses by their SubclassID."""

        def known() -> str:
            constants = (DATA, AGGREGATES, GLOBALS) if self.major() >= 21 else (GLOBALS, AGGREGATES, DATA)
            return " ".join((*constants, OTHER_VALUES))

        return self._table(["llvm::Value::ValueTy"], "Val", known)

    def type_kinds(self) -> Mapping[int, str]:
        """Return the names of the kinds of llvm::Type by their TypeID."""
        return self._table(["llvm::Type::TypeID"], "TyID", lambda: TYPES)

    def opcodes(self) -> Mapping[int, str]:
        """Return the names of the opcodes by their number."""
        return self._table([f"llvm::Instruction::{each}Ops" for each in OPCODE_ENUMS], "", lambda: OPCODES)

    def value_fields(self) -> Mapping[str, tuple[int, int]]:
        """Return the offset and width in bits of llvm::Value's members."""

        def find() -> Mapping[str, tuple[int, int]]:
            type = self._program.complete_type("llvm::Value")
            if type:
                return {name: bit_field_in(type, name) for name in (*VALUE_FIELDS, "VTy")}
            start, type_start = (0, 64) if self.major() >= 18 else (128, 0)
            fields = {name: (start + offset, width) for name, (offset, width) in VALUE_FIELDS.items()}
            return {**fields, "VTy": (type_start, 64)}

        return self._program.remember("llvm::Value fields", find)

    def block_offsets(self) -> Mapping[str, int]:
        """Return the offsets of llvm::BasicBlock's members."""
        return self._offsets(
            "llvm::BasicBlock", InstList=ByRelease(40, {18: 48}), Parent=ByRelease(56, {18: 64, 19: 72})
        )

    def function_offsets(self) -> Mapping[str, int]:
        """Return the offsets of llvm::Function's members."""
        return self._offsets(
            "llvm::Function",
            BasicBlocks=ByRelease(72, {}),
            Arguments=ByRelease(88, {20: 96}),
            NumArgs=ByRelease(96, {20: 104}),
        )

    def allocated_type_offset(self) -> int:
        """Return the offset of an alloca's type, which follows the members of llvm::Instruction."""
        instruction = self._program.complete_type("llvm::Instruction")
        return instruction.size if instruction else ByRelease(64, {18: 72}).at(self.major())

    def _offsets(self, type_name: str, **members: ByRelease) -> Mapping[str, int]:
        major = 0 if self._program.complete_type(type_name) else self.major()
        return offsets(self._program, type_name, {name: each.at(major) for name, each in members.items()})

    def _table(self, enums: list[str], suffix: str, known: Callable[[], str]) -> Mapping[int, str]:
        def find() -> Mapping[int, str]:
            types = [type for type in map(self._program.complete_type, enums) if type]
            if len(types) < len(enums):
                return dict(enumerate(_in_release(known(), self.major())))
            pairs = [
                pair for type in types for pair in type.enumerators() if not RANGE_MARKER.search(pair[0])
            ]
            return {number: name[: len(name) - len(suffix)] for name, number in pairs}

        return self._program.remember(("enumerators", enums[0]), find)


class ByRelease(NamedTuple):
    """An offset in the first known release, and its new value from each release that changed it."""

    first: int
    changes: Mapping[int, int]

    def at(self, major: int) -> int:
        """Return the offset in this release."""
        return [self.first, *(offset for since, offset in self.changes.items() if since <= major)][-1]


def _in_release(table: str, major: int) -> Iterable[str]:
    return (
        name for name, came, went in TABLE_ENTRY.findall(table) if int(came or 0) <= major < int(went or 99)
    )
