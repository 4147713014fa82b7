"""Represents a module as a graph of definitions, so that a kernel is its body plus all that it reaches."""

import re
from array import array
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain
from typing import TypeVar

import xxhash
from msgspec import Struct

from triage.model.kernel import Part, PartKind, Stage

# Stands in a definition's text for its next reference. No dump holds a NUL; `literal` makes sure.
REFERENCE = "\0"
REMEMBERED_CLOSURES = 64
Node = TypeVar("Node", bound=Hashable)


def literal(text: str) -> str:
    """Escape any NUL in text from a dump, so that it is not mistaken for a REFERENCE."""
    return text.replace(REFERENCE, "\\0")


def digest(data: str | bytes | memoryview) -> int:
    """Return a 128-bit hash of text or bytes."""
    return xxhash.xxh3_128_intdigest(data.encode(errors="surrogatepass") if isinstance(data, str) else data)


def digest_chunks(chunks: Iterable[bytes]) -> int:
    """Return the `digest` of data that is too large to hold at once."""
    hasher = xxhash.xxh3_128()
    for chunk in chunks:
        hasher.update(chunk)
    return hasher.intdigest()


def reachable(roots: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> dict[Node, int]:
    """Return the roots and all that they reach, numbered in breadth-first order. Cycles are fine."""
    order = list(dict.fromkeys(roots))
    numbers = {node: number for number, node in enumerate(order)}
    for node in order:
        for successor in successors(node):
            if successor not in numbers:
                numbers[successor] = len(order)
                order.append(successor)
    return numbers


class Definition(Struct, frozen=True):
    """A kernel, callee, table, variable or type, in canonical form.

    Only the text counts towards a fingerprint, so renaming a callee changes nothing. Where the name is
    the meaning (an external function, a variable that the host can set) it belongs in the text.
    """

    kind: PartKind
    label: str  # shown for a reference to it, and above its text
    text: str
    references: Sequence[Hashable] = ()  # one key for each REFERENCE in the text
    locations: Sequence[str | None] = ()
    attributes: str = ""  # counts like the text, and is shown as a part of its own
    omission: str | None = None  # which of its values the dump leaves out, and how to get them


class Graph:
    """The definitions of one module, each made once, when it is first reached."""

    def __init__(self, define: Callable[[Hashable], Definition]) -> None:
        self._define = define
        self._definitions: dict[Hashable, Definition] = {}
        self._digests: dict[Hashable, bytes] = {}
        self._closures: dict[tuple[Hashable, ...], tuple[int, dict[Hashable, int]]] = {}

    def __getitem__(self, key: Hashable) -> Definition:
        if key not in self._definitions:
            self._definitions[key] = self._define(key)
        return self._definitions[key]

    def reach(self, roots: Iterable[Hashable]) -> dict[Hashable, int]:
        """Return the roots and all the definitions that they reach, numbered in breadth-first order."""
        return reachable(roots, lambda key: self[key].references)

    def fingerprint(self, root: Hashable) -> int:
        """Return a hash of a definition and all that it reaches. Their keys and labels do not count."""
        # Numbers, not digests, stand for references: two arrays of one shape are not one array.
        references = self[root].references
        shared, numbers = self._closure(tuple(dict.fromkeys(to for to in references if self[to].references)))
        rest = [to for to in dict.fromkeys([root, *references]) if to not in numbers]
        own = {key: -1 - number for number, key in enumerate(rest)}
        places = [own.get(key) or numbers[key] for key in (root, *references)]
        return digest(repr((shared, [self._digest(key) for key in rest], places)))

    def _closure(self, starts: tuple[Hashable, ...]) -> tuple[int, dict[Hashable, int]]:
        """Return a hash of all that these keys reach, and its numbering.

        Kernels with the same callees share one walk.
        """
        if starts not in self._closures:
            if len(self._closures) == REMEMBERED_CLOSURES:
                del self._closures[next(iter(self._closures))]
            numbers = self.reach(starts)
            references = [self._definitions[key].references for key in numbers]
            shape = array("Q", [len(numbers), *map(len, references)])
            shape.extend(map(numbers.__getitem__, chain.from_iterable(references)))
            texts = b"".join(map(self._digest, numbers))
            self._closures[starts] = digest(shape.tobytes() + texts), numbers
        return self._closures[starts]

    def _digest(self, key: Hashable) -> bytes:
        if key not in self._digests:
            both = digest(self[key].text) ^ digest("attributes " + self[key].attributes)
            self._digests[key] = both.to_bytes(16)
        return self._digests[key]

    def parts(self, root: Hashable) -> list[Part]:
        """Return the text of a definition and of all that it reaches, with labels in place of references."""
        parts = []
        for key in self.reach([root]):
            definition = self[key]
            kind: PartKind = "body" if key == root else definition.kind
            label = "" if key == root else definition.label
            first, *rest = definition.text.split(REFERENCE)
            labels = ("<self>" if to == root else self[to].label for to in definition.references)
            text = first + "".join(name + piece for name, piece in zip(labels, rest, strict=True))
            parts.append(Part(kind, label, text, definition.locations))
            if definition.attributes:
                parts.append(Part("attributes", label, definition.attributes))
        return parts


class GraphStage(Struct, Stage, eq=False):
    """The stage of a kernel that is one definition of a graph."""

    name: str
    graph: Graph
    root: Hashable
    numbered: re.Pattern[str] | None = None
    elided: bool = False  # its module may leave values out, which `omission` then looks for
    _fingerprint: int | None = None

    def fingerprint(self) -> int:
        """Return the hash of the kernel's definition and all that it reaches."""
        if self._fingerprint is None:
            self._fingerprint = self.graph.fingerprint(self.root)
        return self._fingerprint

    def parts(self) -> list[Part]:
        """Return the text of the kernel's definition and all that it reaches."""
        return self.graph.parts(self.root)

    def omission(self) -> str | None:
        """Return the omission of the first definition that the kernel reaches and that has one."""
        reached = self.graph.reach([self.root]) if self.elided else ()
        return next(filter(None, (self.graph[key].omission for key in reached)), None)
