"""The `triage report` command."""

import sys
from pathlib import Path

import click
from msgspec import structs

from triage.cli.options.general import ANY_PATH, output_options, show_diff_option, whole_lists_option
from triage.cli.output import Output, publish
from triage.report.load import decode, load


@click.command("report")
@click.argument("file", type=ANY_PATH)
@output_options(whole_lists_option, show_diff_option)
def command(file: Path, output: Output) -> None:
    """Render a saved report in another format.

    FILE is a JSON report, the folder that -o made, an attachment's zip, or "-" for standard input.
    The exit status is 0 if it was rendered, whatever it says.
    """
    document = decode(sys.stdin.buffer.read(), "standard input") if str(file) == "-" else load(file)
    # The report may be about another repository, whose files have namesakes in this one.
    output = structs.replace(output, project=None)
    publish(document, output)  # which redacts it too, since version 0.1 saved secrets in its reports
