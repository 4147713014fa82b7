"""The last step of every command that reports: redact, save, print and exit."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import click
from msgspec import Struct, structs

from triage.cli.main import NEVER_FREED, complain
from triage.compare import gate
from triage.model.bisection import Bisection
from triage.model.comparison import Comparison
from triage.model.document import Document
from triage.model.explanation import Explanation
from triage.model.reduction import Reduction
from triage.redaction.documents import learn_secrets, redacted
from triage.redaction.process import redactor
from triage.report.formats import render
from triage.text.decoding import printable


class Output(Struct, frozen=True):
    """The options that say where a command's report goes, and what its exit status means."""

    format: str = "text"
    folder: Path | None = None
    show_all: bool = False
    show_diff: str | None = None
    fail_on: Sequence[str] = ()
    allow_gaps: Sequence[str] = ()
    project: Path | None = Path()  # where a terminal's links to sources lead, if anywhere

    def check_folder(self, **writes: bool) -> None:
        """Refuse an output folder in which the user's files would be overwritten. Call it before the job."""
        if self.folder is not None:
            from triage.report.output_folder import check

            check(self.folder, **writes)


def publish(document: Document, output: Output) -> Document:
    """Redact the document, save it if there is an output folder, print it, and return the redacted copy."""
    learn_secrets(redactor(), document)
    document = redacted(redactor(), document)
    if output.folder is not None:
        from triage.report.save import save

        save(document, output.folder)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Only a terminal's encoding is the user's choice; the other formats are UTF-8.
        encoding = None if output.format == "text" else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        render(document, output.format, sys.stdout, output.show_all, output.show_diff, output.project)
    except BrokenPipeError:  # `| head` has seen enough; the status must still tell the truth
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return document


def finish(document: Document, output: Output, **overrides: object) -> NoReturn:
    """Publish the document that a job made, and exit with its status.

    `overrides` replace fields of `output`, such as the folder, which a job chooses if the user did not.
    """
    output = structs.replace(output, **overrides)
    NEVER_FREED.append(document)
    gate.allow_gaps(document, output.allow_gaps)
    document.command = document.command or ["triage", *map(printable, sys.argv[1:])]
    if output.folder is not None and isinstance(document, Comparison | Bisection | Explanation | Reduction):
        document.output = printable(str(output.folder))
    status = gate.exit_status(document, output.fail_on)  # first, so that redaction cannot change it
    document = publish(document, output)
    if status == gate.COULD_NOT_TELL and output.format != "text":
        for gap in [gap for gap in document.gaps if gap.hides != "detail" and not gap.allowed][:5]:
            complain(gap.message)
    raise click.exceptions.Exit(status)
