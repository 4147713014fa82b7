"""A cheap stand-in for a kernel's fingerprint.

It resolves metadata and attribute groups, which any edit to a module renumbers, and leaves all names as
they are written. No Python code runs for each line or token, which is what makes the canonical form slow.
"""

import re
from collections.abc import Hashable
from functools import cached_property
from typing import Any

from triage.kernels.formats.llvm.canonical import Canonical
from triage.kernels.formats.llvm.metadata import Numbering
from triage.kernels.formats.llvm.syntax import GLOBAL, STRING, TOKEN, plain, without_debug_lines
from triage.kernels.reach import Definition, Graph, digest

# Each pattern begins with one fixed character, which `re` finds several times faster than one of a set.
# !tbaa !9, or without a group !dbg !17
NODE = re.compile(r"!(?:(\d++)|dbg !\d++)")
# #0
GROUP = re.compile(r"(#\d++)")
# What the patterns above would misread inside a string: "v_mov #1", "50%"
# A line break there shows that a quote stood in a comment.
SIGIL = re.compile(r"[!#]\d|[@%]$|\n")
# These differ with the folder of the build, and no code refers to them.
NEVER_USED = ("@__hip_cuid_", "@llvm.used", "@llvm.compiler.used")


def has_sigil_in_string(text: str) -> bool:
    return '"' in text and any(map(SIGIL.search, set(text.split('"')[1::2])))


class Glance:
    """Equal for equal text in equal surroundings. What a kernel reaches is sought only if those differ."""

    __slots__ = ("_glances", "_name")

    def __init__(self, glances: "Glances", name: str) -> None:
        self._glances = glances
        self._name = name

    def __hash__(self) -> int:
        return hash(self._glances.digest(self._name))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Glance) or self._name != other._name:
            return False
        ours, theirs = self._glances, other._glances
        if not ours.is_alike(self._name, theirs):
            return False
        return ours.surroundings == theirs.surroundings or (
            ours.closure(self._name) == theirs.closure(other._name)
        )


class Glances:
    def __init__(self, canonical: Canonical, exact: Graph) -> None:
        self.graph = Graph(self._define)
        self._canonical = canonical
        self._module = canonical.module
        self._exact = exact
        self._digests: dict[str, int] = {}
        # Kernels of one module are alike, so each of these is filled once for many of them.
        self._groups: dict[str, str] = {}
        self._shortened: dict[str, str] = {}
        self._nodes: dict[tuple[str | None, ...], tuple[dict[str | None, str], str]] = {}
        self._numbers_agree: dict[tuple[Any, ...], bool] = {}
        self._closures: dict[tuple[Hashable, ...], int] = {}

    def digest(self, name: str) -> int:
        """Of one definition alone, with the names of what it refers to."""
        if name not in self._digests:
            if (text := self._text(name)) is None:
                exact = self._exact[name]
                text = f"{name} {exact.references} {exact.attributes} {exact.text}"
            self._digests[name] = digest(text)
        return self._digests[name]

    def is_alike(self, name: str, other: "Glances") -> bool:
        """Whether the digests are equal. Mostly the texts tell that sooner."""
        if name not in self._digests and self._group_table == other._group_table:
            ours, theirs = self._written(name), other._written(name)
            if ours is not None and theirs is not None and self._is_same_text(ours, theirs, other):
                return self._canonical.annotations(name) == other._canonical.annotations(name)
        return self.digest(name) == other.digest(name)

    def _is_same_text(self, ours: str, theirs: str, other: "Glances") -> bool:
        if ours == theirs and self._node_table == other._node_table:
            return True
        our_pieces, their_pieces = NODE.split(ours), NODE.split(theirs)
        if our_pieces[::2] != their_pieces[::2] or has_sigil_in_string(ours):
            return False
        pairs = dict.fromkeys(zip(our_pieces[1::2], their_pieces[1::2], strict=True))
        key = (other, *pairs)
        if key not in self._numbers_agree:
            our_nodes, our_definitions = self._resolve(tuple(dict.fromkeys(a for a, _ in pairs)))
            their_nodes, their_definitions = other._resolve(tuple(dict.fromkeys(b for _, b in pairs)))
            agree = all(our_nodes[a] == their_nodes[b] for a, b in pairs)
            self._numbers_agree[key] = agree and our_definitions == their_definitions
        return self._numbers_agree[key]

    @cached_property
    def _group_table(self) -> int:
        return digest(repr([item for item in self._module.entities.items() if item[0][0] == "#"]))

    @cached_property
    def _node_table(self) -> int:
        nodes = self._module.nodes
        return digest("".join(nodes)) ^ digest("\n".join(nodes.values()))

    @cached_property
    def surroundings(self) -> int:
        """Of all that any kernel could reach."""
        module = self._module
        names = [*module.functions, *module.declarations, *(n for n in module.entities if n[0] in "@%")]
        reachable = (
            name for name in names if name not in self._canonical.kernels and not name.startswith(NEVER_USED)
        )
        return digest(repr([self._shared, *map(self.digest, reachable)]))

    def closure(self, name: str) -> int:
        """Of all that this one reaches."""
        references = tuple(self.graph[name].references)
        if references not in self._closures:
            reached = map(str, self.graph.reach(references))
            self._closures[references] = digest(repr([self._shared, *map(self.digest, reached)]))
        return self._closures[references]

    def _written(self, name: str) -> str | None:
        if name not in self._module.functions:
            return None
        text = self._module.function(name)
        return without_debug_lines(text) if self._canonical.metadata.has_debug_info else text

    def _text(self, name: str) -> str | None:
        """None where the canonical form has to serve."""
        text = self._written(name)
        if text is None or has_sigil_in_string(text):
            return None
        text = self._with_groups(self._with_nodes(text))
        annotations = self._canonical.annotations(name)
        return f"{text}{annotations}" if annotations else text

    def _define(self, key: Hashable) -> Definition:
        """Only its references are filled in."""
        name = str(key)
        text = self._text(name) if self._nodes_name_globals else self._written(name)
        if text is None or has_sigil_in_string(text):
            return self._exact[name]
        written = dict.fromkeys(GLOBAL.findall(text) + (self._types.findall(text) if self._types else []))
        names = (other for other in map(plain, written) if other not in self._canonical.kernels)
        return Definition("callee", name, "", [other for other in names if self._module.defines(other)])

    @cached_property
    def _nodes_name_globals(self) -> bool:
        return any("@" in node or "%" in node for node in self._module.nodes.values())

    @cached_property
    def _shared(self) -> int:
        # Unnamed types look like values, so every function is taken to use them all.
        unnamed = [name for name in self._module.entities if name[0] == "%" and name[1:].isdigit()]
        types = [(name, self._exact.fingerprint(name)) for name in unnamed]
        return digest(repr([self._canonical.shared_lines, types]))

    @cached_property
    def _types(self) -> re.Pattern[str] | None:
        """Matches every named type, and few of the values."""
        names = [name[1:] for name in self._module.entities if name[0] == "%" and not name[1:].isdigit()]
        starts = "|".join(map(re.escape, sorted({name[:4] for name in names if name[0] != '"'})))
        return re.compile(rf"%(?:{STRING}|(?:{starts or '(?!)'})[-\w$.]*+)", re.ASCII) if names else None

    def _with_nodes(self, text: str) -> str:
        pieces = NODE.split(text)
        numbers = pieces[1::2]
        used = tuple(dict.fromkeys(numbers))
        if used not in self._nodes:
            self._nodes[used] = self._resolve(used)
        spelled, definitions = self._nodes[used]
        pieces[1::2] = map(spelled.__getitem__, numbers)
        pieces.append(definitions)
        return "".join(pieces)

    def _resolve(self, used: tuple[str | None, ...]) -> tuple[dict[str | None, str], str]:
        numbering = Numbering(self._canonical.metadata)

        def resolve(match: re.Match[str]) -> str:
            return numbering(match[0]) if match[0][0] == "!" else match[0]

        spelled = {number: self._short(numbering("!" + number)) if number else "" for number in used}
        return spelled, "\n".join(TOKEN.sub(resolve, line) for line in numbering.definitions())

    def _short(self, node: str) -> str:
        if node not in self._shortened:
            self._shortened[node] = f"<{digest(node):x}>"
        return self._shortened[node]

    def _with_groups(self, text: str) -> str:
        # Groups are few, so they are found with str.find, which outruns any pattern.
        pieces: list[str] = []
        start = 0
        while (at := text.find("#", start)) >= 0:
            group = GROUP.match(text, at)
            end = group.end() if group else at + 1
            pieces += text[start:at], self._group(text[at:end])
            start = end
        return "".join([*pieces, text[start:]])

    def _group(self, name: str) -> str:
        if name not in self._groups:
            self._groups[name] = f"#<{digest(repr(self._canonical.group(name))):x}>"
        return self._groups[name]
