"""The `triage attach` command."""

from typing import Any

import click

from triage.attach.collection.debuggers import DEBUGGERS
from triage.attach.request import SHRINK_SECONDS, Request
from triage.cli.main import complain
from triage.cli.options.general import ANY_PATH, SECONDS
from triage.cli.options.trailing_command import CommandWithTrailingArguments
from triage.jobs.attachment import attach
from triage.jobs.project.secrets import learn_configured_secrets


@click.command("attach", cls=CommandWithTrailingArguments)
@click.argument("report", required=False, type=ANY_PATH)
@click.option(
    "-o",
    "--output",
    type=ANY_PATH,
    default="attachment.zip",
    metavar="FILE.zip",
    help="The text to paste goes to FILE.md. Default: attachment.zip.",
)
@click.option(
    "--log",
    "logs",
    multiple=True,
    type=ANY_PATH,
    help='A log, a folder of logs, or "-" for standard input. Repeatable.',
)
@click.option(
    "--file",
    "files",
    multiple=True,
    type=ANY_PATH,
    help="An input file, or a folder of them. Repeatable.",
)
@click.option("--core", type=ANY_PATH, help="A core file. Its stacks go in, never the core itself.")
@click.option("--exe", type=ANY_PATH, help="The program that made the core.")
@click.option("--debugger", type=click.Choice(DEBUGGERS), help="Default: the first of these that works.")
@click.option(
    "--locals/--no-locals",
    "with_locals",
    default=False,
    help="Include the values of the frames' variables, which may be private. Default: no.",
)
@click.option(
    "--timeout",
    type=SECONDS,
    metavar="S",
    help="After S seconds, take the stacks of COMMAND and its children, and stop them.",
)
@click.option(
    "--pid",
    type=click.IntRange(min=1),
    metavar="PID",
    help="Take the stacks of this running process and its children.",
)
@click.option(
    "--rerun/--no-rerun",
    default=False,
    help="If COMMAND crashes, run it a second time under the debugger. Default: no.",
)
@click.option(
    "--source/--no-source",
    "with_source",
    default=True,
    help="Include reproducers, and a report's source hunks and IR, which may be private. Default: yes.",
)
@click.option(
    "--shrink-for",
    "shrink_seconds",
    type=click.FloatRange(min=0),
    default=SHRINK_SECONDS,
    metavar="S",
    help=f"Shrink the input of a failing compile for at most S seconds. Default: {SHRINK_SECONDS}.",
)
@click.option("--title", help="The issue's title, in place of the proposed one.")
@click.option("--secret", "secrets", multiple=True, metavar="TEXT", help="Redact this text too. Repeatable.")
@click.option("--redact/--no-redact", default=True, help="Take out secrets, and user and host names.")
def command(**options: Any) -> None:
    """Make a zip for an issue, and the text to paste beside it. Nothing is sent anywhere.

    REPORT is a saved report or its folder. COMMAND is run once, and its output, exit status and stack go in.
    If a compile fails in it, a reduced input that reproduces the failure goes in too.
    """
    learn_configured_secrets()
    attachment = attach(Request(**options), complain)
    click.echo("\n".join(attachment.summary_lines()))
    for warning in attachment.warnings:
        complain(f"warning: {warning}")
