"""A cheap stand-in for a kernel's fingerprint.

It resolves metadata and attribute groups, which any edit to a module renumbers, and leaves all names as
they are written. No Python code runs for each line or token, which is what makes the canonical form slow.
"""

import re
from collections.abc import Hashable
from functools import cached_property

from triage.kernels.canonical.caching import cached_method
from triage.kernels.canonical.graph import Definition, Graph, digest
from triage.kernels.formats.llvm.canonical import Canonical
from triage.kernels.formats.llvm.metadata import Numbering
from triage.kernels.formats.llvm.syntax import GLOBAL, STRING, TOKEN, plain, without_debug_lines

# Each pattern begins with one fixed character, which `re` finds several times faster than one of a set.
# !tbaa !9, or without a group !dbg !17
NODE = re.compile(r"!(?:(\d++)|dbg !\d++)")
# #0
GROUP = re.compile(r"#\d++")
# What the patterns above would misread inside a string: "v_mov #1", "50%"
# A line break there shows that a quote stood in a comment.
SIGIL = re.compile(r"[!#]\d|[@%]$|\n")
# No module's text holds a CR.
BETWEEN_FUNCTIONS = "\n\r"
# These differ with the folder of the build, and no code refers to them.
NEVER_USED = ("@__hip_cuid_", "@llvm.used", "@llvm.compiler.used")


def has_sigil_in_string(text: str) -> bool:
    """Return whether a string in the text holds what the patterns here would misread as a reference."""
    return '"' in text and any(map(SIGIL.search, set(text.split('"')[1::2])))


class QuickHashes:
    """Hashes the definitions of one module as they are written. `graph` has only their references."""

    def __init__(self, canonical: Canonical, exact: Graph) -> None:
        self.graph = Graph(self._define)
        self.canonical = canonical
        self.module = canonical.module
        self._exact = exact

    @cached_method
    def digest(self, name: str) -> int:
        """Return a hash of one definition alone, with the names of what it refers to."""
        if (text := self._text(name)) is None:
            exact = self._exact[name]
            text = f"{name} {exact.references} {exact.attributes} {digest(exact.text)}"
        return digest(text)

    @cached_property
    def group_table(self) -> int:
        """Return a hash of all the attribute groups, with their numbers."""
        return digest(repr([item for item in self.module.entities.items() if item[0][0] == "#"]))

    @cached_property
    def node_table(self) -> int:
        """Return a hash of all the metadata nodes, with their numbers."""
        nodes = self.module.nodes
        return digest("".join(nodes)) ^ digest("\n".join(nodes.values()))

    @cached_property
    def reachable(self) -> dict[str, None]:
        """Return the name of everything that any kernel could reach."""
        module, kernels = self.module, self.canonical.kernels
        names = [*module.functions, *module.declarations, *(n for n in module.entities if n[0] in "@%")]
        return {name: None for name in names if name not in kernels and not name.startswith(NEVER_USED)}

    def written(self, *names: str) -> str | None:
        """Return the text of these functions without debug lines, or None unless all are functions."""
        if not all(map(self.module.functions.__contains__, names)):
            return None
        text = BETWEEN_FUNCTIONS.join(map(self.module.function, names))
        return without_debug_lines(text) if self.canonical.metadata.has_debug_info else text

    def _text(self, name: str) -> str | None:
        """Return a function with metadata and groups resolved, or None if it needs the canonical form."""
        text = self.written(name)
        if text is None or has_sigil_in_string(text):
            return None
        text = self.with_groups(self._with_nodes(text))
        annotations = self.canonical.annotations(name)
        return f"{text}{annotations}" if annotations else text

    def _define(self, key: Hashable) -> Definition:
        """Return a definition of which only the references are filled in."""
        name = str(key)
        text = self._text(name) if self._nodes_name_globals else self.written(name)
        if text is None or has_sigil_in_string(text):
            return self._exact[name]
        written = GLOBAL.findall(text) + (self._types.findall(text) if self._types else [])
        names = dict.fromkeys(map(plain, written) if '"' in text else written)
        kernels, defines = self.canonical.kernels, self.module.defines
        return Definition("callee", name, "", [n for n in names if n not in kernels and defines(n)])

    @cached_property
    def _nodes_name_globals(self) -> bool:
        return any("@" in node or "%" in node for node in self.module.nodes.values())

    @cached_property
    def shared(self) -> int:
        """Return a hash of what holds for every kernel of the module."""
        # Unnamed types look like values, so every function is taken to use them all.
        unnamed = [name for name in self.module.entities if name[0] == "%" and name[1:].isdigit()]
        types = [(name, self._exact.fingerprint(name)) for name in unnamed]
        return digest(repr([self.canonical.shared_lines, types]))

    @cached_property
    def _types(self) -> re.Pattern[str] | None:
        """Return a pattern that matches every named type, and few of the values."""
        names = [name[1:] for name in self.module.entities if name[0] == "%" and not name[1:].isdigit()]
        starts = "|".join(map(re.escape, sorted({name[:4] for name in names if name[0] != '"'})))
        return re.compile(rf"%(?:{STRING}|(?:{starts or '(?!)'})[-\w$.]*+)", re.ASCII) if names else None

    def _with_nodes(self, text: str) -> str:
        pieces = NODE.split(text)
        numbers = pieces[1::2]
        spelled, definitions = self.resolve(tuple(dict.fromkeys(numbers)))
        pieces[1::2] = map(spelled.__getitem__, numbers)
        pieces.append(definitions)
        return "".join(pieces)

    @cached_method
    def resolve(self, used: tuple[str | None, ...]) -> tuple[dict[str | None, str], str]:
        """Return the text for each of these metadata numbers, and the lines of the nodes left numbered."""
        numbering = Numbering(self.canonical.metadata)

        def resolve(match: re.Match[str]) -> str:
            return numbering(match[0]) if match[0][0] == "!" else match[0]

        spelled = {number: self._short(numbering("!" + number)) if number else "" for number in used}
        return spelled, "\n".join(TOKEN.sub(resolve, line) for line in numbering.definitions())

    @cached_method
    def _short(self, node: str) -> str:
        return f"<{digest(node):x}>"

    def with_groups(self, text: str) -> str:
        """Replace each attribute group's number with a hash of its attributes."""
        return GROUP.sub(lambda match: self._group(match[0]), text)

    @cached_method
    def _group(self, name: str) -> str:
        return f"#<{digest(repr(self.canonical.group(name))):x}>"
