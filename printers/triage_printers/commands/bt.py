"""The debugger command `triage bt`."""

from __future__ import annotations

from triage_printers.commands.python_stacks import PythonStacks
from triage_printers.commands.session import Session
from triage_printers.commands.stacks import frame_limit, stack_lines, stack_of

DEFAULT_FRAMES = 2000


def run(session: Session, argument: str) -> str:
    """Return the selected thread's stack, with glue frames folded and Python frames in their place."""
    limit = frame_limit("bt", argument, DEFAULT_FRAMES)
    with session.keeping_selection():
        thread = session.selected_thread()
        python = PythonStacks(session)
        return "\n".join([*stack_lines(stack_of(session, python, thread, limit)), *python.notes()])
