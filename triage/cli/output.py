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
from triage.model.document import Document
from triage.redaction.documents import learn_secrets, redacted
from triage.redaction.process import redactor
from triage.report.render import render
from triage.text.decoding import printable


def check_output(folder: Path | None, **writes: bool) -> None:
    """Refuses an output folder in which the user's files would be overwritten. Call it before the job."""
    if folder is not None:
        from triage.report.output_folder import check

        check(folder, **writes)


def show(document: Document, format: str) -> None:
    """Prints a document that is already redacted."""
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
    """Saves and prints the document without its secrets, and exits with its status."""
    NEVER_FREED.append(document)
    verdict.allow_gaps(document, allow_gaps)
    document.command = document.command or ["triage", *map(printable, sys.argv[1:])]
    if folder is not None and isinstance(document, Comparison | Bisection):
        document.output = printable(str(folder))
    status = verdict.exit_status(document, fail_on)  # first, so that redaction cannot change it
    learn_secrets(redactor(), document)
    document = redacted(redactor(), document)
    if folder is not None:
        from triage.report.save import save

        save(document, folder)
    show(document, format)
    if status == verdict.COULD_NOT_TELL and format != "text":
        for gap in [gap for gap in document.gaps if gap.hides != "detail" and not gap.allowed][:5]:
            complain(gap.message)
    raise click.exceptions.Exit(status)
