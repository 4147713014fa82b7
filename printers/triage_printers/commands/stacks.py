"""Groups threads by stack, and lays a stack out as lines."""

from __future__ import annotations

import os
from typing import NamedTuple, Sequence

from triage_printers.commands.session import Frame, Session, Thread
from triage_printers.commands.table import usage
from triage_printers.errors import CommandError
from triage_printers.folding import runs


class Stack(NamedTuple):
    """A stack that these threads share, with the first one's frames.

    `truncated` says that older frames were left out.
    """

    threads: list[Thread]
    frames: list[Frame]
    truncated: bool


def frame_limit(command: str, argument: str, default: int) -> int:
    """Parse a command's optional number of frames."""
    if argument and not (argument.isascii() and argument.isdigit() and len(argument) < 10 and int(argument)):
        raise CommandError(usage(command))
    return int(argument or default)


def stack_of(session: Session, thread: Thread, limit: int) -> Stack:
    """Return a thread's stack, with at most `limit` frames."""
    frames = session.frames(thread, limit + 1)
    return Stack([thread], frames[:limit], len(frames) > limit)


def grouped_stacks(session: Session, limit: int) -> list[Stack]:
    """Group the threads by stack.

    The selected thread and its stack come first, and then the rarest stacks.
    """
    selected = session.selected_thread().number
    groups: dict[object, Stack] = {}
    for thread in sorted(session.threads(), key=lambda thread: thread.number != selected):
        stack = stack_of(session, thread, limit)
        key = (thread.is_wave, *map(_place, stack.frames))
        if groups.setdefault(key, stack) is not stack:
            groups[key].threads.append(thread)
    return sorted(groups.values(), key=lambda each: (each.threads[0].number != selected, len(each.threads)))


def _place(frame: Frame) -> object:
    """Return what makes two frames the same.

    Waves on one source line count as one, though their pc differs.
    """
    return frame.pc if frame.function == "??" else (frame.function, frame.file, frame.line)


def stack_lines(stack: Stack) -> list[str]:
    """Return the lines of a backtrace."""
    lines = []
    for run in runs([frame.function for frame in stack.frames]):
        frames = stack.frames[run.first : run.last + 1]
        number = f"#{run.first}" if run.first == run.last else f"#{run.first}-{run.last}"
        lines.append(f"{number:<7} {run.text}{'' if run.folded else _location(frames[0])}")
    if stack.truncated:
        lines.append(f"(more than {len(stack.frames)} frames; give a larger number to see more)")
    return lines or ["(no frames)"]


def _location(frame: Frame) -> str:
    if frame.file and frame.line:
        return f" at {frame.file}:{frame.line}"
    address = f" {frame.pc:#x}" if frame.function == "??" else ""
    return address + (f" in {os.path.basename(frame.library)}" if frame.library else "")


def ranges(numbers: Sequence[int]) -> list[str]:
    """Join consecutive numbers: 1, 2, 3, 7 gives `1-3` and `7`."""
    spans: list[list[int]] = []
    for number in sorted(numbers):
        if spans and spans[-1][1] == number - 1:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    return [str(first) if first == last else f"{first}-{last}" for first, last in spans]
