"""The debugger command `triage threads`."""

from __future__ import annotations

from triage_printers.commands.python_stacks import PythonStacks
from triage_printers.commands.session import Session
from triage_printers.commands.stacks import Stack, frame_limit, grouped_stacks, stack_lines
from triage_printers.display import consecutive, listed, run_text

DEFAULT_FRAMES = 200
LISTED_RANGES = 12


def run(session: Session, argument: str) -> str:
    """Return each distinct stack, with the threads or waves that have it."""
    limit = frame_limit("threads", argument, DEFAULT_FRAMES)
    with session.keeping_selection():
        python = PythonStacks(session)
        return "\n\n".join([*map(_paragraph, grouped_stacks(session, python, limit)), *python.notes()])


def _paragraph(stack: Stack) -> str:
    count = len(stack.threads)
    noun = ("wave" if stack.threads[0].is_wave else "thread") + ("" if count == 1 else "s")
    numbers = listed(map(run_text, consecutive(sorted(each.number for each in stack.threads))), LISTED_RANGES)
    return "\n  ".join([f"{count} {noun}: {numbers}", *stack_lines(stack)])
