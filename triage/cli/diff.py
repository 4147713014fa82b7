"""The `triage diff` command."""

from pathlib import Path

import click

from triage.cli.main import NEVER_FREED
from triage.cli.options import comparison_output_options, diffs_option, selection_options
from triage.cli.output import Output, finish
from triage.compare.selection import Selection
from triage.compare.snapshots import Options
from triage.jobs.diff import diff_sides
from triage.jobs.paths import read_side


@click.command("diff")
@click.argument("old", type=click.Path(path_type=Path, readable=False))
@click.argument("new", type=click.Path(path_type=Path, readable=False))
@comparison_output_options
@diffs_option
@selection_options
def command(old: Path, new: Path, output: Output, diffs: int | None, selection: Selection) -> None:
    """Compare the kernels in two files, folders, archives, wheels or saved builds."""
    output.check_folder(kernels=True)
    options = Options(selection, output.show_all, output.folder, diffs=diffs)
    sides = read_side(old, selection.targets), read_side(new, selection.targets)
    NEVER_FREED.append(sides)
    finish(diff_sides(*sides, options), output)
