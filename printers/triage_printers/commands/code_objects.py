"""Finds the code objects that a process has loaded, or that the user has given to the debugger."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Iterator, NamedTuple

from triage_printers import elf
from triage_printers.commands.session import Session
from triage_printers.device_code.uris import parse_uri
from triage_printers.errors import BadValue
from triage_printers.memory import Memory

# The HSA runtime exports this `struct r_debug` for debuggers. Each link_map in it has a code object's URI.
LOADER_LIST = "_amdgpu_r_debug"
FIRST_LINK_MAP = 8
MOST_CODE_OBJECTS = 100_000
LARGEST_CODE_OBJECT = 1 << 30


class Loaded(NamedTuple):
    """A code object's URI or path, and what was added to its addresses when it was loaded."""

    name: str
    shift: int


def loaded_code_objects(session: Session) -> list[Loaded]:
    """Return the code objects that the runtime lists, and then those that only the debugger knows."""
    found: list[Loaded] = []
    with suppress(BadValue):  # A process that has not started has no list yet, and a damaged one ends early.
        found.extend(_listed_by_the_runtime(session))
    for path, address in session.text_sections():
        with suppress(OSError, elf.BadElf), elf.opened(path) as file:
            if file.machine == elf.EM_AMDGPU:
                found += [Loaded(path, address - text.address) for text in file.code_sections()[:1]]
    return found


def _listed_by_the_runtime(session: Session) -> Iterator[Loaded]:
    start = session.symbol_address(LOADER_LIST)
    link_map = Memory(session.program).word(start + FIRST_LINK_MAP) if start else 0
    seen: set[int] = set()
    while link_map and link_map not in seen and len(seen) < MOST_CODE_OBJECTS:
        seen.add(link_map)
        memory = Memory(session.program)
        shift, name, _, link_map = memory.unpack("QQQQ", link_map)
        yield Loaded(memory.c_string(name), shift)


def image_of(session: Session, name: str) -> bytes:
    """Return the bytes of the code object with this URI or path. Raise OSError or BadValue."""
    path, offset, size = parse_uri(name) or (name, 0, None)
    if (size or 0) > LARGEST_CODE_OBJECT or offset >= 1 << 63:
        raise BadValue("too large")
    if path is None:
        return session.program.read(offset, size or 0)
    if not os.path.isfile(path):
        raise BadValue("no such file")
    with open(path, "rb") as file:
        file.seek(offset)
        return file.read(size or LARGEST_CODE_OBJECT)
