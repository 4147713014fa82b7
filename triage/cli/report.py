"""triage report"""

import sys
from pathlib import Path

import click

from triage.cli.options import format_option
from triage.cli.output import show
from triage.redaction.documents import learn_secrets, redacted
from triage.redaction.process import redactor
from triage.report.load import decode, load


@click.command("report")
@click.argument("file", type=click.Path(path_type=Path, readable=False, allow_dash=True))
@format_option
@click.option("--all", "everything", is_flag=True, help="In the text format, cut no list short.")
def command(file: Path, format: str, everything: bool) -> None:
    """Render a saved report in another format.

    FILE is a JSON report, the folder that -o made, an attachment's zip, or "-" for standard input.
    The exit status is 0 if it was rendered, whatever it says.
    """
    document = decode(sys.stdin.buffer.read(), "standard input") if str(file) == "-" else load(file)
    if everything and format == "text":
        document.command.append("--all")  # which is how the text format knows
    learn_secrets(redactor(), document)  # version 0.1 saved them in its reports
    show(redacted(redactor(), document), format)
