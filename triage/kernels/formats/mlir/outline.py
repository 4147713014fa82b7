"""Splits MLIR text into modules, functions and globals. It does not look inside a function."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from triage.kernels.canonical.brackets import STRING, Unclosed, skip
from triage.kernels.canonical.graph import digest
from triage.kernels.formats.mlir.statements import BLANK, BRACKETS, NEXT_STATEMENT, statement_end
from triage.model.errors import Unreadable

MAX_NESTING = 50

EXECUTABLES = {"flow.executable", "stream.executable", "hal.executable", "hal.executable.source"}
MODULES = {"module", "builtin.module", "gpu.module", "vm.module", "spirv.module"}
CONTAINERS = EXECUTABLES | MODULES | {"hal.executable.variant"}

NAME = rf"(?:[\w$.-]++|{STRING})"
# // -----// IR Dump After Canonicalizer (canonicalize) //----- //, or a bare // -----
SEPARATOR = re.compile(
    r"// -----(?<![^\n]// -----)(?:// IR Dump (\w+ \w+(?:::\w+)*).*|[ \t]*$)", re.MULTILINE
)
# #map = affine_map<(d0) -> (d0)>
ALIAS = re.compile(r"([#!][\w$.-]++)\s*+=\s*+")
# func.func, "func.func"
OPERATION = re.compile(r'"?([\w.]++)"?')
# gpu.module_end, "stream.executable.end"()
TERMINATOR = re.compile(r"[._](?:end|terminator)$")
# llvm.mlir.global private constant @table
CUSTOM_SYMBOL = re.compile(rf'[\w.]++\s++((?:"?\w++"?\s++){{0,6}})@({NAME})')
# sym_name = "table"
GENERIC_SYMBOL = re.compile(rf"\bsym_name = ({STRING})")
# function_ref = @main
FUNCTION_REFERENCE = re.compile(rf"\bfunction_ref = @({NAME})")
# The "({" after "builtin.module"() and its properties.
GENERIC_REGION = re.compile(r">?\s*+\(\s*+\{")
# A brace and the start of a block: { %0 = ..., { ^bb0, { gpu.return. Not {llvm.align = 16}.
BODY = re.compile(
    rf"{STRING}|//.*|"  # to be stepped over
    r'\{(?:(?>\s++|//.*))*+(?:[%^]|"[\w.]++"\(|(?:\w++\.)?(?:return|call)\b|\w++\.[\w.]++[\s(<]\s*+[^=},])'
)
STRING_OR_COMMENT = re.compile(rf"({STRING})|//.*")
# sym_visibility = "private", linkage = #llvm.linkage<internal>
GENERIC_HIDDEN = re.compile(r'sym_visibility = "(?:private|nested)"|linkage<"?(?:private|internal)')
HIDDEN = {"private", '"private"', "nested", "internal"}
# weights: "0x0400000000000000". Any other name or string matches too, so that it is scanned only once.
RESOURCE = re.compile(rf'({NAME})(?:\s*+:\s*+("0x[^"]*+"))?')


def unquoted(name: str) -> str:
    """Return a name without its quotes."""
    return name.strip('"')


@dataclass(eq=False)
class Operation:
    """A container with its children, or an operation directly inside one, such as a function."""

    name: str
    text: str  # for a container, all but its body
    parent: "Operation | None"
    children: "list[Operation]" = field(default_factory=list)

    @cached_property
    def _body(self) -> int | None:
        return next((match.start() for match in BODY.finditer(self.text) if match[0][0] == "{"), None)

    @cached_property
    def header(self) -> str:
        """Return the text without its regions and comments.

        In the generic form, attributes can follow the regions.
        """
        text = self.text[: self._body]
        if self.generic and self._body is not None:
            text += self.text[max(self.text.rfind("})"), self._body) :]
        return STRING_OR_COMMENT.sub(r"\1", text) if "//" in text else text

    @property
    def generic(self) -> bool:
        """Return whether it is printed in the generic form."""
        return self.text.startswith('"')

    @cached_property
    def symbol(self) -> str | None:
        """Return the symbol that it defines, or the function that it describes, as vm.export does."""
        if not self.generic:
            custom = CUSTOM_SYMBOL.match(self.text)
            return unquoted(custom[2]) if custom else None
        match = GENERIC_SYMBOL.search(self.header) or FUNCTION_REFERENCE.search(self.header)
        return unquoted(match[1]) if match else None

    @property
    def hidden(self) -> bool:
        """Return whether its symbol is private or internal."""
        if self.generic:
            return bool(GENERIC_HIDDEN.search(self.header))
        custom = CUSTOM_SYMBOL.match(self.text)
        return bool(custom and HIDDEN.intersection(custom[1].split()))

    @property
    def is_function(self) -> bool:
        """Return whether it is a function with a body."""
        return self.name.rpartition(".")[2] == "func" and self._body is not None

    def ancestors(self) -> "list[Operation]":
        """Return the containers around it, innermost first, ending with the file."""
        return [self.parent, *self.parent.ancestors()] if self.parent else []

    def descendants(self) -> "list[Operation]":
        """Return every operation inside this container, in the order of the text."""
        return [found for child in self.children for found in (child, *child.descendants())]


@dataclass
class Outline:
    """One self-contained dump in a file: its operations, aliases and resources."""

    top: Operation = field(default_factory=lambda: Operation("", "", None))
    aliases: dict[str, str] = field(default_factory=dict)
    resources: dict[str, str] = field(default_factory=dict)
    cut: bool = False

    def add_resource(self, name: str, data: str) -> None:
        """Add a resource. Joined dumps can each have one of this name, and all of them then count."""
        known = self.resources.get(name, data)
        self.resources[name] = data if known == data else f"{data} after {digest(known):x}"


def sections(text: str) -> Iterator[tuple[str | None, Outline]]:
    """Yield each dump in a file, with the pass that it was printed after, if the file says."""
    title, start = None, 0
    for separator in SEPARATOR.finditer(text):
        yield from ((title, outline) for outline in outlines(text[start : separator.start()]))
        title, start = separator[1], separator.end()
    *whole, last = outlines(text[start:])
    # Brackets cannot show a cut in a header, or among the aliases.
    end = text[text.rfind("\n") + 1 :].strip()
    last.cut |= bool(end) and "//" not in end and not end.endswith(("}", ")"))
    last.cut |= bool(last.aliases) and not last.top.children
    yield from ((title, outline) for outline in (*whole, last))


def outlines(text: str) -> list[Outline]:
    """Return the dumps in a text. An alias that is defined again shows that a new dump has begun."""
    found = [Outline()]
    recent: dict[str, str] = {}
    try:
        at = skip(BLANK, text, 0)
        while at < len(text):
            at = skip(BLANK, text, _top_level(text, at, found, recent))
    except Unclosed:
        found[-1].cut = True
    return found


def _top_level(text: str, at: int, found: list[Outline], recent: dict[str, str]) -> int:
    """Read one statement outside all containers, and return its end.

    `recent` holds the aliases since the last operation, which may belong to the next dump.
    """
    outline = found[-1]
    if text.startswith("{-#", at):
        end = BRACKETS.end(text, at)
        for name, data in RESOURCE.findall(text, at, end):
            if data:
                outline.add_resource(unquoted(name), data)
        return end
    if alias := ALIAS.match(text, at):
        end = statement_end(text, alias.end())
        value = text[alias.end() : end]
        redefined = outline.aliases.get(alias[1], value) != value and not value.startswith("loc(")
        if redefined and outline.top.children:
            found.append(Outline(aliases=dict(recent)))
        found[-1].aliases[alias[1]] = recent[alias[1]] = value
        return end
    recent.clear()
    return _operation(text, at, outline.top, 0)


def _operation(text: str, start: int, parent: Operation, depth: int) -> int:
    """Add the operation at `start` to its parent, and return its end."""
    head = OPERATION.match(text, start)
    name = head[1] if head else ""
    body = _body_start(text, start) if name in CONTAINERS else None
    if body is None:
        end = statement_end(text, start)
        if end == start:
            raise Unreadable(f"line {text.count(chr(10), 0, start) + 1} has an unmatched '{text[start]}'")
        if parent.parent and end == len(text):
            raise Unclosed
        if not TERMINATOR.search(name):
            parent.children.append(Operation(name, text[start:end], parent))
        return end
    if depth > MAX_NESTING:
        raise Unreadable(f"its modules are nested more than {MAX_NESTING} deep")
    container = Operation(name, text[start : body - 1], parent)
    parent.children.append(container)
    at = skip(BLANK, text, body)
    while not text.startswith("}", at):
        if at == len(text):
            raise Unclosed
        at = skip(BLANK, text, _operation(text, at, container, depth + 1))
    after = BRACKETS.end(text, at) if container.generic else at + 1
    end = statement_end(text, after, is_first_word=False)
    container.text += text[at + 1 : end]
    return end


def _body_start(text: str, start: int) -> int | None:
    """Return the position just past the brace that opens a container's body, or None if it has no body."""
    end = BRACKETS.find(text, start, "({" if text[start] == '"' else "{\n")
    while end < len(text) and text[end] in "({\n":
        before = text[max(start, end - 40) : end].rstrip()
        if text[end] == "\n":
            if NEXT_STATEMENT.match(text, skip(BLANK, text, end)):
                return None
            at = skip(BLANK, text, end)
        elif text[start] != '"' and not before.endswith(("attributes", "<")):
            return end + 1
        else:
            at = BRACKETS.end(text, end)
        if text[start] == '"' and (region := GENERIC_REGION.match(text, at)):
            return region.end()
        end = BRACKETS.find(text, at, "({\n" if text[start] == '"' else "{\n")
    if end == len(text):
        raise Unclosed
    return None
