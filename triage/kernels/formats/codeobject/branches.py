"""Finds where hand-written code leaves its function: by a branch, a call, or running past its end.

A compiler does none of these. A literal can look like a branch, which at worst adds a callee.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple


class Opcodes(NamedTuple):
    """Patterns for the four bytes of an instruction, lowest first."""

    branch: re.Pattern[bytes]  # s_branch, s_cbranch_*, s_call_b64; all with a 16-bit count of words
    last: re.Pattern[bytes]  # s_endpgm, s_branch, s_setpc_b64; none goes on to the next instruction


# By the first pattern that matches the start of the target.
OPCODES = {
    r"gfx[89]": (rb"[\x82\x84-\x89]\xbf|[\x80-\xff]\xba", rb"[\x81\x82]\xbf|\x1d\x80\xbe"),
    r"gfx(?:[67]|10)": (rb"[\x82\x84-\x89]\xbf|[\x00-\x7f]\xbb", rb"[\x81\x82]\xbf|\x20\x80\xbe"),
    r"": (rb"[\xa0-\xa6]\xbf|[\x00-\x7f]\xba", rb"[\xb0\xa0]\xbf|\x48\x80\xbe"),
}


@cache
def _opcodes(target: str) -> Opcodes:
    branch, last = next(opcodes for pattern, opcodes in OPCODES.items() if re.match(pattern, target))
    return Opcodes(re.compile(b"(?=" + branch + b")"), re.compile(b"(?:" + last + rb")\Z"))


def leaving(code: bytes, target: str) -> Iterator[tuple[int, int]]:
    """Yield the offset of each branch that leads out of the code, and the offset that it leads to."""
    for match in _opcodes(target).branch.finditer(code):
        at = match.start() - 2
        if at % 4 == 0:
            destination = at + 4 + 4 * int.from_bytes(code[at : at + 2], "little", signed=True)
            if not 0 <= destination < len(code):
                yield at, destination


def runs_on(code: bytes, target: str) -> bool:
    """Return whether execution can go on past the end of the code."""
    return _opcodes(target).last.search(code[-4:]) is None
