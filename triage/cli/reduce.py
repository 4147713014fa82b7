"""The `triage reduce` command."""

from pathlib import Path

import click

from triage.cli.options import general
from triage.cli.options.trailing_command import CommandWithTrailingArguments
from triage.cli.output import Output, finish
from triage.compare.condition import Condition
from triage.compare.selection import Selection
from triage.jobs.project.secrets import learn_configured_secrets
from triage.jobs.reduce import files
from triage.jobs.reduce.run import reduce_command, reduce_report

folder_option = general.folder_option(
    help="Where the reduced input, reproduce.sh and the reports go. Default: a new folder, reduced.",
)


@click.command("reduce", cls=CommandWithTrailingArguments)
@click.argument("report", required=False, type=general.ANY_PATH)
@general.selection_options
@click.option("--when", metavar="EXPR", help="What must stay true: 'vgpr > old'. Default: the worst signal.")
@click.option(
    "--timeout", type=general.SECONDS, metavar="S", help="Stop after S seconds, and keep the best result."
)
@general.output_options(folder_option, general.whole_lists_option)
def command(
    report: Path | None,
    command: list[str],
    selection: Selection,
    when: str | None,
    timeout: float | None,
    output: Output,
) -> None:
    """Shrink a failing compile or a regression to a small input and a script that reproduces it.

    \b
      triage reduce -- hipcc -O3 -c gemm.hip
      triage reduce -- make -j8                 finds the compile that fails
      triage reduce -- python train.py          a Triton kernel
      triage reduce out --kernel gemm --when 'vgpr_spills > 0'

    COMMAND is run once. REPORT is a saved comparison or bisection. Ctrl-C keeps the best result so far.
    Exit status: 0 a checked result, 1 a partial one, 2 none.
    """
    if bool(report) == bool(command):
        raise click.UsageError("give a report or a command after --" + ", not both" * bool(report))
    if command and (selection or when is not None):
        raise click.UsageError("--kernel, --target and --when are for a report, and not for a command")
    condition = None if when is None else Condition(when)
    folder = output.folder or files.unused_folder()
    output.check_folder()
    files.check_folder(folder)
    learn_configured_secrets()
    if report:
        reduction = reduce_report(report, selection, condition, folder, timeout)
    else:
        reduction = reduce_command(command, folder, timeout)
    is_saved = reduction.file or (output.folder and not files.holds_reduction(folder))
    finish(reduction, output, folder=folder if is_saved else None)
