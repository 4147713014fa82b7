"""The enums that PyTorch renumbers from release to release.

Their names come from the debug information, or else from the headers that a wheel or libtorch has beside its
libraries. There is no table of them here, since a wrong name would mislead.
"""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from triage_printers.values import Program

# // a comment, /* or this */
COMMENT = re.compile(r"//.*|/\*[\s\S]*?\*/")
# _(Tensor), _(CPU, extra)
MACRO_ITEM = re.compile(r"\b_\((\w+)")


class Names(NamedTuple):
    """Enumerators in the order of their numbers, from 0. A list is empty if they could not be found."""

    tags: list[str]
    backends: list[str]
    functionalities: list[str]


def names(program: Program) -> Names:
    """Return the names of IValue's tags, and of the bits of a DispatchKeySet from the lowest up."""
    return program.remember("PyTorch enums", lambda: _find(program))


def _find(program: Program) -> Names:
    keys_header = _header(program, "c10/core/DispatchKey.h")
    tags = _described(program, "c10::IValue::Tag")
    tags = tags or _macro_items(_header(program, "ATen/core/ivalue.h"), "TORCH_FORALL_TAGS")
    backends = [name[: -len("Bit")] for name in _described(program, "c10::BackendComponent")[1:]]
    backends = backends or _macro_items(keys_header, "C10_FORALL_BACKEND_COMPONENTS")
    keys = _described(program, "c10::DispatchKey")[1:] or _declared_keys(keys_header)
    end = keys.index("EndOfFunctionalityKeys") if "EndOfFunctionalityKeys" in keys else 0
    return Names(tags, backends, keys[:end])


def _described(program: Program, enum: str) -> list[str]:
    type = program.complete_type(enum)
    # An alias comes after the name that it stands for.
    by_number = {number: name for name, number in reversed(type.enumerators())} if type else {}
    return [by_number[number] for number in sorted(by_number)]


def _header(program: Program, name: str) -> str:
    """Return a header of the loaded PyTorch without its comments, or nothing if it is not installed."""
    for library in (path for path in map(Path, program.libraries()) if path.name == "libc10.so"):
        with suppress(OSError):
            return COMMENT.sub("", (library.parent.parent / "include" / name).read_text("latin-1"))
    return ""


def _macro_items(header: str, macro: str) -> list[str]:
    definition = header.replace("\\\n", " ").partition(f"#define {macro}(")[2].partition("\n")[0]
    return MACRO_ITEM.findall(definition)


def _declared_keys(header: str) -> list[str]:
    """Return the plain names that start the enum. Those with `=` are Undefined and its alias."""
    body = header.partition("enum class DispatchKey ")[2].partition("{")[2].partition("#")[0]
    return [item.strip() for item in body.split(",") if "=" not in item]
