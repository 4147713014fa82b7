"""An index of a PTX module's functions and variables."""

import re

from msgspec import Struct

from triage.kernels.canonical.brackets import STRING, Brackets, Unclosed, skip

NAME = r"[A-Za-z_$%][\w$]*+"
# Comments, and the strings in which they are none: .file 1 "a//b.cu" // why
COMMENT = re.compile(rf"({STRING})|//.*+|/\*(?s:.*?)(?:\*/|\Z)")
# These directives have no semicolon, so only their operands tell where the next statement begins.
# .loc 1 12 3, function_name $L__info_string0+4, inlined_at 1 40 5
LOC = r"\.loc(?:\s++\d++){2,3}(?:\s*+,\s*+(?:function_name\s++[\w$.+]++|inlined_at(?:\s++\d++){3}))*"
# .file 1 "/src/dsp.cu", 1700000000, 512
FILE = rf"\.file\s++\d++(?:\s*+{STRING})+(?:\s*+,\s*+\d++)*"
# .target sm_90a, debug
LINE_DIRECTIVE = re.compile(
    rf"\s*+(?:{LOC}|{FILE}|(\.(?:version|target|address_size))\b\s*+((?:\w[\w.]*+)?(?:\s*+,\s*+\w++)*))"
)
# All up to the end of a statement, an initializer or a body. `.entry k() .pragma "nounroll"; {` is one head.
HEAD = re.compile(rf'\s*+(?:\.pragma\b[^;]*+|(?:(?>[^;{{=".]++|\.pragma\b[^;]*+;|\.|{STRING}))*+)')
BRACES = Brackets(STRING, '"', "{", "}")
# .visible .func (.param .b32 result) knee(
FUNCTION = re.compile(
    rf"\.(entry|func)\b\s*+(?:\.attribute\s*+\((?:(?>[^()]|\([^()]*+\)))*+\)\s*+)?"
    rf"(?:\([^()]*+\)\s*+)?({NAME})"
)
# The names in `.global .attribute(.managed) .align 4 .b8 table[32], other`
DECLARED = re.compile(rf"(?<![\w.$%:])({NAME})")
# .const .align 4 .b8 table[32]
VARIABLE = re.compile(r"(?:\.(?:visible|extern|weak|common)\s++){0,4}\.(?:global|const|shared|local|tex)\b")


class Symbol(Struct, frozen=True):
    """A kernel, function or variable, as it is written."""

    kind: str  # "entry", "func" or "variable"
    head: str
    body: str | None = None  # a function's, without the outer braces, or a variable's initializer

    @property
    def is_exported(self) -> bool:
        """Return whether other modules can link to it."""
        return self.head.startswith((".visible", ".weak", ".common"))


class Module:
    """The symbols and settings of one PTX module."""

    def __init__(self, text: str) -> None:
        self.symbols: dict[str, Symbol] = {}
        self.target: str | None = None
        self.settings: list[str] = []  # what holds for every kernel, and whatever is not understood
        self.damage: str | None = None
        self._text = text
        position, end = 0, len(text.rstrip())
        while position < end:
            position = self._statement(position)
        for name, symbol in self.symbols.items():
            if symbol.kind != "variable" and symbol.body is None and not symbol.head.startswith(".extern"):
                self.damage = self.damage or f"it is cut short: {name[:200]} is declared but not defined"

    def _statement(self, start: int) -> int:
        """Read one top-level statement and return its end, which is that of the text if it is cut short."""
        text = self._text
        if match := LINE_DIRECTIVE.match(text, start):
            self._setting(match[1] or "", (match[2] or "").replace(",", " ").split())
            return match.end()
        stop = skip(HEAD, text, start)
        head, mark = " ".join(text[start:stop].split()), text[stop : stop + 1]
        try:
            end = BRACES.end(text, stop) - 1 if mark == "{" else text.index(";", stop)
        except (Unclosed, ValueError):
            function = FUNCTION.search(head)
            self.damage = f"it is cut short in {function[2][:200] if function else f'`{head[:60]}`'}"
            return len(text)
        self._add(head, None if mark == ";" else text[stop + 1 : end])
        return end + 1

    def _setting(self, directive: str, values: list[str]) -> None:
        if directive == ".target" and values:
            self.target = values[0]
        if directive in (".target", ".address_size"):
            self.settings.append(" ".join([directive, *(value for value in values if value != "debug")]))

    def _add(self, head: str, body: str | None) -> None:
        if function := FUNCTION.search(head):
            self._declare(function[2], Symbol(function[1], head, body))
        elif VARIABLE.match(head):
            self._declare_variables(head, body)
        elif head.startswith(".alias") and len(names := DECLARED.findall(head)) == 2:
            declared = self.symbols.get(names[0], Symbol("func", head))
            self.symbols[names[0]] = Symbol("func", declared.head, f".alias {names[1]};")
        elif not head.startswith(".section .debug_"):
            self.settings.append(" ".join(f"{head} {body or ''}".split()))

    def _declare_variables(self, head: str, body: str | None) -> None:
        """Declare each name of `.global .b8 a[4], b` with a head of its own."""
        first = DECLARED.search(head)
        start = first.start() if first and body is None else 0
        for piece in head[start:].split(",") if start else [head]:
            symbol = Symbol("variable", head[:start] + piece.strip(), body)
            for name in DECLARED.findall(piece):
                self._declare(name, symbol)
        if body and "=" in body:  # `a = 1, b = 2` is not taken apart
            self.settings.append(" ".join(f"{head} = {body}".split()))

    def _declare(self, name: str, symbol: Symbol) -> None:
        known = self.symbols.get(name)
        if known is None or known.body is None:
            self.symbols[name] = symbol
        elif symbol.body is not None:
            self.damage = f"it defines {name[:200]} twice"
