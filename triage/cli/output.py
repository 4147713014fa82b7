"""How every reporting command ends."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import click

from triage.cli.main import NEVER_FREED, complain
from triage.compare import verdict
from triage.model.bisection import Bisection
from triage.model.comparison import Comparison
from triage.model.document import Document, printable
from triage.report.render import render


def show(document: Document, format: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Only a terminal's encoding is the user's choice; the other formats are UTF-8.
        sys.stdout.reconfigure(encoding=None if format == "text" else "utf-8", errors="backslashreplace")
    try:
        render(document, format, sys.stdout)
        sys.stdout.flush()
    except BrokenPipeError:  # `| head` has seen enough; the status must still tell the truth
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def finish(
    document: Document,
    format: str = "text",
    folder: Path | None = None,
    fail_on: Sequence[str] = (),
    allow_gaps: Sequence[str] = (),
) -> NoReturn:
    """Saves and prints the document, and exits with its status."""
    NEVER_FREED.append(document)
    verdict.allow_gaps(document, allow_gaps)
    document.command = document.command or ["triage", *map(printable, sys.argv[1:])]
    if folder is not None:
        from triage.report.save import save

        if isinstance(document, Comparison | Bisection):
            document.output = printable(str(folder))
        save(document, folder)
    show(document, format)
    status = verdict.exit_status(document, fail_on)
    if status == verdict.COULD_NOT_TELL and format != "text":
        for gap in [gap for gap in document.gaps if gap.hides != "detail" and not gap.allowed][:5]:
            complain(gap.message)
    raise click.exceptions.Exit(status)
