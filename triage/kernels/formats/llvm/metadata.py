"""Metadata by content, without debug info."""

import re
from collections.abc import Iterator

from triage.kernels.canonical.caching import cached_method
from triage.kernels.canonical.graph import digest
from triage.kernels.formats.llvm.module import Module
from triage.kernels.formats.llvm.syntax import GLOBAL, STRING, TOKEN, plain, without_comments

# !DILocation(line: 4, scope: !9)
DEBUG_NODE = re.compile(r"(?:distinct )?!(?:DI|GenericDI)")
# One operand of !{!12, !"a, b", <2 x i32> <i32 1, i32 2>}; commas in brackets split and join again alike.
OPERAND = re.compile(rf"(?:(?>{STRING}|[^,]))++")
# !"_ZTS6Params", !"p1 _ZTS6Params"
CLASS_NAME = re.compile(r'_ZTS[^"\n]*+')
# !"float"
TEXT = re.compile(rf"!({STRING})")
# distinct !{!5, !6, !"scale: %x"}
SCOPE_NAME = re.compile(rf", !{STRING}(?=\}}$)")
# !{!"buffer: {index:23, offset:0, size:576}", !9}: an alias scope of XLA's, named after its allocation
BUFFER_SCOPE = re.compile(r'(?<=^!\{!"buffer): \{index:\d+, offset:\d+, size:\d+\}')

MAX_INLINE_LENGTH = 120
MAX_INLINE_DEPTH = 50


class Metadata:
    """A module's metadata nodes.

    A node is spelled out where it is used. If its identity matters, each function numbers it instead.
    """

    def __init__(self, module: Module) -> None:
        self._nodes = module.nodes
        self.has_debug_info = any(map(DEBUG_NODE.match, module.nodes.values()))
        self._inline: dict[str, str | None] = {}

    def is_debug(self, name: str) -> bool:
        """Return whether a node, given by number or written out, is debug info."""
        return DEBUG_NODE.match(self._nodes.get(name, name)) is not None

    def without_debug(self, name: str) -> str:
        """Return the node as written, without the source locations that a loop's node lists."""
        node = without_comments(self._nodes[name]).strip()
        if not self.has_debug_info:
            return node
        opening, brace, rest = node.partition("!{")
        if not brace or not rest.endswith("}") or "!DI" in rest:
            return node
        operands = (operand.strip() for operand in OPERAND.findall(rest[:-1]))
        return opening + "!{" + ", ".join(o for o in operands if not self.is_debug(o)) + "}"

    @cached_method
    def content(self, name: str) -> str:
        """Return the node without debug info, and without the names of classes and alias scopes."""
        node = self.without_debug(name) if name in self._nodes else f"<missing {name[1:]}>"
        if node.removeprefix("distinct ").startswith(f"!{{{name},"):
            # An alias scope. Its string only describes it, and quotes function and value names.
            node = SCOPE_NAME.sub("", node)
        return CLASS_NAME.sub("class", BUFFER_SCOPE.sub("", node))

    def loop_hints(self, name: str) -> str | None:
        """Return what a loop's node lists after itself, or None for any other node.

        The node's identity cannot count, because which loops share a node depends on debug info.
        """
        content, opening = self.content(name), f"distinct !{{{name}"
        is_loop = content.startswith((opening + ",", opening + "}"))
        return content[len(opening) : -1].lstrip(", ") if is_loop else None

    def inline(self, name: str, depth: int = 0) -> str | None:
        """Return the text that stands for the node, or None if it has to be numbered."""
        if name not in self._inline:
            self._inline[name] = None  # what a cycle finds
            self._inline[name] = self._spell_out(name, depth)
        return self._inline[name]

    def _spell_out(self, name: str, depth: int) -> str | None:
        if self.is_debug(name):
            return "!debug"
        node = self.content(name)
        written = self._nodes.get(name, "")
        lost_its_name = "_ZTS" in written or BUFFER_SCOPE.search(written)
        if node.startswith("distinct") or lost_its_name or depth > MAX_INLINE_DEPTH:
            return None
        spelled = {}
        for token in TOKEN.findall(node):
            if token[0] in '!"':
                spelled[token] = self.inline(token, depth + 1) if token[0] == "!" else token
            if spelled.get(token) is None:
                return None
        text = TOKEN.sub(lambda match: spelled[match[0]] or "", node)
        if len(text) <= MAX_INLINE_LENGTH:
            return text
        title = TEXT.search(text)
        return f"!{{{title[0] if title and len(title[0]) < 60 else ''}...{digest(text) >> 64:016x}}}"

    def subject(self, name: str) -> str | None:
        """Return the function or variable that a node, such as one of !nvvm.annotations, is about."""
        names = (token for token in TOKEN.findall(self.content(name)) if GLOBAL.match(token))
        return next(map(plain, names), None)


class Numbering:
    """Numbers the metadata nodes of one function or variable in order of first use."""

    def __init__(self, metadata: Metadata) -> None:
        self._metadata = metadata
        self._numbers: dict[str, str] = {}
        self._order: list[str] = []

    def __call__(self, name: str) -> str:
        if text := self._metadata.inline(name):
            return text
        if name not in self._numbers:
            self._numbers[name] = f"!{len(self._order)}"
            self._order.append(name)
        return self._numbers[name]

    def definitions(self) -> Iterator[str]:
        """Yield a line for each numbered node. Numbering the nodes in a line adds more lines."""
        for name in self._order:
            yield f"{name} = {self._metadata.content(name)}"
