"""Takes a demangled name apart into its template arguments and parameters."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from triage.kernels.naming.ck_templates import argument_names

DEEPEST = 8
LONGEST_PARSED = 50_000
SHORT_ARGUMENT = 36

# the marks in "f<a, g<b>>(int)", less the ">" of "->"
MARK = re.compile(r"[<(\[{)\]}, ]|(?<!-)>")
# "rocprim::detail::"
NAMESPACE = re.compile(r"(?<![\w:])(?:\w++::)+")
# the cast in "(ck::GemmSpecialization)7"
CAST = re.compile(r"\((?:\w+::)*\w+\)(?=-?\d)")
# void rocprim::detail::scan_kernel<
USUAL_START = re.compile(r"void (?:\w++::)*(\w++)[<(](?!anonymous namespace)")


class Node(NamedTuple):
    """A type or function of the form word<children>tail, without its namespaces."""

    text: str
    word: str
    children: tuple["Node", ...] = ()
    tail: str = ""
    names: tuple[str, ...] = ()  # of the children, where the template is known


class Signature(NamedTuple):
    """A demangled name, split into the function with its template arguments, and its parameters."""

    function: Node
    parameters: Node


def _marks(text: str) -> Iterator[tuple[int, str, int]]:
    """Yield the position, character and nesting depth of each bracket, comma and space.

    A bracket has the depth of what surrounds it.
    """
    depth = 0
    for match in MARK.finditer(text):
        mark = match[0]
        depth -= mark in ">)]}"
        yield match.start(), mark, depth
        depth += mark in "<([{"


def _split(text: str, bracket: str) -> tuple[str, list[str], str] | None:
    """Split at the first outermost bracket of this kind: the text before it, its arguments, and the
    text after.
    """
    cuts: list[int] = []
    for at, mark, depth in _marks(text) if bracket in text else ():
        if not cuts:
            if mark == bracket and depth == 0:
                cuts.append(at)
        elif mark == "," and depth == 1:
            cuts.append(at)
        elif depth == 0:
            arguments = [text[a + 1 : b].strip() for a, b in zip(cuts, [*cuts[1:], at], strict=True)]
            return text[: cuts[0]], list(filter(None, arguments)), text[at + 1 :]
    return None


@lru_cache(maxsize=1 << 14)
def _node(text: str, depth: int) -> Node:
    parts = _split(text, "<") if depth < DEEPEST else None
    if parts is None:
        return Node(text, text)
    word, arguments, tail = parts
    if tail.startswith("(") and (call := _split(tail, "(")):  # a lambda, named after the function around it
        word, tail = word.rpartition(" ")[2], call[2]
    names = tuple(argument_names(word, len(arguments)) or ())
    children = (
        Node(each, each) if names and len(each) <= SHORT_ARGUMENT else _node(each, depth + 1)
        for each in arguments
    )
    return Node(text, word, tuple(children), tail, names)


def signature(name: str) -> Signature:
    """Parse a demangled name and drop its return type.

    A name that is not C++ becomes a function with no parts.
    """
    if len(name) > LONGEST_PARSED:
        return Signature(Node(name, name), Node("", ""))
    text = NAMESPACE.sub("", CAST.sub("", name.replace("(anonymous namespace)::", "")))
    call = _split(text, "(") if text.endswith(")") else None
    if call is None or call[2] or not call[0]:
        return Signature(_node(text, 0), Node("", ""))
    head, parameters, _ = call
    spaces = [at for at, mark, depth in _marks(head) if mark == " " and depth == 0]
    function = _node(head[spaces[-1] + 1 :] if spaces else head, 0)
    return Signature(function, Node(", ".join(parameters), "", tuple(_node(each, 1) for each in parameters)))


def function_word(name: str) -> str:
    """Return the function's bare name, without parsing the whole signature if it has the usual form."""
    usual = USUAL_START.match(name)
    return usual[1] if usual else signature(name).function.word.partition("<")[0].partition("(")[0]
