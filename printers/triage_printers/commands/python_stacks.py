"""Gives each native frame of the interpreter loop the Python frames that it is running."""

from __future__ import annotations

from bisect import bisect_left
from typing import Sequence

from triage_printers.commands.session import Frame, Session, Thread
from triage_printers.cpython.frames import Evaluation, PythonThread, python_threads
from triage_printers.cpython.layouts import is_cpython_file
from triage_printers.errors import BadValue, UnknownLayout

# The next frame is further away only on another stack, as a signal handler can have.
LARGEST_NATIVE_FRAME = 256 << 10
LARGEST_STACK = 64 << 20


class PythonStacks:
    """The Python frames of a stopped process. `problem` says why some or all could not be read."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._threads: list[PythonThread] = []
        self.problem: str | None = None
        try:
            self._threads = python_threads(session.program.read, session.symbol_address)
        except UnknownLayout as error:
            self.problem = f"Python frames are not shown: {error}"
        except BadValue as error:
            self.problem = f"Python frames are not shown: the interpreter's state is damaged ({error})"
        if not all(thread.is_whole for thread in self._threads):
            self.problem = "some Python frames are missing, because their memory cannot be read"
        self._by_address = {
            evaluation.stack_address: (thread, evaluation)
            for thread in self._threads
            for evaluation in thread.evaluations
        }
        self._addresses = sorted(self._by_address)

    def notes(self) -> list[str]:
        """Return the line that goes under the stacks if Python frames are missing."""
        return [f"({self.problem})"] if self.problem else []

    def added_to(self, thread: Thread, frames: list[Frame], is_whole: bool) -> list[Frame]:
        """Return a thread's frames with their Python frames. `is_whole` says that no limit cut them."""
        if not self._addresses or thread.is_wave or not frames:
            return frames
        pointers = [self._session.stack_pointer(frame) for frame in frames]
        frames = list(frames)
        owner, placed = None, set()
        for index, (low, high) in enumerate(zip(pointers, pointers[1:])):
            for address in self._between(low, high) if low and high - low <= LARGEST_NATIVE_FRAME else ():
                if address not in placed:
                    placed.add(address)
                    owner, evaluation = self._by_address[address]
                    frames[index] = _with(frames[index], [evaluation])
        # Generated code or a smashed stack can stop the debugger before it reaches the interpreter.
        owner = owner or self._owner(thread, pointers[0])
        if owner and is_whole:
            frames[-1] = _with(
                frames[-1], [each for each in owner.evaluations if each.stack_address not in placed]
            )
        return self._with_interpreter_marked(frames)

    def _between(self, low: int, high: int) -> list[int]:
        return self._addresses[bisect_left(self._addresses, low) : bisect_left(self._addresses, high)]

    def _owner(self, thread: Thread, pointer: int) -> PythonThread | None:
        """Return the Python thread whose frames lie just above a stack pointer, if it is the same thread."""
        for address in self._between(pointer, pointer + LARGEST_STACK)[:1]:
            owner, _ = self._by_address[address]
            is_near = owner.system_id is None and address - pointer < LARGEST_NATIVE_FRAME
            if is_near or owner.system_id == thread.system_id:
                return owner
        return None

    def _with_interpreter_marked(self, frames: list[Frame]) -> list[Frame]:
        """Mark the frames of CPython's own file, which have no names if it is stripped.

        Those that the innermost Python frame has called stay as they are if they have names, such as
        `time_sleep`, since they tell what the thread waits for.
        """
        first = next((index for index, frame in enumerate(frames) if frame.python), len(frames))
        program = self._session.program
        executable = program.remember("executable", lambda: next(iter(program.libraries()), ""))
        return [
            frame._replace(is_interpreter=True)
            if (index >= first or frame.function == "??") and is_cpython_file(frame.library or executable)
            else frame
            for index, frame in enumerate(frames)
        ]


def _with(frame: Frame, evaluations: Sequence[Evaluation]) -> Frame:
    return frame._replace(python=(*frame.python, *(call for each in evaluations for call in each.frames)))
