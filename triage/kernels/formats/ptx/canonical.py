"""The canonical form of a PTX function or variable."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import partial

from triage.kernels.canonical.assembly import AssemblyText
from triage.kernels.canonical.brackets import STRING
from triage.kernels.canonical.graph import Definition
from triage.kernels.formats.ptx.module import DECLARED, FILE, FUNCTION, LOC, NAME, Module, Symbol
from triage.kernels.naming.mangling import without_hashes
from triage.kernels.naming.nvidia import name_counts
from triage.kernels.reader import Context
from triage.model.kernel import PartKind

# An operand, not an opcode or a modifier: %r1, table and %v in `ld.shared::cta.b32 %r1, [table+%v.x]`
WORD = re.compile(rf"(?<![\w.$%])(?<!::)({NAME})(?!\.(?![xyzwrgba]\b))")
# What the canonical text numbers: %rd12, $L3
NUMBERED = re.compile(r"%(?:r[dsq]?|fd?|hh?|p)\d+\b|\$L\d+\b")
# .loc 1 12 3; a scope's brace; $L__BB0_2:; or all up to a semicolon, such as `ld.v2.b32 {%r1, %r2}, [%rd1];`
STATEMENT = re.compile(rf'{LOC}|{FILE}|[{{}}]|{NAME}\s*+:(?!:)|(?=\S)(?:(?>[^;"]++|{STRING}))*+;?')
# .reg .b32 %r<14>;  .shared .align 4 .b8 tile[1024];  .param .u64 scale_param_0,
DECLARATION = re.compile(r"^\.(reg|param|local|shared|const|global)\b(.*+)", re.MULTILINE)
# %r<14>
REGISTER_RANGE = re.compile(rf"(?<![\w$%])({NAME}) ?<\d*+>")
# .maxntid 256, 1, 1
DIRECTIVE = re.compile(r"\.[^.]++")
# .global .align 1 .b8 $str[12]
BYTE_ARRAY = re.compile(r"(\.[bu]8 [^\s\[]++\[)(\d{1,12})\]")
# Any white space but a single blank. Splitting a table into words would take 15 times its size.
ODD_SPACE = re.compile(r"\s(?:\s++|(?<! ))")


def local_names(lines: list[str], words: Iterable[str]) -> dict[str, str]:
    """Number a function's registers and local variables in order of first use.

    A register keeps its class, such as %rd.
    """
    classes, spaces = set(), {}
    for space, rest in DECLARATION.findall("\n".join(line for line in lines if line[0] == ".")):
        classes.update(REGISTER_RANGE.findall(rest))
        for name in DECLARED.findall(REGISTER_RANGE.sub("", rest).partition("=")[0]):
            spaces[name] = f"${space}"
    counts: Counter[str] = Counter()
    names = {}
    for word in words:
        prefix = spaces.get(word) or word.rstrip("0123456789")
        if word in spaces or (prefix in classes and prefix != word):
            names[word] = f"{prefix}{counts[prefix]}"
            counts[prefix] += 1
    return names


def statements(body: str) -> list[str]:
    """Split the body of a function into statements, with single spaces."""
    lines = [" ".join(statement.split()) for statement in STATEMENT.findall(body)]
    return [
        # How many registers are declared follows from those that are used.
        REGISTER_RANGE.sub(r"\1<>", line) if line.startswith(".reg") else line.replace(" :", ":")
        for line in lines
        if line and not line.startswith(".file")
    ]


def parameters(text: str) -> list[str]:
    """Split a parameter list at its commas."""
    return [parameter.strip() for parameter in text.strip(" ()").split(",") if parameter.strip()]


class Canonical:
    """Makes the definitions of one module's graph, whose keys are symbols."""

    def __init__(self, module: Module, files: dict[str, str], context: Context) -> None:
        self._module = module
        self._assembly = AssemblyText(WORD, "$L", "", module.symbols, files)
        self._context = context

    def define(self, key: Hashable) -> Definition:
        """Return the definition of a function or variable."""
        name = str(key)
        symbol = self._module.symbols[name]
        return self._variable(name, symbol) if symbol.kind == "variable" else self._function(name, symbol)

    def _function(self, name: str, symbol: Symbol) -> Definition:
        match = FUNCTION.search(symbol.head)
        assert match  # the module found the name with it
        opening, parenthesis, results = symbol.head[: match.start(2)].partition("(")
        rest = symbol.head[match.end() :].strip()
        inputs, _, directives = rest.partition(")") if rest.startswith("(") else ("", "", rest)
        lines = [opening + name, *parameters(inputs)]
        if parenthesis:
            lines += ["returns", *parameters(results)]
        lines += statements(symbol.body or "")
        attributes = sorted(directive.strip() for directive in DIRECTIVE.findall(directives))
        if symbol.body is None:
            attributes.append(f"defined elsewhere as {without_hashes(name)}")
        elif symbol.kind == "entry" or symbol.is_exported:
            attributes += self._module.settings
        rename = partial(local_names, lines[1:])
        return self._assembly.define("callee", name, lines, "\n".join(attributes), rename)

    def _variable(self, name: str, symbol: Symbol) -> Definition:
        head, values = self._without_roots(symbol.head, ODD_SPACE.sub(" ", symbol.body or "").strip())
        is_named = ".shared" not in head and (head.startswith(".extern") or name_counts(name, not values))
        kind: PartKind = "table" if ".const" in head else "variable"
        attributes = f"named {without_hashes(name)}" if is_named else ""
        return self._assembly.define(kind, name, [f"{head} = {values}" if values else head], attributes)

    def _without_roots(self, head: str, values: str) -> tuple[str, str]:
        """Replace the build's folders in a string, which PTX writes as numbers: {47, 115, 114, 99}."""
        array = BYTE_ARRAY.search(head)
        if not (array and self._context.roots and "47" in values):
            return head, values
        try:
            written = bytes(map(int, values.strip("{ }").split(",")))
        except ValueError:
            return head, values
        data = self._context.bytes_without_roots(written)
        size = int(array[2]) + len(data) - len(written)
        return head.replace(array[0], f"{array[1]}{size}]"), "{" + ", ".join(map(str, data)) + "}"
