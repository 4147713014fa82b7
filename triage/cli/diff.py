"""triage diff"""

from pathlib import Path

import click

from triage.cli.main import NEVER_FREED
from triage.cli.options import comparison_options
from triage.cli.output import check_output, finish
from triage.compare.selection import Selection
from triage.compare.snapshots import Options
from triage.jobs.diff import diff_sides
from triage.jobs.paths import read_side


@click.command("diff")
@click.argument("old", type=click.Path(path_type=Path, readable=False))
@click.argument("new", type=click.Path(path_type=Path, readable=False))
@comparison_options
def command(
    old: Path,
    new: Path,
    format: str,
    folder: Path | None,
    list_unchanged: bool,
    diffs: int | None,
    kernel: str | None,
    targets: tuple[str, ...],
    fail_on: tuple[str, ...],
    allow_gaps: tuple[str, ...],
) -> None:
    """Compare the kernels in two files, folders, archives, wheels or saved builds."""
    check_output(folder, kernels=True)
    options = Options(Selection(kernel, targets), list_unchanged, folder, diffs=diffs)
    sides = read_side(old, targets), read_side(new, targets)
    NEVER_FREED.append(sides)
    finish(diff_sides(*sides, options), format, folder, fail_on, allow_gaps)
