"""Values, instructions, functions and types, close to how LLVM IR spells them."""

from __future__ import annotations

from itertools import islice

from triage_printers.display import MOST_LISTED, Display, listed
from triage_printers.families.llvm.ir_types import type_text
from triage_printers.families.llvm.ir_values import PAYLOAD, IrReader
from triage_printers.memory import Memory, address_of
from triage_printers.registry import printer
from triage_printers.values import Value

BINARY = "Add FAdd Sub FSub Mul FMul UDiv SDiv FDiv URem SRem FRem Shl LShr AShr And Or Xor"
CASTS = (
    "Trunc ZExt SExt FPToUI FPToSI UIToFP SIToFP FPTrunc FPExt PtrToInt PtrToAddr IntToPtr BitCast"
    " AddrSpaceCast"
)
MAY_WRAP = ("Add", "Sub", "Mul", "Shl")
FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true"
INTEGER_PREDICATES = "eq ne ugt uge ult ule sgt sge slt sle"
PREDICATES = {**dict(enumerate(FLOAT_PREDICATES.split())), **dict(enumerate(INTEGER_PREDICATES.split(), 32))}
MNEMONICS = {"AtomicCmpXchg": "cmpxchg", "VAArg": "va_arg", "CondBr": "br", "UncondBr": "br"}
GLOBAL_WORDS = {"GlobalVariable": "global", "GlobalAlias": "alias", "GlobalIFunc": "ifunc"}
# Their indices, mask or operation are not operands, so the text ends with "..." to show what it lacks.
MORE_THAN_OPERANDS = ("ExtractValue", "InsertValue", "ShuffleVector", "AtomicRMW")
MOST_COUNTED = 1000


# An incomplete type has no base classes to go by, so the subclasses are named here too.
@printer(
    r"llvm::(?:Value|User|Instruction|Function|Argument|BasicBlock|PHINode|CallBase|(?:Binary|Unary)Operator"
    r"|(?!MC)[A-Z]\w*Inst|Constant(?:Int|FP|Expr|Array|Struct|Vector|PointerNull)?|(?:Undef|Poison)Value"
    r"|Global(?:Value|Object|Variable|Alias))",
    pointers=True,
    derived=True,
)
def ir_value(value: Value) -> Display:
    """Show an instruction, a function, a global or a constant."""
    return Display(_value_text(IrReader(Memory(value.program)), address_of(value)))


def checked_value_text(memory: Memory, address: int) -> str:
    """Return the text of the llvm::Value at a bare address. It must lead to a type and a context."""
    reader = IrReader(memory)
    context = memory.word(reader.field(address, "VTy"))
    memory.word(memory.word(context))  # An LLVMContext is a pointer to its implementation.
    return _value_text(reader, address)


def _value_text(reader: IrReader, address: int) -> str:
    type, kind = reader.type(address), reader.kind(address)
    if kind == "Instruction":
        result = "" if type == "void" else f"{reader.reference(address)} = "
        return result + _instruction(reader, address, type)
    if kind == "Function":
        return _function(reader, address)
    if kind in GLOBAL_WORDS:
        content = type_text(reader.memory, reader.memory.word(address + PAYLOAD))
        return f"{reader.reference(address)} = {GLOBAL_WORDS[kind]} {content}"
    return reader.typed(address)


@printer(
    r"llvm::(?:Integer|Function|Pointer|Struct|Array|(?:Fixed|Scalable)?Vector|TargetExt)?Type",
    pointers=True,
)
def ir_type(value: Value) -> Display:
    """Show an llvm::Type."""
    return Display(type_text(Memory(value.program), address_of(value)))


def _instruction(reader: IrReader, address: int, type: str) -> str:
    opcode, operands = reader.opcode(address), reader.operands(address)
    mnemonic = MNEMONICS.get(opcode, opcode.lower())
    if opcode in MAY_WRAP:
        flags = reader.field(address, "SubclassOptionalData")
        mnemonic += " nuw" * (flags & 1) + " nsw" * (flags >> 1 & 1)
    if opcode in ("ICmp", "FCmp"):
        mnemonic += " " + PREDICATES.get(reader.field(address, "SubclassData") & 0x3F, "<invalid>")
    if operands and (opcode in BINARY.split() or opcode in ("ICmp", "FCmp", "PHI")):
        return f"{mnemonic} {reader.type(operands[0] or address)} {listed(map(reader.reference, operands))}"
    if operands and opcode in ("Call", "Invoke"):
        return f"{mnemonic} {_call(reader, address, type, blocks=2 if opcode == 'Invoke' else 0)}"
    if opcode == "Br":  # stored as condition, false, true
        operands = operands[:1] + operands[:0:-1]
    parts = [reader.typed(operand) for operand in operands]
    if opcode in CASTS.split():
        return f"{mnemonic} {listed(parts)} to {type}"
    if opcode in MORE_THAN_OPERANDS:
        parts.append("...")
    if opcode == "Load":
        parts.insert(0, type)
    if opcode == "Alloca":
        allocated = type_text(
            reader.memory, reader.memory.word(address + reader.release.allocated_type_offset())
        )
        parts = [allocated] + [part for part in parts if part != "i32 1"]
    return f"{mnemonic} {listed(parts) or ('void' if opcode == 'Ret' else '')}".rstrip()


def _call(reader: IrReader, address: int, type: str, blocks: int) -> str:
    """Return the text of a call.

    Its operands are the arguments, those of any bundles, an invoke's two blocks, and the callee.
    """
    *targets, callee = reader.operands(address, -1 - blocks)
    arguments = reader.operands(address)[: reader.field(address, "NumUserOperands") - 1 - blocks]
    bundled: list[int] = []
    if callee and reader.kind(callee) == "Function":
        header, count = reader.memory.unpack("8xII", reader.memory.word(callee + PAYLOAD))
        if not header >> 8:  # not variadic
            arguments, bundled = arguments[: count - 1], arguments[count - 1 :]
    text = f"{type} {reader.reference(callee)}({listed(map(reader.typed, arguments))})"
    if bundled:
        text += f" [{listed(map(reader.typed, bundled))}]"
    return text + "".join(f" {word} {reader.typed(each)}" for word, each in zip(("to", "unwind"), targets))


def _function(reader: IrReader, address: int) -> str:
    memory = reader.memory
    header, count, types = memory.unpack("8xIIQ", memory.word(address + PAYLOAD))
    memory.check_array(types, count, 8)
    result, *parameters = (
        type_text(memory, each) for each in memory.unpack(f"{min(max(count, 1), 34)}Q", types)
    )
    blocks = sum(1 for _ in islice(reader.blocks(address), MOST_COUNTED + 1))
    if blocks and reader.arguments(address):
        parameters = [reader.typed(argument) for argument in reader.arguments(address)[:MOST_LISTED]]
    signature = (
        f"{result} {reader.reference(address)}({listed([*parameters, '...'] if header >> 8 else parameters)})"
    )
    if not blocks:
        return f"declare {signature}"
    amount = f"over {MOST_COUNTED}" if blocks > MOST_COUNTED else blocks
    return f"define {signature} {{{amount} block{'s' * (blocks > 1)}}}"
