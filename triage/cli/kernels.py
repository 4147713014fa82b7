"""The `triage kernels` command."""

from pathlib import Path

import click

from triage.cli.main import NEVER_FREED
from triage.cli.options import allow_gap_option, output_options, profile_option, selection_options
from triage.cli.output import Output, finish
from triage.compare.inventory import GROUPS, inventory
from triage.compare.selection import Selection
from triage.jobs.paths import read_side


@click.command("kernels")
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False)
)
@output_options(allow_gap_option)
@selection_options
@click.option(
    "--show",
    metavar="STAGE",
    help="Print each kernel's code at a stage: isa, llvm..., or structure for loops and live VGPRs.",
)
@click.option(
    "--total", "totals", multiple=True, type=click.Choice(list(GROUPS)), help="Total the code size by this."
)
@profile_option("--profile", "Rank kernels by the times in this file of rocprofv3, rocprof, PyTorch or nsys.")
def command(
    paths: tuple[Path, ...],
    output: Output,
    selection: Selection,
    show: str | None,
    totals: tuple[str, ...],
    profile: Path | None,
) -> None:
    """List the kernels in files, folders, archives, wheels or saved builds, with their resources."""
    times = None
    if profile:
        from triage.profiles.reading import read_profile  # a plain listing does not pay for this import

        times = read_profile(profile)
    snapshots = [read_side(path, selection.targets) for path in paths]
    NEVER_FREED.append(snapshots)
    finish(inventory(snapshots, selection, show, totals, times), output)
