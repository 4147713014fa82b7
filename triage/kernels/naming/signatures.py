"""Takes a demangled name apart into its template arguments and parameters."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from triage.kernels.naming.ck_templates import argument_names

DEEPEST = 8
LONGEST_PARSED = 50_000
SHORT_ARGUMENT = 36
ANONYMOUS = "(anonymous namespace)::"
DROPPED = "..."  # stands in a shortened name for one or more arguments

# the marks in "f<a, g<b>>(int)", less the ">" of "->"
MARK = re.compile(r"[<(\[{)\]}, ]|(?<!-)>")
# "rocprim::detail::scan_kernel", and the "main::" of "main::'lambda'(int)"
QUALIFIED = re.compile(r"(?<![\w:])((?:\w++::)+)(\w*+)")
# "detail", "Impl", "__1", "v2", "ROCPRIM_400000_NS": namespaces that say nothing about what is in them
FILLER_NAMESPACE = re.compile(r"(?i:_*(?:details?|impl|internal|native|kernels?|device|v?\d+))|\w+_NS")
# "kernel", "init_kernel", "Kernel2", "Params", "": names that say nothing without their namespace
GENERIC_NAME = re.compile(
    r"(?:(?>[_\d]|kernel|k?entry|main|run|launch|invoke|apply|call|compute|execute|init|device|global|impl"
    r"|forward|backward|fwd|bwd|functor|func|fn|operator|op|type|config|traits|policy|params|arguments?|args))*+",
    re.IGNORECASE,
)
# the cast in "(ck::GemmSpecialization)7"
CAST = re.compile(r"\((?:\w+::)*\w+\)(?=-?\d)")
# void rocprim::detail::scan_kernel<
USUAL_START = re.compile(r"void ((?:\w++::)*)(\w++)[<(](?!anonymous namespace)")


class Node(NamedTuple):
    """A type or function of the form word<children>tail."""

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
    """Split at the first outermost bracket of this kind into what precedes, its arguments and the rest."""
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


def _last_meaningful(namespaces: list[str]) -> str:
    """Return the innermost namespace that is not filler, with its "::", or nothing."""
    return next((f"{each}::" for each in reversed(namespaces) if not FILLER_NAMESPACE.fullmatch(each)), "")


@lru_cache(maxsize=1 << 12)
def _short_type(scope: str, word: str) -> str:
    """Drop a type's namespaces, but keep one if the name is generic, as in "softmax::Params"."""
    return _last_meaningful(scope.split("::")[:-1]) + word if GENERIC_NAME.fullmatch(word) else word


@lru_cache(maxsize=1 << 12)
def _short_function(scope: str, word: str) -> str:
    """Drop a function's namespaces, but for one that says what it does, as in "reduce_by_key::kernel".

    The outermost is taken for the library's name, which only a generic name needs.
    """
    namespaces = scope.split("::")[:-1]
    return _last_meaningful(namespaces if GENERIC_NAME.fullmatch(word) else namespaces[1:]) + word


def _short_types(text: str) -> str:
    return QUALIFIED.sub(lambda match: _short_type(match[1], match[2]), text)


def _function_and_parameters(name: str) -> tuple[str, list[str]]:
    """Split a name into the function with its template arguments, and its parameters.

    The return type is dropped.
    """
    text = CAST.sub("", name.replace(ANONYMOUS, ""))
    call = _split(text, "(") if text.endswith(")") else None
    if call is None or call[2] or not call[0]:
        return text, []
    head, parameters, _ = call
    spaces = [at for at, mark, depth in _marks(head) if mark == " " and depth == 0]
    return head[spaces[-1] + 1 :] if spaces else head, parameters


def signature(name: str, *, whole_scope: bool = False, qualified_types: bool = False) -> Signature:
    """Parse a demangled name. A name that is not C++ becomes a function with no parts.

    Namespaces that say little are dropped. `whole_scope` keeps the function's, and `qualified_types` those of
    its arguments and parameters.
    """
    if len(name) > LONGEST_PARSED:
        return Signature(Node(name, name), Node("", ""))
    function, parameters = _function_and_parameters(name)
    start = ""
    if qualified := QUALIFIED.match(function):
        start = qualified[0] if whole_scope else _short_function(qualified[1], qualified[2])
        function = function[qualified.end() :]
    if not qualified_types:
        function, parameters = _short_types(function), list(map(_short_types, parameters))
    return Signature(
        _node(start + function, 0),
        Node(", ".join(parameters), "", tuple(_node(each, 1) for each in parameters)),
    )


def function_scope(name: str) -> str:
    """Return the namespaces of the function, as in "rocprim::detail::"."""
    match = USUAL_START.match(name)
    if not match and len(name) <= LONGEST_PARSED:
        match = QUALIFIED.match(_function_and_parameters(name)[0])
    return match[1] if match else ""


def function_word(name: str) -> str:
    """Return the function's short name without arguments, which the instances of one template share."""
    if usual := USUAL_START.match(name):
        return _short_function(usual[1], usual[2])
    return signature(name).function.word.partition("<")[0].partition("(")[0]
