"""Finds where hand-written code leaves its function: by a branch, a call, or running past its end.

A compiler does none of these. A literal can look like a branch, which at worst adds a callee.
"""

import re
from collections.abc import Iterator
from functools import cache

# Two patterns for the upper bytes of an instruction, by the first key that matches the start of the target:
# the branches (s_branch, s_cbranch_*, s_call_b64), whose lower two bytes count words, and the instructions
# that never go on to the next (s_endpgm, s_branch, s_setpc_b64).
OPCODES = {
    r"gfx[89]": (rb"[\x82\x84-\x89]\xbf|[\x80-\xff]\xba", rb"[\x81\x82]\xbf|\x1d\x80\xbe"),
    r"gfx(?:[67]|10)": (rb"[\x82\x84-\x89]\xbf|[\x00-\x7f]\xbb", rb"[\x81\x82]\xbf|\x20\x80\xbe"),
    r"": (rb"[\xa0-\xa6]\xbf|[\x00-\x7f]\xba", rb"[\xb0\xa0]\xbf|\x48\x80\xbe"),
}


@cache
def _opcodes(target: str) -> tuple[bytes, bytes]:
    return next(opcodes for pattern, opcodes in OPCODES.items() if re.match(pattern, target))


def leaving(code: bytes, target: str) -> Iterator[tuple[int, int]]:
    """Yield the offset of each branch that leads out of the code, and the offset that it leads to."""
    branch, _ = _opcodes(target)
    for match in re.finditer(b"(?=%b)" % branch, code):
        at = match.start() - 2
        if at % 4 == 0:
            destination = at + 4 + 4 * int.from_bytes(code[at : at + 2], "little", signed=True)
            if not 0 <= destination < len(code):
                yield at, destination


def runs_on(code: bytes, target: str) -> bool:
    """Return whether execution can go on past the end of the code."""
    _, last = _opcodes(target)
    return re.search(rb"(?:%b)\Z" % last, code[-4:]) is None
