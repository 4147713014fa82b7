"""The `triage log` command."""

from pathlib import Path

import click

from triage.cli.options.general import (
    allow_gap_option,
    fail_on_option,
    output_option,
    output_options,
    whole_lists_option,
)
from triage.cli.output import Output, finish
from triage.jobs.logs import triage_logs
from triage.jobs.project.config import load_ignores, repository_root
from triage.jobs.project.secrets import learn_configured_secrets


@click.command("log")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--baseline", metavar="FILE", help="An earlier log or saved report; tells new from existing.")
@click.option(
    "--root",
    "roots",
    multiple=True,
    metavar="DIR",
    help="Make paths under this folder relative. Repeatable. Default: the current repository.",
)
@output_options(output_option, whole_lists_option, fail_on_option, allow_gap_option)
def command(files: tuple[str, ...], baseline: str | None, roots: tuple[str, ...], output: Output) -> None:
    """List the warnings, errors, crashes and library calls in logs.

    A FILE may be compressed, an archive or a folder of logs, or "-" for standard input.
    """
    output.check_folder()
    learn_configured_secrets()
    roots = roots or (str(repository_root(Path()) or ""),)
    document = triage_logs(files, baseline, roots, load_ignores())
    # Findings are the whole answer here, so a log that was not read counts as if they were asked for.
    finish(document, output, fail_on=output.fail_on or ("change", "finding"))
