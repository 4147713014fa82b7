"""The debugger command `triage bt`."""

from __future__ import annotations

from triage_printers.commands.session import Session
from triage_printers.commands.stacks import frame_limit, stack_lines, stack_of

DEFAULT_FRAMES = 2000


def run(session: Session, argument: str) -> str:
    """Return the selected thread's stack, with glue frames folded."""
    limit = frame_limit("bt", argument, DEFAULT_FRAMES)
    with session.keeping_selection():
        return "\n".join(stack_lines(stack_of(session, session.selected_thread(), limit)))
