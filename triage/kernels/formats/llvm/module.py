"""An index of a module's top-level entities. Function bodies are found, not parsed."""

import re
from collections.abc import Iterator

from triage.kernels.formats.llvm.syntax import GLOBAL, NAME, STRING, TOKEN, plain, without_comments

# define protected amdgpu_kernel void @scale(ptr %x) #0 {
DEFINE = re.compile(r"\n[ \t]*+define\b")
# The same as LLVM prints it, after nothing but comments, with its line and its name.
USUAL_HEAD = re.compile(r"(?:(?>\n++;.*+))*+\n++(define [^@\n]*+(@[-\w$.]++).*+)", re.ASCII)
# ; Function Attrs: nounwind
ONLY_COMMENTS = re.compile(r"(?:(?>\s*+;.*+))*+\s*+")
# !12 = distinct !{!12, !13}
NODE = re.compile(r"\n(!\d++) = (.*+)")
# @table = constant ..., %struct.S = type ..., attributes #0 = ..., !llvm.ident = ..., target triple = ...
ASSIGNMENT = re.compile(rf"(?:attributes (?=#))?([@%$!#]{NAME}|target \w++|source_filename)\s*+=\s*+")
# { i32, "}" } ; }
BRACE = re.compile(rf"{STRING}|;.*+|[{{}}]|\n[ \t]*+define\b")
#   ret void
TERMINATOR = re.compile(r"\n  (?:ret |br |unreachable)")
# `}` and then nothing but a comment
LINE_END = re.compile(r"[ \t]*+(?:;.*+)?(?:\n|\Z)")
# "text", with any brackets in it
QUOTED = re.compile(STRING)
# The start of a function, variable, type or the like in the middle of a line, which LLVM allows.
# Strings and comments match too, to be stepped over.
MIDLINE_ENTITY = re.compile(
    rf"{STRING}|;.*+|(?P<gap>(?<=\S)[ \t]++|(?<=[)}}\]]))"
    rf"(?=(?:define|declare|module asm)\s|attributes #|target \w++\s*+=|source_filename\s*+="
    rf"|%{NAME}\s*+=\s*+type\b|(?<!attributes )[@$!]{NAME}\s*+=)"
)
IGNORED_LINES = ("uselistorder", "^")
# LLVM numbers metadata in order of use, so a cut shows in the last functions or the last nodes.
CHECKED_TAIL = 32 * 1024


class _SharedLine(Exception):
    """Two top-level entities stand on one line. An unused first one would hide the second."""


def _check_alone(value: str) -> None:
    """Raise _SharedLine if another entity follows in the text of this one."""
    suspect = "=" in value or "define" in value or "declare" in value or "module asm" in value
    if suspect and any(match["gap"] is not None for match in MIDLINE_ENTITY.finditer(value)):
        raise _SharedLine


class Module:
    """The top-level entities of a module, by name.

    Names keep their sigil: "@scale", "%struct.S", "#0", "!12".
    """

    damage: str | None

    def __init__(self, text: str) -> None:
        try:
            self._read(text)
        except _SharedLine:
            try:
                self._read(MIDLINE_ENTITY.sub(lambda match: match[0] if match["gap"] is None else "\n", text))
            except _SharedLine:
                self.damage = "it has two definitions on one line"

    def _read(self, text: str) -> None:
        self.text = "\n" + text if text[:1] not in "\n;" else text
        self.functions: dict[str, tuple[int, int]] = {}  # where each definition is in the text
        self.heads: dict[str, str] = {}  # the first line of each
        self.declarations: dict[str, str] = {}
        self.entities: dict[str, str] = {}  # variables, aliases, types, comdats and attribute groups
        self.nodes: dict[str, str] = {}
        self.lists: dict[str, str] = {}  # named metadata
        self.settings: dict[str, str] = {}  # triple, datalayout and source_filename
        self.other_lines: list[str] = []  # module asm, and whatever is not understood
        self.damage = None
        self._index()
        self.damage = self.damage or self._missing()

    @property
    def triple(self) -> str:
        """Return the target triple, or "" if the module has none."""
        return self.settings.get("target triple", "").strip('"')

    def function(self, name: str) -> str:
        """Return the text of a function."""
        start, end = self.functions[name]
        return self.text[start:end]

    def defines(self, name: str) -> bool:
        """Return whether the module defines or declares this name."""
        return (
            name in self.declarations or name in self.entities or name in self.functions or name in self.nodes
        )

    def _index(self) -> None:
        text, position = self.text, 0
        while match := DEFINE.search(text, position := self._index_usual_functions(position)):
            if not ONLY_COMMENTS.fullmatch(text, position, match.start()):
                self._index_between(text[position : match.start()])
            start = match.end() - len("define")
            name, end = GLOBAL.search(text, start), self._end_of_function(start)
            if name is None or end is None or name.end() > end:
                self.damage = f"it is cut short in {name[0][:200] if name else 'a function'}"
                return
            key = plain(name[0])
            self._claim(key)
            self.functions[key] = start, end
            line_end = text.find("\n", name.end(), end)
            self.heads[key] = text[start : line_end if line_end > 0 else end]
            position = end
        self._index_between(text[position:])

    def _index_usual_functions(self, position: int) -> int:
        """Index a run of functions that are laid out as LLVM prints them, and return its end.

        This is faster than the general way.
        """
        text, functions, heads = self.text, self.functions, self.heads
        while match := USUAL_HEAD.match(text, position):
            head, name = match.groups()
            end = self._usual_end(start := match.start(1))
            if not end or name in functions or name in self.entities:
                break
            functions[name] = start, end
            heads[name] = head
            position = end
        return position

    def _usual_end(self, start: int) -> int | None:
        """Return the end of a function that is laid out as LLVM prints it, or else None.

        That is the last brace that starts a line before the next function.
        """
        text = self.text
        following = text.find("define ", start + 1)
        end = text.rfind("\n}", start, following if following > 0 else len(text))
        if end > 0 and (
            text.endswith("\n  ret void", start, end)
            or TERMINATOR.match(text, max(text.rfind("\n", start, end), start))
        ):
            return end + 2
        return None

    def _end_of_function(self, start: int) -> int | None:
        if end := self._usual_end(start):
            return end
        text, depth = self.text, 0
        for match in BRACE.finditer(text, start):
            if match[0][0] == "\n":
                break
            depth += (match[0] == "{") - (match[0] == "}")
            # Braces that close in mid-line are a struct in the signature.
            if match[0] == "}" and depth == 0:
                if LINE_END.match(text, match.end()):
                    return match.end()
                if (following := MIDLINE_ENTITY.match(text, match.end())) and following["gap"] is not None:
                    raise _SharedLine
        return None

    def _index_between(self, text: str) -> None:
        if text.partition("\n")[0].lstrip().startswith("define"):  # right after a function's closing brace
            raise _SharedLine
        if "\n!" in text:
            pieces = NODE.split(text)
            count = len(self.nodes) + len(pieces) // 3
            self.nodes.update(zip(pieces[1::3], pieces[2::3], strict=True))
            if len(self.nodes) != count:
                self.damage = "it defines a metadata node twice"
            for value in pieces[2::3]:
                _check_alone(value)
            text = "".join(pieces[::3])
        for statement in self._statements(text):
            self._add(statement)

    def _statements(self, text: str) -> Iterator[str]:
        """Yield the lines, joined while a bracket is open."""
        lines: list[str] = []
        depth = 0
        for line in text.split("\n"):
            if line and line[0] != ";" and (line := without_comments(line).strip()):
                lines.append(line)
                depth += open_brackets(line)
                if depth <= 0:
                    yield " ".join(lines)
                    lines, depth = [], 0
        if lines:
            self.damage = f"it is cut short in `{lines[0][:60]}`"

    def _add(self, statement: str) -> None:
        match = ASSIGNMENT.match(statement)
        _check_alone(statement[match.end() :] if match else statement[1:])
        if match:
            name, value = plain(match[1]), statement[match.end() :]
            if name[0] == "!":
                (self.nodes if name[1:].isdigit() else self.lists)[name] = value
            elif name[0] in "@%$#":
                self._claim(name)
                self.entities[name] = value
            else:
                self.settings[name] = value
        elif statement.startswith("declare") and (match := GLOBAL.search(statement)):
            self.declarations[plain(match[0])] = statement
        elif not statement.startswith(IGNORED_LINES):
            self.other_lines.append(statement)

    def _claim(self, name: str) -> None:
        if name in self.functions or name in self.entities:
            self.damage = f"it defines {name[:200]} twice"

    def _missing(self) -> str | None:
        last_line = without_comments(self.text[self.text.rfind("\n") + 1 :]).strip()
        closed = last_line.endswith(("}", ")", '"')) or last_line.startswith(("declare ", "@"))
        if last_line and (open_brackets(last_line) or not closed):
            return f"it is cut short in `{last_line[:60]}`"
        last_end = max((end for _, end in self.functions.values()), default=0)
        for end in (last_end, len(self.text)):
            start = self.text.find("\n", max(end - CHECKED_TAIL, 0), end)
            tail = without_comments(self.text[start:end]) if start >= 0 else ""
            for name in dict.fromkeys(TOKEN.findall(tail)):
                if name[0] in "@!#" and not self.defines(plain(name)):
                    return f"it is cut short: {name[:200]} is used but not defined"
        return None


def open_brackets(line: str) -> int:
    """Return how many more brackets a line opens than it closes."""
    if '"' in line:
        line = QUOTED.sub("", line)
    # A string that is left open counts as a bracket.
    return sum(map(line.count, '([{"')) - sum(map(line.count, ")]}"))
