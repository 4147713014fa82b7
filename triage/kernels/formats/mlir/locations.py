"""Takes locations and comments out of MLIR, and remembers where each line came from."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from triage.kernels.canonical.brackets import STRING, Unclosed
from triage.kernels.canonical.graph import literal
from triage.kernels.formats.mlir.statements import BRACKETS

# A string (kept), a comment, loc( or a run of spaces. Each starts with a literal, which re seeks quickly.
NOISE = re.compile(rf"{STRING}|//.*|l(?<![\w.$@%#!^-]l)oc\((?:#\w++\))?|  ++|\t[ \t]*+")
# "kernels.py":17:1 or #loc12
PLACE = re.compile(r'"([^"]*+)":(\d+)|(#loc\w*+)|"[^"]*+"')
MAX_HOPS = 32
# llvm.intr.dbg.value #di_local_variable = %0 : i32
DEBUG_INTRINSICS = ("llvm.intr.dbg.", '"llvm.intr.dbg.')
# The whole of one, in custom or generic form, once all that is in brackets is taken out.
ONLY_DEBUG_INTRINSIC = re.compile(
    r'llvm\.intr\.dbg\.\w++(?: #[\w$.-]++)+(?: = %[\w$.#-]++ : [!\w.]++)?\s*+|"llvm\.intr\.dbg\.\w++"[ :]*+'
)
# A pair of brackets with no other inside it: (i32, f32), <4 x i8>
INNERMOST_BRACKETS = re.compile(r"[(<\[{][^()<>\[\]{}]*+[)>\]}]")
# A string other than the name of a generic operation, or an arrow
STRING_OR_ARROW = re.compile(rf'(^"[\w.]++")|{STRING}|->')


def clean_lines(text: str) -> Iterator[tuple[str, str | None]]:
    """Yield each line that holds code, without comments and locations, and with its last location."""
    for line in literal(text).split("\n"):
        code, location = _clean(line.strip())
        if code and not (code.startswith(DEBUG_INTRINSICS) and _is_alone(code)):
            yield code, location


def _is_alone(intrinsic: str) -> bool:
    """Return whether a line that starts with a debug intrinsic holds no other operation."""
    text = STRING_OR_ARROW.sub(r"\1", intrinsic)
    for _ in range(MAX_HOPS):
        text, count = INNERMOST_BRACKETS.subn("", text)
        if not count:
            break
    return ONLY_DEBUG_INTRINSIC.fullmatch(text) is not None


def _clean(line: str) -> tuple[str, str | None]:
    pieces, kept, at, location = [], 0, 0, None
    with suppress(Unclosed):
        while match := NOISE.search(line, at):
            start, at = match.span()
            if line[start] == '"':
                continue
            if line[start] == "l":
                at = at if line[at - 1] == ")" else BRACKETS.end(line, at - 1)
                location = line[start:at]
            pieces.append(line[kept:start].rstrip() + " " * line[start].isspace())
            kept = at
    return ("".join(pieces) + line[kept:]).strip(), location


def place(location: str, aliases: Mapping[str, str]) -> str | None:
    """Return the first "file:line" that a location leads to."""
    for _ in range(MAX_HOPS):
        found = next((match for match in PLACE.finditer(location) if _leads(match, aliases)), None)
        if found is None or found[1]:
            return f"{found[1]}:{found[2]}" if found else None
        location = aliases[found[3]]
    return None


def _leads(match: re.Match[str], aliases: Mapping[str, str]) -> bool:
    return bool(match[1]) or aliases.get(match[3], "loc(unknown)") != "loc(unknown)"
