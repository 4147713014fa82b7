"""The commands by name. A command's module is imported only when it runs."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, NamedTuple

from triage_printers.errors import BadValue, CommandError, UnknownLayout

if TYPE_CHECKING:
    from triage_printers.commands.session import Session


class Help(NamedTuple):
    """The help text of a command."""

    arguments: str
    summary: str


COMMANDS = {
    "bt": Help("[FRAMES]", "Show the stack with glue frames folded and templates shortened."),
    "threads": Help("[FRAMES]", "Group threads, or GPU waves, by stack."),
    "view": Help(
        "EXPR [TYPE] [SHAPE] [SLICE] [--reinterpret]",
        "Show numbers as a matrix, and find the first NaN and Inf.",
    ),
    "mismatch": Help(
        "A B [TYPE] [SHAPE] [SLICE] [--rtol R] [--atol A] [--reinterpret]",
        "Compare two buffers, and say whether the differences form rows, columns or tiles.",
    ),
    "save": Help("EXPR [TYPE] [SHAPE] [SLICE] [--reinterpret] FILE.npy", "Save numbers in a file for NumPy."),
    "catch": Help(
        "[off] | launch [REGEX | off]", "Stop when a HIP call returns an error, or launches a kernel."
    ),
    "where": Help("ADDRESS", "Show the kernel, the source line and the instructions at a pc of the GPU."),
    "print": Help("KIND ADDRESS", "Print a tensor, or an MLIR or LLVM object, with no debug information."),
    "snapshot": Help("[--locals] FILE", "Save the stop reason, stacks and libraries as JSON."),
}


def usage(name: str) -> str:
    """Return a command's usage line."""
    return f"usage: triage {name} {COMMANDS[name].arguments}"


def help_text(name: str) -> str:
    """Return a command's summary and usage line."""
    return f"{COMMANDS[name].summary}\n{usage(name)}"


def run(name: str, session: Session, argument: str) -> str:
    """Run the named command, and return its output or raise CommandError."""
    try:
        return str(importlib.import_module(f"{__package__}.{name}").run(session, argument.strip()))
    except (BadValue, UnknownLayout) as error:
        raise CommandError(str(error)) from None
