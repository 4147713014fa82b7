"""A cheap stand-in for a function's canonical form.

It resolves metadata and attribute groups, which any edit to a module renumbers, and leaves all names as
they are written. No Python code runs for each line or token, which is what makes the canonical form slow.
"""

import re
from collections.abc import Hashable
from functools import cached_property

from triage.kernels.formats.llvm.canonical import Canonical
from triage.kernels.formats.llvm.metadata import Numbering
from triage.kernels.formats.llvm.syntax import GLOBAL, STRING, TOKEN, plain, without_debug_lines
from triage.kernels.reach import Definition, Graph, digest

# Each pattern begins with one fixed character, which `re` finds several times faster than one of a set.
# !tbaa !9, or without a group !dbg !17
NODE = re.compile(r"!(?:(\d++)|dbg !\d++)")
# #0
GROUP = re.compile(r"(#\d++)")
# "s_nop 0"
QUOTED = re.compile(STRING)
# What the patterns above would misread inside a string: "v_mov #1"
SIGIL = re.compile(r"[!#]\d|[@%]$")


class Glances:
    def __init__(self, canonical: Canonical, graph: Graph) -> None:
        self._canonical = canonical
        self._module = canonical.module
        self._graph = graph
        self._groups: dict[str, str] = {}
        self._nodes: dict[tuple[str | None, ...], tuple[dict[str | None, str], str]] = {}

    def define(self, key: Hashable) -> Definition:
        name = str(key)
        if name not in self._module.functions:
            return self._graph[name]
        text = without_debug_lines(self._module.function(name))
        if '"' in text and any(SIGIL.search(string[1:-1]) for string in set(QUOTED.findall(text))):
            return self._graph[name]
        text = self._with_groups(self._with_nodes(text))
        names = GLOBAL.findall(text) + (self._types.findall(text) if self._types else [])
        names = [*filter(self._module.defines, map(plain, dict.fromkeys(names)))]
        summary = f"{digest(text)} {self._shared} {names} {self._canonical.annotations(name)}"
        return Definition("callee", name, summary, names)

    @cached_property
    def _shared(self) -> int:
        return digest("\n".join(self._canonical.shared_lines))

    @cached_property
    def _types(self) -> re.Pattern[str] | None:
        """Matches every named type, and few of the values."""
        names = [name[1:].strip('"') for name in self._module.entities if name[0] == "%"]
        starts = "|".join(map(re.escape, sorted({name[:3] for name in names})))
        return re.compile(rf'%(?="?(?:{starts}))(?:[-\w$.]++|{STRING})', re.ASCII) if names else None

    def _with_nodes(self, text: str) -> str:
        pieces = NODE.split(text)
        numbers = pieces[1::2]
        used = tuple(dict.fromkeys(numbers))
        if used not in self._nodes:
            self._nodes[used] = self._resolve(used)
        spelled, definitions = self._nodes[used]
        pieces[1::2] = map(spelled.__getitem__, numbers)
        return "".join(pieces) + definitions

    def _resolve(self, used: tuple[str | None, ...]) -> tuple[dict[str | None, str], str]:
        numbering = Numbering(self._canonical.metadata)

        def resolve(match: re.Match[str]) -> str:
            return numbering(match[0]) if match[0][0] == "!" else match[0]

        spelled = {number: f"<{numbering('!' + number)}>" if number else "" for number in used}
        return spelled, "\n".join(TOKEN.sub(resolve, line) for line in numbering.definitions())

    def _with_groups(self, text: str) -> str:
        pieces = GROUP.split(text)
        for group in set(pieces[1::2]).difference(self._groups):
            self._groups[group] = f"#<{digest(repr(self._canonical.group(group)))}>"
        pieces[1::2] = map(self._groups.__getitem__, pieces[1::2])
        return "".join(pieces)
