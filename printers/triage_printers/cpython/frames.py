"""Walks from `_PyRuntime` to the frames of every Python thread. It reads no variable of the program."""

from __future__ import annotations

from typing import Iterator, NamedTuple

from triage_printers.cpython.layouts import FindSymbol, Layout, Read, layout_of
from triage_printers.cpython.line_tables import line_at
from triage_printers.display import escaped
from triage_printers.errors import BadValue

LONGEST_LIST = 100_000
LONGEST_NAME = 4096
LARGEST_LINE_TABLE = 1 << 24
# From 3.12, each run of the interpreter loop puts a frame with such an owner on the C stack.
FIRST_ENTRY_OWNER = 3
# Before that it puts a `cframe` there. These are the offsets of the links between them.
THREAD_CFRAME_IN_3_10, CFRAME_PREVIOUS_IN_3_10 = 48, 8
CFRAME_FRAME_IN_3_11, CFRAME_PREVIOUS_IN_3_11 = 8, 16
# From 3.14, the low bits of a frame's pointer to its code are flags.
POINTER_TAGS = 3
ENCODINGS = {1: "latin-1", 2: "utf-16-le", 4: "utf-32-le"}


class PythonFrame(NamedTuple):
    """A call of a Python function."""

    function: str
    file: str | None
    line: int | None


UNREADABLE = PythonFrame("??", None, None)
# From 3.13, the interpreter puts this frame of its own under some calls of `__init__`.
INIT_SHIM = PythonFrame("__init__", "__init__", None)


class Evaluation(NamedTuple):
    """One run of the interpreter loop, and the Python frames that it is running, innermost first.

    `stack_address` is that of one of the loop's C variables, so it tells which native frame this is.
    """

    stack_address: int
    frames: list[PythonFrame]


class PythonThread(NamedTuple):
    """A thread's evaluations, innermost first. 3.10 does not record the system's id of a thread."""

    system_id: int | None
    evaluations: list[Evaluation]
    is_whole: bool


def python_threads(read: Read, find_symbol: FindSymbol) -> list[PythonThread]:
    """Return the threads of all interpreters, or none if the process has no CPython.

    Raise UnknownLayout for a version that is not known, and BadValue if the threads cannot be listed.
    """
    runtime = find_symbol("_PyRuntime")
    if not runtime:
        return []
    return _Reader(read, layout_of(runtime, read, find_symbol), find_symbol("PyCode_Type")).threads(runtime)


class _Reader:
    def __init__(self, read: Read, layout: Layout, code_type: int | None) -> None:
        self._read = read
        self._layout = layout
        self._code_type = code_type
        self._places: dict[tuple[int, int], PythonFrame] = {}

    def _number(self, address: int, size: int = 8, signed: bool = False) -> int:
        return int.from_bytes(self._read(address, size), "little", signed=signed)

    def _linked_list(self, node: int, link: int, end: int = 0) -> Iterator[int]:
        seen: set[int] = set()
        while node and node != end:
            if node in seen or len(seen) > LONGEST_LIST:
                raise BadValue("a list has no end")
            seen.add(node)
            yield node
            node = self._number(node + link)

    def threads(self, runtime: int) -> list[PythonThread]:
        layout = self._layout
        first = self._number(runtime + layout.runtime_interpreters)
        return [
            self._thread(state)
            for interpreter in self._linked_list(first, layout.interpreter_next)
            for state in self._linked_list(
                self._number(interpreter + layout.interpreter_threads), layout.thread_next
            )
        ]

    def _thread(self, state: int) -> PythonThread:
        layout = self._layout
        system_id = self._number(state + layout.thread_system_id) if layout.thread_system_id else None
        walk = {10: self._evaluations_of_3_10, 11: self._evaluations_of_3_11}.get(
            layout.minor, self._evaluations
        )
        evaluations = []
        try:
            for stack_address, addresses in walk(state):
                frames = [frame for frame in map(self._frame, addresses) if frame != INIT_SHIM]
                evaluations.append(Evaluation(stack_address, frames))
        except BadValue:
            return PythonThread(system_id, evaluations, False)
        return PythonThread(
            system_id, evaluations, all(UNREADABLE not in each.frames for each in evaluations)
        )

    def _evaluations_of_3_10(self, state: int) -> Iterator[tuple[int, list[int]]]:
        """Every Python call has its own run of the loop."""
        layout = self._layout
        cframes = self._linked_list(self._number(state + THREAD_CFRAME_IN_3_10), CFRAME_PREVIOUS_IN_3_10)
        frames = self._linked_list(self._number(state + layout.thread_frame), layout.frame_previous)
        return ((cframe, [frame]) for cframe, frame in zip(cframes, frames))

    def _evaluations_of_3_11(self, state: int) -> Iterator[tuple[int, list[int]]]:
        """A `cframe` points at its innermost frame. The last one is the thread state's own, and has none."""
        layout = self._layout
        cframes = list(self._linked_list(self._number(state + layout.thread_frame), CFRAME_PREVIOUS_IN_3_11))
        innermost = [self._number(cframe + CFRAME_FRAME_IN_3_11) for cframe in cframes]
        for cframe, first, end in zip(cframes, innermost, innermost[1:]):
            yield cframe, list(self._linked_list(first, layout.frame_previous, end))

    def _evaluations(self, state: int) -> Iterator[tuple[int, list[int]]]:
        """An entry frame, which is on the C stack, follows the frames of each run of the loop."""
        layout = self._layout
        first = self._number(state + layout.thread_frame)
        frames: list[int] = []
        for frame in self._linked_list(
            self._number(first) if layout.minor == 12 else first, layout.frame_previous
        ):
            if self._number(frame + layout.frame_owner, 1) >= FIRST_ENTRY_OWNER:
                yield frame, frames
                frames = []
            else:
                frames.append(frame)

    def _frame(self, frame: int) -> PythonFrame:
        try:
            code = self._number(frame + self._layout.frame_code) & ~POINTER_TAGS
            key = code, self._instruction_index(frame, code)
            if key not in self._places:
                self._places[key] = self._place(*key)
        except BadValue:
            return UNREADABLE
        return self._places[key]

    def _instruction_index(self, frame: int, code: int) -> int:
        layout = self._layout
        if layout.minor == 10:
            return self._number(frame + layout.frame_instruction, 4, signed=True)
        start = code + layout.code_instructions
        copy = self._number(frame + layout.frame_copy_index, 4) if layout.code_copies else 0
        if copy:  # The array of copies starts with its length.
            start = self._number(self._number(code + layout.code_copies) + 8 + 8 * copy)
        return (self._number(frame + layout.frame_instruction) - start) // 2

    def _place(self, code: int, instruction: int) -> PythonFrame:
        layout = self._layout
        if self._number(code + layout.object_type) != self._code_type:
            raise BadValue("not a code object")
        table = self._number(code + layout.code_line_table)
        size = self._number(table + layout.bytes_size)
        if size > LARGEST_LINE_TABLE:
            raise BadValue(f"invalid size {size}")
        lines = self._read(table + layout.bytes_data, size) if size else b""
        return PythonFrame(
            self._string(self._number(code + layout.code_name)),
            self._string(self._number(code + layout.code_file)),
            line_at(lines, self._number(code + layout.code_first_line, 4), instruction, layout.minor),
        )

    def _string(self, string: int) -> str:
        layout = self._layout
        # The first field takes two bits, but a whole byte in a free-threaded 3.14.
        state = self._number(string + layout.string_state, 4) >> (8 if layout.code_copies else 2)
        width, is_compact, is_ascii = state & 7, state & 8, state & 16
        length = min(self._number(string + layout.string_length), LONGEST_NAME)
        if width not in ENCODINGS:
            raise BadValue("invalid string")
        data = string + layout.string_ascii_data
        if not (is_compact and is_ascii):
            data += 24 if layout.minor < 12 else 16
        if not is_compact:
            data = self._number(data)
        text = self._read(data, length * width).decode(ENCODINGS[width], "replace") if length else ""
        return escaped(text.encode("utf-8", "replace"))
