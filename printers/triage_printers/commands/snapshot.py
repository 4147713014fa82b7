"""The debugger command `triage snapshot`. docs/guides/debuggers.md describes its JSON."""

from __future__ import annotations

import json
import os
import shlex
from itertools import islice

from triage_printers.commands.python_stacks import PythonStacks
from triage_printers.commands.session import Frame, Session, Thread
from triage_printers.commands.stacks import Stack, grouped_stacks, runs_of, stack_lines
from triage_printers.commands.table import usage
from triage_printers.errors import CommandError
from triage_printers.rendering import clipped

MOST_FRAMES = 500
STACKS_WITH_LOCALS = 16
FRAMES_WITH_LOCALS = 24
MOST_LOCALS = 500
LONGEST_LOCAL = 2000


def run(session: Session, argument: str) -> str:
    """Save the stop reason, the stacks and the libraries in a file."""
    path, with_locals = _parse(argument)
    with session.keeping_selection():
        document = _document(session, with_locals)
    try:
        if not _is_replaceable(path):
            raise CommandError(f"{path} exists and is not a snapshot; choose another name")
        with open(path, "w", encoding="utf-8") as file:
            file.write(json.dumps(document, indent=1) + "\n")
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}") from None
    return f"Saved {path}"


def _is_replaceable(path: str) -> bool:
    if not os.path.isfile(path) or not os.path.getsize(path):
        return True
    with open(path, "rb") as file:
        return b'"kind": "snapshot"' in file.read(60)


def _parse(argument: str) -> tuple[str, bool]:
    """Return the file's path, and whether to save variables. They may be private, so that takes --locals."""
    option, _, rest = argument.partition(" ")
    path = rest.strip() if option in ("--locals", "--no-locals") else argument
    if path.startswith(("'", '"')):
        try:
            (path,) = shlex.split(path)
        except ValueError:
            raise CommandError(usage("snapshot")) from None
    if not path or path.startswith("--"):
        raise CommandError(usage("snapshot"))
    return os.path.expanduser(path), option == "--locals"


def _document(session: Session, with_locals: bool) -> dict[str, object]:
    stop = session.stop()
    thread = session.selected_thread().number
    python = PythonStacks(session)
    stacks = grouped_stacks(session, python, MOST_FRAMES)
    gaps = [
        f"thread {each.threads[0].number} has more than {MOST_FRAMES} frames"
        for each in stacks
        if each.cut_at
    ]
    if python.problem:
        gaps.append(python.problem)
    address = None if stop.address is None else f"{stop.address:#x}"
    if with_locals and len(stacks) > STACKS_WITH_LOCALS:
        gaps.append(f"only the first {STACKS_WITH_LOCALS} stacks have locals")
    return {
        "schema": 1,
        "kind": "snapshot",
        "complete": True,
        "gaps": [{"message": message, "hides": "detail"} for message in gaps],
        "debugger": session.version(),
        "stop": {"reason": stop.reason, "signal": stop.signal, "address": address, "thread": thread},
        "stacks": [
            _stack(session, stack, with_locals and index < STACKS_WITH_LOCALS)
            for index, stack in enumerate(stacks)
        ],
        "libraries": session.program.libraries(),
        **{name: session.gpu_table(name) for name in ("agents", "queues", "dispatches")},
    }


def _stack(session: Session, stack: Stack, with_locals: bool) -> dict[str, object]:
    shown = [run.first for run in runs_of(stack.frames) if not run.folded]
    detailed = [index for index in shown if with_locals and stack.frames[index].file][:FRAMES_WITH_LOCALS]
    frames = [
        {
            "function": frame.function,
            "file": frame.file,
            "line": frame.line,
            "library": frame.library,
            "pc": f"{frame.pc:#x}",
            "python": [call._asdict() for call in frame.python],
            "locals": _locals(session, stack.threads[0], frame) if index in detailed else None,
        }
        for index, frame in enumerate(stack.frames)
    ]
    return {
        "count": len(stack.threads),
        "threads": [thread.number for thread in stack.threads],
        "waves": stack.threads[0].is_wave,
        "backtrace": stack_lines(stack),
        "frames": frames,
    }


def _locals(session: Session, thread: Thread, frame: Frame) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, text in islice(session.variables(thread, frame), MOST_LOCALS):
        found.setdefault(name, clipped(text, LONGEST_LOCAL))
    return found
