"""Groups threads by stack, and lays a stack out as lines."""

from __future__ import annotations

import os
from itertools import groupby
from typing import Iterator, NamedTuple, Sequence

from triage_printers.commands.python_stacks import PythonStacks
from triage_printers.commands.session import Frame, Session, Thread
from triage_printers.commands.table import usage
from triage_printers.cpython.frames import PythonFrame
from triage_printers.errors import CommandError
from triage_printers.folding import CPYTHON, Run, runs


class Stack(NamedTuple):
    """A stack that these threads share, with the first one's frames.

    `cut_at` is the limit on frames if older ones were left out, and otherwise None.
    """

    threads: list[Thread]
    frames: list[Frame]
    cut_at: int | None


def frame_limit(command: str, argument: str, default: int) -> int:
    """Parse a command's optional number of frames."""
    if argument and not (argument.isascii() and argument.isdigit() and len(argument) < 10 and int(argument)):
        raise CommandError(usage(command))
    return int(argument or default)


def stack_of(session: Session, python: PythonStacks, thread: Thread, limit: int) -> Stack:
    """Return a thread's stack, with at most `limit` native frames and as many of Python."""
    frames = session.frames(thread, limit + 1)
    frames = python.added_to(thread, frames, is_whole=len(frames) <= limit)
    room = limit
    for index, frame in enumerate(frames[:limit]):
        if len(frame.python) > room:
            return Stack([thread], [*frames[:index], frame._replace(python=frame.python[:room])], limit)
        room -= len(frame.python)
    return Stack([thread], frames[:limit], limit if len(frames) > limit else None)


def grouped_stacks(session: Session, python: PythonStacks, limit: int) -> list[Stack]:
    """Group the threads by stack.

    The selected thread and its stack come first, and then the rarest stacks.
    """
    selected = session.selected_thread().number
    groups: dict[object, Stack] = {}
    for thread in sorted(session.threads(), key=lambda thread: thread.number != selected):
        stack = stack_of(session, python, thread, limit)
        key = (thread.is_wave, *_places(stack.frames))
        if groups.setdefault(key, stack) is not stack:
            groups[key].threads.append(thread)
    return sorted(groups.values(), key=lambda each: (each.threads[0].number != selected, len(each.threads)))


def _places(frames: Sequence[Frame]) -> Iterator[object]:
    """Yield what makes two stacks the same.

    Waves on one source line count as one, though their pc differs. CPython's glue does not count, because
    the same Python call takes another way through it once the interpreter has specialised it.
    """
    for index, frame in enumerate(frames):
        if not index or not frame.is_interpreter:
            yield frame.pc if frame.function == "??" else (frame.function, frame.file, frame.line)
        yield from frame.python


def runs_of(frames: Sequence[Frame]) -> list[Run]:
    """Group the frames into lines. One that runs Python code is a run by itself."""
    interpreter = {index for index, frame in enumerate(frames) if frame.is_interpreter}
    running_python = {index for index, frame in enumerate(frames) if frame.python}
    return runs([frame.function for frame in frames], interpreter, running_python)


def stack_lines(stack: Stack) -> list[str]:
    """Return the lines of a backtrace. A Python frame has the number of the native frame that runs it."""
    frames = stack.frames
    rows: list[tuple[int, int, str]] = []
    python_rows: list[tuple[int, PythonFrame]] = []
    for run in runs_of(frames):
        frame = frames[run.first]
        # The Python frames stand for the interpreter's loop, and for its glue between two of them.
        leads_to_python = frame.python or any(each.python for each in frames[run.last + 1 : run.last + 2])
        if not (run.glue == (CPYTHON,) and leads_to_python and (frame.python or python_rows)):
            rows += _python_rows(python_rows)
            python_rows = []
            rows.append((run.first, run.last, run.text + ("" if run.folded else _location(frame))))
        python_rows += [(run.first, call) for call in frame.python]
    rows += _python_rows(python_rows)
    lines = [
        f"{f'#{first}' if first == last else f'#{first}-{last}':<7} {text}" for first, last, text in rows
    ]
    if stack.cut_at:
        lines.append(f"(more than {stack.cut_at} frames; give a larger number to see more)")
    return lines or ["(no frames)"]


def _python_rows(calls: Sequence[tuple[int, PythonFrame]]) -> Iterator[tuple[int, int, str]]:
    """Yield the first and last frame number and the text of each line, with recursion on one line."""
    for call, same in groupby(calls, key=lambda numbered: numbered[1]):
        numbers = [number for number, _ in same]
        times = f" [{len(numbers)} times]" if len(numbers) > 1 else ""
        place = (f" at {call.file}" if call.file else "") + (f":{call.line}" if call.line else "")
        yield numbers[0], numbers[-1], f"{call.function}{times}{place} [Python]"


def _location(frame: Frame) -> str:
    if frame.file and frame.line:
        return f" at {frame.file}:{frame.line}"
    address = f" {frame.pc:#x}" if frame.function == "??" else ""
    return address + (f" in {os.path.basename(frame.library)}" if frame.library else "")
