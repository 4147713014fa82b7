"""The `triage diff` command."""

from pathlib import Path

import click

from triage.cli.main import NEVER_FREED
from triage.cli.options.general import as_given, comparison_output_options, selection_options
from triage.cli.options.judging import Judging, judging_options
from triage.cli.output import Output, finish
from triage.compare.selection import Selection
from triage.jobs.diff import diff_sides
from triage.jobs.next_command import after_diff
from triage.jobs.paths import read_side
from triage.text.decoding import printable


@click.command("diff")
@click.argument("old", type=click.Path(path_type=Path, readable=False))
@click.argument("new", type=click.Path(path_type=Path, readable=False))
@comparison_output_options
@judging_options
@selection_options
def command(old: Path, new: Path, output: Output, judging: Judging, selection: Selection) -> None:
    """Compare the kernels in two files, folders, archives, wheels or saved builds."""
    output.check_folder(kernels=True)
    options = judging.options(selection, output)
    sides = read_side(old, selection.targets), read_side(new, selection.targets)
    NEVER_FREED.append(sides)
    comparison = diff_sides(*sides, options, output.folder)
    comparison.output = printable(str(output.folder)) if output.folder else None
    if output.show_diff is None:
        arguments = ["triage", "diff", str(old), str(new), *as_given(["targets"])]
        comparison.next_command = after_diff(comparison, list(map(printable, arguments)))
    finish(comparison, output)
