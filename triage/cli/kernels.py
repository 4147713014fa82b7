"""The `triage kernels` command."""

from pathlib import Path

import click

from triage.cli.main import NEVER_FREED
from triage.cli.options.general import allow_gap_option, output_options, profile_option, selection_options
from triage.cli.options.source import SOURCE_SUFFIXES, CommandWithFlags, arch_option
from triage.cli.output import Output, finish
from triage.compare.inventory import GROUPS, inventory
from triage.compare.selection import Selection
from triage.jobs.paths import read_side
from triage.model.kernel import Snapshot


@click.command("kernels", cls=CommandWithFlags)
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False)
)
@output_options(allow_gap_option)
@selection_options
@arch_option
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
    flags: tuple[str, ...],
    arch: tuple[str, ...],
    output: Output,
    selection: Selection,
    show: str | None,
    totals: tuple[str, ...],
    profile: Path | None,
) -> None:
    """List the kernels in files, folders, archives, wheels or saved builds, with their resources.

    A .hip, .cu or .cpp file is compiled first, by its command in compile_commands.json and with any flags
    that follow `--`: triage kernels gemm.hip --arch gfx942 -- -Iinclude
    """
    times = None
    if profile:
        from triage.profiles.reading import read_profile  # a plain listing does not pay for this import

        times = read_profile(profile)
    if arch and not any(path.name.endswith(SOURCE_SUFFIXES) for path in paths):
        raise click.UsageError("--arch is for compiling a source; choose among built kernels with --target")
    snapshots = [_read(path, flags, arch, selection) for path in paths]
    NEVER_FREED.append(snapshots)
    finish(inventory(snapshots, selection, show, totals, times), output)


def _read(path: Path, flags: tuple[str, ...], arch: tuple[str, ...], selection: Selection) -> Snapshot:
    snapshot = read_side(path, selection.targets)
    # A C++ file can also be a list of Composable Kernel's instances, which is read as it is.
    if snapshot.kernels or not path.name.endswith(SOURCE_SUFFIXES) or not path.is_file():
        return snapshot
    from triage.jobs.sources import read_source  # it loads the driver, which a plain listing never needs

    return read_source(path, flags, arch)
