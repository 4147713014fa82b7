"""Divides IR and source into statements, and writes it again without some of them."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from triage.kernels.formats.llvm import syntax
from triage.kernels.formats.mlir.locations import clean_lines

Language = Literal["llvm", "mlir", "c++", "python", "other"]
LANGUAGES: dict[str, Language] = {
    ".ll": "llvm",
    ".py": "python",
    **dict.fromkeys((".mlir", ".ttir", ".ttgir", ".source"), "mlir"),
    **dict.fromkeys((".hip", ".cu", ".cpp", ".c", ".cl"), "c++"),
}
# "a { b", '{'
QUOTED = re.compile(r""""(?>[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)'""")
# %7, %tile, %"a b"; the 0 of MLIR's %7#0 picks a result
VALUE = re.compile(r'%(?:[-\w$.]++|"[^"]*+")(?:#\d++)?')
# The start of: "%3 = arith.addf", "%r:2 = scf.for", "%a, %b = tt.split"
RESULTS = re.compile(r"\s*+((?>%[^\s,=:]++(?::\d++)?(?:, )?)++) = ")
# Definitions that are of no use unless something names them: "#map = ", "!3 = ", "attributes #0", "declare"
ALIAS = re.compile(r"(?:attributes )?(#[\w.$]+|!(?!llvm\.)[\w.$]+|\$\S+|%\S+) = |declare [^@]*(@[^\s(]+)")
# #map, !3, @exp, %struct.tile
REFERENCE = re.compile(r'[#!@%$](?:[-\w$.]++|"[^"]*+")')
# An operation that a block cannot do without: "return %0", "scf.yield", "ret void", "^bb0(", "7:"
TERMINATOR = re.compile(r'\s*+(?:"?(?:\w+\.)*(?:return|yield|condition)\b|(?:ret|br|unreachable)\b|\^|\S+:$)')
# The type of an operation's result ends its line: "-> tensor<4xf32>", "to f16", ": i32"
RESULT_TYPE = re.compile(r".*(?: -> | to | : )(.+)")
# In a preprocessed source, where 3 marks a system header: # 1 "/usr/include/math.h" 1 3
LINE_MARKER = re.compile(r'# \d+ "(?P<file>.*)"(?: [12])?(?P<system> 3)?(?: 4)?$')
# source_filename = "/home/ann/k.hip"
NAMES_THE_BUILD = ("source_filename = ", "!llvm.dbg.cu = ", "!llvm.ident = ")


class Statement(NamedTuple):
    """Some whole lines."""

    start: int
    end: int  # one past the last
    depth: int


def tidied(text: str, language: Language) -> Iterator[str]:
    """Yield the text without what seldom matters, such as comments and locations. The barest comes first."""
    if language == "llvm":
        plain = syntax.without_comments(text)
        bare = syntax.DEBUG_ATTACHMENT.sub("", syntax.without_debug_lines(plain))
        lines = [line for line in _non_blank_lines(bare) if not line.startswith(NAMES_THE_BUILD)]
        yield _without_unused(lines)
        yield _joined(_non_blank_lines(plain))
    elif language == "mlir":
        lines = [line for line, _ in clean_lines(text) if not line.startswith("#loc")]
        depths = (min(before, after) for before, after in _depths(lines))
        yield _without_unused(["  " * depth + line for depth, line in zip(depths, lines, strict=True)])
    else:
        # Only by its line markers does clang know which code is that of a system header.
        yield _joined(line for line in _non_blank_lines(text) if not LINE_MARKER.match(line))
        yield _joined(_with_fewest_markers(_non_blank_lines(text)))


def _with_fewest_markers(lines: list[str]) -> Iterator[str]:
    is_system = was_system = False
    for line in lines:
        if marker := LINE_MARKER.match(line):
            is_system = bool(marker["system"])
            continue
        if is_system != was_system:
            yield '# 1 "system-header" 3' if is_system else '# 1 "source"'
        was_system = is_system
        yield line


def _non_blank_lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def _joined(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _without_unused(lines: list[str]) -> str:
    """Join the lines of some IR, without the aliases, declarations and metadata that nothing reaches."""
    aliases = {
        index: match[1] or match[2] for index, line in enumerate(lines) if (match := ALIAS.match(line))
    }
    aliases = {index: name for index, name in aliases.items() if name[0] != "$"}  # a comdat is often implied
    defined = {name: index for index, name in aliases.items()}
    kept = [index for index in range(len(lines)) if index not in aliases]
    for index in kept:
        kept += [defined.pop(name) for name in REFERENCE.findall(lines[index]) if name in defined]
    return _joined(lines[index] for index in sorted(kept))


def _depths(lines: list[str]) -> Iterator[tuple[int, int]]:
    """Yield for each line the least depth of brackets at its start, and the depth at its end."""
    depth = 0
    for line in lines:
        code = QUOTED.sub("", line).strip()
        before = depth - code.startswith(("}", ")", "]"))
        depth += _opened(code)
        yield max(before, 0), max(depth, 0)


def _opened(code: str) -> int:
    if code.startswith(("#if", "#endif")):
        return 1 if code.startswith("#if") else -1
    return sum(map(code.count, "{([")) - sum(map(code.count, "})]"))


class Outline:
    """A text as statements, which may hold other statements."""

    def __init__(self, text: str, language: Language) -> None:
        self._lines, self._language = text.split("\n")[: -1 if text.endswith("\n") else None], language
        self._is_ir = language in ("llvm", "mlir")
        self._all = list(self._python() if language == "python" else self._bracketed())
        self.statements = [each for each in self._all if not self._is_fixed(each)]
        self._owners: dict[int, Statement] = {}  # the innermost statement of each line
        self.parents: dict[Statement, Statement] = {}
        for statement in sorted(self._all, key=lambda each: each.depth):
            if parent := self._owners.get(statement.start):
                self.parents[statement] = parent
            self._owners.update(dict.fromkeys(range(statement.start, statement.end), statement))
        self._uses: dict[str, list[int]] = defaultdict(list)
        for index, line in enumerate(self._lines if self._is_ir else ()):
            for name in VALUE.findall(line):
                self._uses[name.partition("#")[0]].append(index)

    def _is_fixed(self, statement: Statement) -> bool:
        line = self._lines[statement.start]
        return self._is_ir and bool(
            TERMINATOR.match(line) or ALIAS.match(line) or "executable.export" in line
        )

    def _python(self) -> Iterator[Statement]:
        for node in ast.walk(ast.parse(_joined(self._lines))):
            if isinstance(node, ast.stmt):
                start = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
                yield Statement(start - 1, node.end_lineno or start, node.col_offset)

    def _bracketed(self) -> Iterator[Statement]:
        unfinished: list[tuple[int, int]] = []  # the first line and the depth of brackets of each
        depth = 0
        for index, line in enumerate(self._lines):
            code = QUOTED.sub("", line).strip()
            if not code or (LINE_MARKER.match(line) and unfinished and unfinished[-1][1] == depth):
                continue
            if not code.startswith(("}", ")", "]", "#e")) and (not unfinished or unfinished[-1][1] < depth):
                unfinished.append((index, depth))
            depth += _opened(code)
            while unfinished and unfinished[-1][1] > depth:  # its block has ended before it did
                unfinished.pop()
            is_whole = self._language != "c++" or code.endswith((";", "}")) or code.startswith("#")
            if unfinished and unfinished[-1][1] == depth and is_whole:
                yield Statement(unfinished.pop()[0], index + 1, len(unfinished))

    def _results(self, statement: Statement) -> list[str]:
        results = RESULTS.match(self._lines[statement.start]) if self._is_ir and statement.depth else None
        return VALUE.findall(results[1]) if results else []

    def _users(self, statement: Statement, name: str) -> list[int]:
        """Return the other lines that use a value. Its name means it only within the enclosing statement."""
        scope = self.parents.get(statement, statement)
        inside = (line for line in self._uses[name] if scope.start <= line < scope.end)
        return [line for line in inside if not statement.start <= line < statement.end]

    def without(self, removed: Iterable[Statement]) -> str | None:
        """Return the text without these statements, or None if that cannot be valid.

        In LLVM IR, poison takes the place of their results. In MLIR, what uses them goes too.
        """
        lines: dict[int, str] = dict(enumerate(self._lines))
        pending = list(removed)
        seen = set(pending)
        for statement in pending:
            for index in range(statement.start, statement.end):
                # A line marker also speaks of the lines after the statement that it is in.
                if index == statement.start or not LINE_MARKER.match(self._lines[index]):
                    lines.pop(index, None)
            for name in self._results(statement):
                for index in filter(lines.__contains__, self._users(statement, name)):
                    if self._language == "llvm":
                        lines[index] = _renamed(lines[index], name, "poison")
                    elif (user := self._owners.get(index)) and user not in seen:
                        seen.add(user)
                        pending.append(user)
        # A terminator may go only with its whole block.
        if any(self.parents.get(each, each).start in lines for each in seen if self._is_fixed(each)):
            return None
        return _without_unused(list(lines.values())) if self._is_ir else _joined(lines.values())

    def bypasses(self) -> list[tuple[Statement, str]]:
        """Return each operation of MLIR that has an operand of its result's type, with that operand."""
        found = []
        types: dict[str, str] = {}
        for statement in sorted(self._all):
            results, line = self._results(statement), self._lines[statement.start]
            if len(results) == 1 and (match := RESULT_TYPE.fullmatch(self._lines[statement.end - 1])):
                kind = types[results[0]] = match[1]
                header = self.parents.get(statement, statement).start
                arguments = "\n".join(self._lines[header : header + 2])  # a block's may be on the next line
                operands = VALUE.findall(line)[1:]
                alike = (v for v in operands if types.get(v) == kind or f"{v}: {kind}" in arguments)
                if operand := next(alike, None):
                    found.append((statement, operand))
        return found

    def bypassing(self, bypasses: Iterable[tuple[Statement, str]]) -> str:
        """Return the text in which the users of these operations take an operand of theirs instead."""
        lines: dict[int, str] = dict(enumerate(self._lines))
        moved: dict[str, list[int]] = defaultdict(list)
        for statement, operand in sorted(bypasses, reverse=True):  # a chain collapses from its end
            for index in range(statement.start, statement.end):
                lines.pop(index, None)
            name = self._results(statement)[0]
            for index in filter(lines.__contains__, [*self._users(statement, name), *moved.pop(name, [])]):
                lines[index] = _renamed(lines[index], name, operand)
                moved[operand].append(index)
        return _without_unused(list(lines.values()))


def _renamed(line: str, old: str, new: str) -> str:
    return VALUE.sub(lambda value: new if value[0] == old else value[0], line)
