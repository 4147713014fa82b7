"""The canonical text of MLIR operations: aliases, resources and symbols stand for their content."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from triage.kernels.canonical.brackets import STRING, Brackets, Unclosed
from triage.kernels.canonical.caching import cached_method
from triage.kernels.canonical.graph import REFERENCE, Definition, digest, literal
from triage.kernels.canonical.launches import mention
from triage.kernels.formats.mlir.locations import clean_lines, place
from triage.kernels.formats.mlir.numbering import numbered
from triage.kernels.formats.mlir.outline import CONTAINERS, NAME, Operation, Outline, unquoted
from triage.kernels.formats.mlir.symbols import PATH, Symbol, Symbols, steps
from triage.kernels.reader import Context
from triage.model.errors import Unreadable

ANGLES = Brackets(rf"{STRING}|->|=>|(?<= )[<>]=", '"-=', "<", ">")
# A longer attribute becomes a part of its own, whether the printer gave it an alias or not.
INLINE_ATTRIBUTE = 64
INLINE_ALIAS = 1000
MAX_DEPTH = 100

TOKEN = re.compile(
    rf"{STRING}|{PATH}"
    r"|#[A-Za-z_][\w$.-]*+<?|![A-Za-z_][\w$.-]*+"  # #map, #ttg.blocked<, !alias
    rf"|dense_resource< ?{NAME} ?>|dense<|opaque<|affine_map<|distinct\[\d++\]"
)
# A constant without its values, as older MLIR and viewers print it: opaque<"_", "0xDEADBEEF">, dense<...>
ELIDED = re.compile(r'opaque<"\w++", "0xDEADBEEF">|dense<"?\.\.\."?>')
OMISSION = (
    "the dump leaves out the values of {}; print it whole, without --mlir-elide-elementsattrs-if-larger "
    "and --mlir-elide-resource-strings-if-larger"
)
# sym_name = "main", rewritten so that both forms name a symbol alike
GENERIC_NAME = re.compile(r'\bsym_name = (?=")')
# What a container's header says about its name and visibility.
CONTAINER_NAME = re.compile(rf"^([\w.]++)(?: public| private)?(?: @{NAME})?|\bsym_\w++ = {STRING},? ?")
# ordinal(3), ordinal = 3 : index
EXPORT_ORDINAL = re.compile(r" ordinal\(\d+\)|\bordinal = \d+ : index,? ?")
# Without an alias, the printer leaves out the name of an attribute that the operation implies.
IMPLIED_NAMES = {"target(<": "target(#hal.executable.target<", "layout(<": "layout(#hal.pipeline.layout<"}

Fragment = tuple[str, list[Hashable]]
# A kernel in a binary has no symbol. It goes by the binary and its name, or by its name alone.
Launched = Symbol | tuple[Symbol, str] | str


@dataclass(eq=False)
class Unit:
    """The operations whose text makes up a kernel or a piece of launch code."""

    symbol: str
    operations: Sequence[Operation]
    own: Sequence[Symbol] = ()


class Canonical:
    """Makes a graph's definitions. A key is a unit, a symbol, an operation, or a number given here."""

    def __init__(
        self,
        outline: Outline,
        symbols: Symbols,
        context: Context,
        elsewhere: Callable[[Launched], Definition | None],
    ) -> None:
        """`elsewhere` gives the placeholder for a kernel or binary that is compared on its own."""
        self._outline = outline
        self._symbols = symbols
        self._context = context
        self._elsewhere = elsewhere
        self._made: dict[Hashable, Definition] = {}
        self._numbers: dict[Hashable, int] = {}
        self._fragments: dict[tuple[Operation | None, str], Fragment] = {}

    def define(self, key: Hashable) -> Definition:
        """Return the definition of a unit, a symbol, an operation or a long attribute."""
        if isinstance(key, Unit):
            return self._definition(key, "", key.operations, key.own)
        if isinstance(key, Operation):
            return self._definition(key, key.name, [key], ())
        if not isinstance(key, Symbol):
            return self._made[key]
        body = self._definition(key, f"@{key.name}", key.operations, ())
        notes = [f"// named {key.name!r}"] * key.name_counts
        initializers = self._symbols.initializers.get(key, [])
        notes += [f"// see {REFERENCE}"] * len(initializers)
        return Definition(
            "variable" if key.is_data else "callee",
            body.label,
            "\n".join([body.text, *notes]),
            [*body.references, *initializers],
            [*body.locations, *[None] * len(notes)],
        )

    def _definition(
        self, key: Hashable, label: str, operations: Sequence[Operation], own: Sequence[Symbol]
    ) -> Definition:
        lines: list[str] = []
        references: list[Hashable] = []
        places: list[str | None] = []
        inside = {operation for symbol in own for operation in symbol.operations}
        for operation in operations:
            piece = self._surrounding(operation) if own and operation not in inside else self._code(operation)
            lines += [piece.text] * bool(piece.text)
            references += piece.references
            places += piece.locations
        references = [key if reference in own else reference for reference in references]
        return Definition("callee", label, "\n".join(lines), references, places)

    def _code(self, operation: Operation) -> Definition:
        lines, references, places = [], [], []
        for line, location in clean_lines(_prepared(operation)):
            text, found = self._expand(line, operation, 0)
            lines.append(text)
            references += found
            places.append(self._place(location) if location else None)
        return Definition("type", operation.name, "\n".join(numbered(lines)), references, places)

    @cached_method
    def _surrounding(self, operation: Operation) -> Definition:
        """Return the definition of an operation that kernels share, such as a module's header.

        A long one is a part of its own.
        """
        code = self._code(operation)
        if len(code.text) <= INLINE_ALIAS:
            return code
        return Definition("type", "", *self._refer(code), [None])

    @cached_method
    def _resource(self, name: str) -> Fragment:
        if data := self._outline.resources.get(name):
            return self._refer(Definition("table", "dense_resource", literal(data)))
        return self._omitted(f"dense_resource<{name}>")

    def _omitted(self, constant: str) -> Fragment:
        return self._refer(Definition("table", constant, constant, omission=OMISSION.format(constant[:200])))

    @cached_method
    def _place(self, location: str) -> str | None:
        found = place(location, self._outline.aliases)
        return found and self._context.without_roots(found)

    def _expand(self, text: str, user: Operation, depth: int, at: int = 0) -> Fragment:
        if depth > MAX_DEPTH:
            raise Unreadable(f"its attributes refer to themselves, or are nested more than {MAX_DEPTH} deep")
        pieces, references, kept, balanced = [], [], 0, True
        while match := TOKEN.search(text, at):
            start, at = match.span()
            if text[at - 1] == "<" and text[start] != '"':
                try:
                    at = ANGLES.end(text, at - 1) if balanced else at
                except Unclosed:
                    balanced = False
                if not balanced:
                    continue
            piece, found = self._token(text[start:at], user, depth)
            pieces += [text[kept:start], piece]
            references += found
            kept = at
        return "".join([*pieces, text[kept:]]), references

    def _token(self, token: str, user: Operation, depth: int) -> Fragment:
        if token[0] == '"':
            launched = self._elsewhere(token[1:-1])
            return self._refer(launched, token) if launched else (self._context.without_roots(token), [])
        if token[0] == "@":
            return self._symbol(token, user)
        if token.startswith("distinct["):
            return self._refer(Definition("type", "distinct", "distinct"), token)
        if token.startswith("dense_resource<"):
            return self._resource(unquoted(token[len("dense_resource<") : -1].strip()))
        if ELIDED.fullmatch(token):
            return self._omitted(token)
        # A symbol inside an attribute is looked up from the operation's table.
        key = (user if user.children else user.parent, token)
        if key not in self._fragments:
            expand = self._attribute if token[-1] == ">" else self._alias
            self._fragments[key] = expand(token, user, depth + 1)
        return self._fragments[key]

    def _symbol(self, path: str, user: Operation) -> Fragment:
        names = steps(path)
        symbol = self._symbols.resolve(names, user)
        # Within its own table a kernel is called like any function; from outside it is launched.
        if symbol and len(names) == 1 and symbol.is_function:
            return REFERENCE, [symbol]
        if symbol and symbol.operations[0] is user:
            return REFERENCE, [symbol]
        holder = self._symbols.resolve(names[:-1], user) if len(names) > 1 and not symbol else None
        key: Launched = symbol or ((holder, names[-1]) if holder else names[-1])
        if launched := self._elsewhere(key):
            return self._refer(launched, (key, "launched"))
        if symbol and symbol.is_container:
            return self._refer(mention(f"@<{symbol.operations[0].name}>"), (symbol, "container"))
        if holder and not holder.is_container and not self._elsewhere(holder):  # a table that is not known
            return f"{REFERENCE}::@{names[-1]}", [holder]
        return (REFERENCE, [symbol]) if symbol else (path, [])

    def _attribute(self, token: str, user: Operation, depth: int) -> Fragment:
        name = token[: token.index("<")]
        if name == "dense":
            text, references = token, list[Hashable]()
        else:
            text, references = self._expand(token, user, depth, len(name))
        if len(text) <= INLINE_ATTRIBUTE:
            return text, references
        label = "#" + name.lstrip("#").rpartition(".")[2]
        return self._refer(Definition("table" if name == "dense" else "type", label, text, references))

    def _alias(self, name: str, user: Operation, depth: int) -> Fragment:
        if name not in self._outline.aliases:
            return name, []
        value = " ".join(line for line, _ in clean_lines(self._outline.aliases[name]))
        text, references = self._expand(value, user, depth)
        if len(text) <= INLINE_ALIAS:
            return text, references
        return self._refer(Definition("type", name.rstrip("0123456789"), text, references))

    def _refer(self, definition: Definition, key: Hashable = None) -> Fragment:
        """Add a definition to the graph and return a reference to it.

        Without a key, equal definitions become one.
        """
        key = key or (digest(definition.text), *definition.references)
        # A number, since a key made of keys would take exponential time to hash.
        number = self._numbers.setdefault(key, len(self._numbers))
        self._made[number] = definition
        return REFERENCE, [number]


def _prepared(operation: Operation) -> str:
    text = operation.text
    if operation.name in CONTAINERS:
        text = CONTAINER_NAME.sub(r"\1", text)
    elif operation.generic:
        text = GENERIC_NAME.sub("sym_name = @", text)
    if operation.name == "hal.executable.export":
        text = EXPORT_ORDINAL.sub("", text)
    for short, full in IMPLIED_NAMES.items():
        text = text.replace(short, full)
    return text
