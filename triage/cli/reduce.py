"""The `triage reduce` command."""

from pathlib import Path

import click

from triage.cli import options
from triage.cli.output import Output, finish
from triage.cli.trailing_command import CommandWithTrailingArguments
from triage.jobs.project.secrets import learn_configured_secrets
from triage.jobs.reduce import files
from triage.jobs.reduce.run import reduce_command

folder_option = click.option(
    "-o",
    "--output",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="reduced",
    metavar="DIR",
    help="Where the reduced input, reproduce.sh and the reports go. Default: reduced.",
)


@click.command("reduce", cls=CommandWithTrailingArguments)
@click.option(
    "--timeout", type=options.SECONDS, metavar="S", help="Stop after S seconds, and keep the best result."
)
@options.output_options(folder_option, options.whole_lists_option)
def command(command: list[str], timeout: float | None, output: Output) -> None:
    """Shrink a failing compile to a small input and a script that reproduces it.

    \b
      triage reduce -- hipcc -O3 -c gemm.hip
      triage reduce -- make -j8                 finds the compile that fails
      triage reduce -- python train.py          a Triton kernel

    COMMAND is run once. Ctrl-C keeps the best result so far.
    Exit status: 0 a checked result, 1 a partial one, 2 none.
    """
    assert output.folder
    if not command:
        raise click.UsageError("give a command after --")
    output.check_folder()
    files.check_folder(output.folder)
    learn_configured_secrets()
    finish(reduce_command(command, output.folder, timeout), output)
