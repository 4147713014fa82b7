"""Where each version of CPython keeps its threads, frames and code, on 64-bit hosts.

The offsets of 3.10 to 3.12 are those of their headers. Later versions list their own at the start of
`_PyRuntime`, for tools like this one.
"""

from __future__ import annotations

import os
import re
import struct
from typing import Callable, NamedTuple

from triage_printers.errors import UnknownLayout

Read = Callable[[int, int], bytes]  # takes an address and a size, and raises BadValue
FindSymbol = Callable[[str], "int | None"]

# python3, python3.14t, libpython3.11.so.1.0
CPYTHON_FILE = re.compile(r"(?:lib)?python[\d.]*[dt]*(?:\.so[\d.]*)?")
OLDEST, NEWEST = 10, 14
DEBUG_OFFSETS_COOKIE = b"xdebugpy"


class Layout(NamedTuple):
    """The offsets of the fields that lead from `_PyRuntime` to a line. 0 can stand for a missing field."""

    minor: int
    runtime_interpreters: int
    interpreter_next: int
    interpreter_threads: int
    thread_next: int
    thread_frame: int  # in 3.11 and 3.12 it leads to the `cframe`, which has the frame
    thread_system_id: int
    frame_previous: int
    frame_code: int
    frame_instruction: int
    frame_owner: int
    code_file: int
    code_name: int
    code_line_table: int
    code_first_line: int
    code_instructions: int
    object_type: int = 8
    bytes_size: int = 16
    bytes_data: int = 32
    string_length: int = 16
    string_state: int = 32
    string_ascii_data: int = 48
    # A free-threaded 3.14 gives each thread its own copy of the instructions.
    frame_copy_index: int = 0
    code_copies: int = 0


FIXED = {
    10: Layout(
        minor=10,
        runtime_interpreters=32,
        interpreter_next=0,
        interpreter_threads=8,
        thread_next=8,
        thread_frame=24,
        thread_system_id=0,
        frame_previous=24,
        frame_code=32,
        frame_instruction=96,
        frame_owner=0,
        code_file=104,
        code_name=112,
        code_line_table=120,
        code_first_line=40,
        code_instructions=0,
    ),
    11: Layout(
        minor=11,
        runtime_interpreters=40,
        interpreter_next=0,
        interpreter_threads=16,
        thread_next=8,
        thread_frame=56,
        thread_system_id=160,
        frame_previous=48,
        frame_code=32,
        frame_instruction=56,
        frame_owner=69,
        code_file=112,
        code_name=128,
        code_line_table=136,
        code_first_line=72,
        code_instructions=184,
    ),
}
FIXED[12] = FIXED[11]._replace(
    minor=12,
    interpreter_threads=72,
    thread_system_id=144,
    frame_previous=8,
    frame_code=0,
    frame_owner=70,
    code_first_line=68,
    code_instructions=192,
    string_ascii_data=40,
)

# The position of each field's offset among the 64-bit words of `_Py_DebugOffsets`, in 3.13 and in 3.14.
LISTED_AT = {
    "runtime_interpreters": (5, 5),
    "interpreter_next": (8, 8),
    "interpreter_threads": (9, 9),
    "thread_next": (21, 24),
    "thread_frame": (23, 26),
    "thread_system_id": (25, 28),
    "frame_previous": (29, 32),
    "frame_code": (30, 33),
    "frame_instruction": (31, 34),
    "frame_owner": (33, 36),
    "frame_copy_index": (None, 38),
    "code_file": (35, 40),
    "code_name": (37, 42),
    "code_line_table": (38, 43),
    "code_first_line": (39, 44),
    "code_instructions": (43, 48),
    "code_copies": (None, 49),
    "object_type": (45, 51),
    "bytes_size": (65, 75),
    "bytes_data": (66, 76),
    "string_state": (68, 78),
    "string_length": (69, 79),
    "string_ascii_data": (70, 80),
}
LISTED_WORDS = 81


def is_cpython_file(path: str) -> bool:
    """Return whether a program or library is CPython itself, rather than a program that embeds it."""
    return bool(CPYTHON_FILE.fullmatch(os.path.basename(path)))


def layout_of(runtime: int, read: Read, find_symbol: FindSymbol) -> Layout:
    """Return the layout of the CPython whose `_PyRuntime` is at this address, or raise UnknownLayout."""
    version = find_symbol("Py_Version")  # new in 3.11, as PyIter_Send is in 3.10
    minor = read(version, 4)[2] if version else 10 if find_symbol("PyIter_Send") else None
    if minor in FIXED:
        return FIXED[minor]
    if minor is None or minor > NEWEST or read(runtime, 8) != DEBUG_OFFSETS_COOKIE:
        name = f"3.{minor}" if minor else f"older than 3.{OLDEST}"
        raise UnknownLayout(f"this CPython is {name}, and triage reads 3.{OLDEST} to 3.{NEWEST}")
    words = struct.unpack(f"<{LISTED_WORDS}Q", read(runtime, 8 * LISTED_WORDS))
    positions = {field: both[minor - 13] for field, both in LISTED_AT.items()}
    return Layout(minor, **{field: words[at] for field, at in positions.items() if at})
