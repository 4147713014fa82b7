"""Splits HLO text into computations and instructions."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from triage.kernels.canonical.brackets import STRING, Brackets, Unclosed, skip
from triage.kernels.canonical.graph import literal
from triage.model.errors import Unreadable

COMMENT = r"//.*|/\*[\s\S]*?(?:\*/|\Z)"
BRACKETS = Brackets(f"{STRING}|{COMMENT}", '"/')
BLANK = re.compile(rf"(?:(?>\s++|{COMMENT}))*+")
STRING_OR_COMMENT = re.compile(f"{STRING}|{COMMENT}")
NAME = r"%?([\w.-]++)"
# HloModule jit_f, is_scheduled=true
HEADER = re.compile(rf"HloModule {NAME},?")
# FileNames, then rows such as: 1 "/src/model.py"
TABLE = re.compile(r"(FileNames|FunctionNames|FileLocations|StackFrames)[ \t]*+((?:(?>\n\d++ .*))*+)")
# ENTRY %main.2 (a: f32[8]) -> f32[8] {
COMPUTATION = re.compile(rf"(ENTRY\s++)?{NAME}\s*+(?=[({{])")
# What a signature has after its parameters, up to the brace or the tuple: -> f32[8]{0}
RESULT_SHAPE = re.compile(r"\s*+(?:->\s*+(?:\w++\[[^\]\n]*+\](?:\{[^}\n]*+\})?\s*+)?)?")
# ROOT %add.1 = f32[8]{0} add(%a, %b), metadata={...}
INSTRUCTION = re.compile(rf"(ROOT\s++)?{NAME}\s*+=\s*+")
OPCODE = re.compile(r"\s*+([\w-]++)\(")
# line=8, file_name_id=3, source_file="model.py"
FIELD = re.compile(rf"\b(\w++)=(\d++|{STRING})")


@dataclass
class Instruction:
    """One HLO instruction, split into its fields."""

    root: bool
    name: str
    shape: str
    opcode: str  # empty where the line was not understood; `operands` then holds it
    operands: str
    attributes: list[tuple[str, str]]


@dataclass(eq=False)
class Computation:
    """One HLO computation. Its body is parsed when it is first needed."""

    name: str
    entry: bool
    body: str
    trailer: str = ""  # execution_thread="host"

    @cached_property
    def instructions(self) -> list[Instruction]:
        """Return the instructions of the body."""
        statements: list[list[str]] = []
        for line in BRACKETS.split(_without_comments(self.body), "\n"):
            if statements and (statements[-1][-1].endswith(",") or not INSTRUCTION.match(line)):
                statements[-1].append(line)
            else:
                statements.append([line])
        return [_instruction(" ".join(lines)) for lines in statements]

    @property
    def root(self) -> Instruction | None:
        """Return the instruction that is marked ROOT, or else the last."""
        return max(reversed(self.instructions), key=lambda instruction: instruction.root, default=None)

    @property
    def signature(self) -> tuple[str, ...]:
        """Return the shapes of the parameters, and then that of the result."""
        parameters = sorted(
            (each.operands, each.shape) for each in self.instructions if each.opcode == "parameter"
        )
        return (*(shape for _, shape in parameters), self.root.shape if self.root else "")


@dataclass
class Module:
    """One HLO module. `cut` is true if the text ends inside it."""

    name: str
    attributes: list[tuple[str, str]] = field(default_factory=list)
    tables: dict[str, dict[str, str]] = field(default_factory=dict)
    computations: dict[str, Computation] = field(default_factory=dict)
    cut: bool = False

    def place(self, metadata: str) -> str | None:
        """Return the "file:line" in an instruction's metadata."""
        fields = dict(FIELD.findall(metadata))
        file, line = fields.get("source_file"), fields.get("source_line")
        if frame := self._row("StackFrames", fields.get("stack_frame_id")):
            location = self._row("FileLocations", frame.get("file_location_id"))
            file = self.tables.get("FileNames", {}).get(location.get("file_name_id", ""))
            line = location.get("line")
        return file.strip('"') + f":{line}" if file and line else None

    def _row(self, table: str, key: str | None) -> dict[str, str]:
        return dict(FIELD.findall(self.tables.get(table, {}).get(key or "", "")))


def modules(text: str) -> list[Module]:
    """Split a text into modules and their computations."""
    text = literal(text)
    found: list[Module] = []
    try:
        at = skip(BLANK, text, 0)
        while at < len(text):
            header = HEADER.match(text, at)
            if header or not found:
                found.append(Module(header[1] if header else ""))
            at = _header(text, header.end(), found[-1]) if header else _item(text, at, found[-1])
            at = skip(BLANK, text, at)
    except Unclosed:
        found[-1].cut = True
    return found


def _header(text: str, start: int, module: Module) -> int:
    end = BRACKETS.find(text, start, "\n")
    while text[end - 1 : end + 1] == ",\n":
        end = BRACKETS.find(text, end + 1, "\n")
    module.attributes = attributes(_without_comments(text[start:end]))
    return end


def _item(text: str, at: int, module: Module) -> int:
    if table := TABLE.match(text, at):
        rows = (row.partition(" ") for row in table[2].split("\n"))
        module.tables[table[1]] = {key: value for key, _, value in rows}
        return table.end()
    head = COMPUTATION.match(text, at)
    opening = head.end() if head else at
    if head and text.startswith("(", opening):
        opening = skip(RESULT_SHAPE, text, BRACKETS.end(text, opening))
        if text.startswith("(", opening):
            opening = skip(BLANK, text, BRACKETS.end(text, opening))
    if not head or not text.startswith("{", opening) or head[2] in module.computations:
        if "\n" not in text[at:].rstrip():
            raise Unclosed
        raise Unreadable(f"line {text.count(chr(10), 0, at) + 1} does not start a new HLO computation")
    closing = BRACKETS.end(text, opening)
    end = BRACKETS.find(text, closing, "\n") if text.startswith(",", closing) else closing
    body = text[opening + 1 : closing - 1]
    module.computations[head[2]] = Computation(head[2], bool(head[1]), body, text[closing:end].strip(", "))
    return end


def _without_comments(text: str) -> str:
    if "/*" not in text and "//" not in text:
        return text
    return STRING_OR_COMMENT.sub(lambda match: match[0] if match[0][0] == '"' else "", text)


def attributes(text: str) -> list[tuple[str, str]]:
    """Split a list such as "a=1, b={2,3}" into keys and values."""
    pairs = (piece.partition("=") for piece in BRACKETS.split(text))
    return [(key.strip(), value.strip()) for key, _, value in pairs]


def _instruction(text: str) -> Instruction:
    head = INSTRUCTION.match(text)
    shape_end = BRACKETS.find(text, head.end(), " ") if head else 0
    opcode = OPCODE.match(text, shape_end)
    if not head or not opcode:
        return Instruction(False, "", "", "", text, [])
    end = BRACKETS.end(text, opcode.end() - 1)
    shape, operands = text[head.end() : shape_end], text[opcode.end() : end - 1]
    return Instruction(bool(head[1]), head[2], shape, opcode[1], operands, attributes(text[end:]))
