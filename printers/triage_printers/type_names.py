"""Takes C++ type names apart. GDB cannot give the arguments of a parameter pack in any other way."""

from __future__ import annotations

import re

# absl::lts_20250814::Status, absl::debian3::Status, std::__1::unique_ptr
INLINE_NAMESPACE = re.compile(r"(?<=^absl::)(?:lts_\w+|debian\d+)::|(?<=^std::)__(?:\d|ndk1|Cr|u|cxx11)::")
# const volatile struct dim3
QUALIFIERS = re.compile(r"^(?:(?:const|volatile|struct|class|enum|union) )+")
PUNCTUATION = re.compile(r"[<>(),]")
# -4, 16UL, (int)4
INTEGER = re.compile(r"(?:\([\w :]+\))?(-?\d+)[uUlL]*")


def template_name(name: str) -> str:
    """Drop template arguments and inline namespaces: `std::__1::vector<int>` gives `std::vector`."""
    pieces = []
    start = depth = 0
    for match in PUNCTUATION.finditer(name):
        if match.group() == "<":
            if depth == 0:
                pieces.append(name[start : match.start()])
            depth += 1
        elif match.group() == ">":
            depth -= 1
            start = match.end()
    pieces.append(name[start:])
    return INLINE_NAMESPACE.sub("", QUALIFIERS.sub("", "".join(pieces).strip()))


def template_arguments(name: str) -> list[str]:
    """Return the outermost template arguments: `a<b<c, d>, 4>` gives `b<c, d>` and `4`."""
    arguments = []
    start = depth = 0
    for match in PUNCTUATION.finditer(name):
        token = match.group()
        if depth == 1 and token in ",>":
            arguments.append(name[start : match.start()].strip())
        depth += (token in "<(") - (token in ">)")
        if depth == 1 and token in "<,":
            start = match.end()
    return [argument for argument in arguments if argument]


def integer_argument(argument: str) -> int | None:
    """Return the number that a template argument such as `16UL` spells, or None."""
    match = INTEGER.fullmatch(argument)
    return int(match.group(1)) if match else None
