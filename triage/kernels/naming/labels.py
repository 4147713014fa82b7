"""Tells whether a label, which is a name as a report shortened it, stands for a kernel's whole name."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product

from triage.kernels.naming.signatures import DROPPED, Node, Signature, signature

# "MPerBlock=256", "Lengths=Sequence<4, 64, 1>"
NAMED_ARGUMENT = re.compile(r"(\w+)=(.+)")


@lru_cache(maxsize=1 << 8)
def _as_written(label: str) -> Signature:
    return signature(label, whole_scope=True, qualified_types=True)


def stands_for(label: str, name: str) -> bool:
    """Return whether shortening the name, beside any other names, could have given the label."""
    function, parameters = _as_written(label)
    if function.word.rpartition("::")[2] not in name:  # which spares parsing most names of a library
        return False
    for whole_scope, qualified_types in product((False, True), repeat=2):
        whole = signature(name, whole_scope=whole_scope, qualified_types=qualified_types)
        if _fits(function, whole.function) and (
            not label.endswith(")") or _arguments_fit(parameters.children, whole.parameters)
        ):
            return True
    return False


def _fits(shown: Node, whole: Node) -> bool:
    if shown.text == whole.text:
        return True
    is_same_template = (shown.word, shown.tail) == (whole.word, whole.tail)
    return is_same_template and _arguments_fit(shown.children, whole)


def _arguments_fit(shown: Sequence[Node], whole: Node) -> bool:
    """Match arguments as a glob matches letters, with "..." in the place of its star."""
    count = len(whole.children)
    reached = {0}  # how many of the whole name's arguments those shown so far can account for
    for argument in shown:
        named = NAMED_ARGUMENT.fullmatch(argument.text)
        if named:
            value = _as_written(named[2]).function
            values = (node for name, node in _named_arguments(whole) if name == named[1])
            if not any(node.text == named[2] or _fits(value, node) for node in values):
                return False
        if named or argument.text == DROPPED:  # a named argument has no position, so any may be around it
            reached = set(range(min(reached), count + 1))
        else:
            reached = {at + 1 for at in reached if at < count and _fits(argument, whole.children[at])}
        if not reached:
            return False
    return count in reached


def _named_arguments(node: Node) -> Iterator[tuple[str, Node]]:
    """Yield the named arguments of a template and of those inside it, since a label lifts them out."""
    yield from zip(node.names, node.children, strict=False)
    for child in node.children:
        if child.names:
            yield from _named_arguments(child)
