"""The `triage compare` command."""

import click

from triage.cli.options.build import build_arguments, build_options
from triage.cli.options.general import as_given, comparison_output_options, selection_options
from triage.cli.options.judging import Judging, judging_options
from triage.cli.options.measure import measure_options
from triage.cli.options.side import side_arguments, side_options
from triage.cli.output import Output, finish
from triage.compare.selection import Selection
from triage.jobs.benchmark import MeasureOptions
from triage.jobs.compare import compare_revisions
from triage.jobs.next_command import after_compare
from triage.jobs.project.project import WORKTREE, BuildOptions
from triage.jobs.project.sides import SideOptions
from triage.jobs.reproduction import with_commit_hashes


@click.command("compare")
@click.argument("old", required=False)
@click.argument("new", required=False)
@comparison_output_options
@judging_options
@selection_options
@side_options("old")
@side_options("new")
@measure_options
@click.option("--changed-only", is_flag=True, help="Compile only the sources whose inputs or flags differ.")
@click.option("--no-ir", is_flag=True, help="Do not compile changed sources again for their LLVM IR.")
@build_options
def command(
    old: str | None,
    new: str | None,
    output: Output,
    judging: Judging,
    selection: Selection,
    old_side: SideOptions,
    new_side: SideOptions,
    measuring: MeasureOptions,
    changed_only: bool,
    no_ir: bool,
    build_options: BuildOptions,
) -> None:
    """Build two revisions and compare their kernels and warnings.

    \b
      triage compare HEAD~1 HEAD
      triage compare                  your uncommitted edits: HEAD WORKTREE
      triage compare main...topic     a pull request against its merge base
      triage compare HEAD --new-flags=-ffast-math
      triage compare HEAD --new-compiler /opt/rocm-7.2

    Without -o, the reports and diffs are saved in the cache.
    """
    if changed_only and measuring != MeasureOptions():
        raise click.UsageError("--changed-only builds no program, so it cannot go with --measure")
    output.check_folder(kernels=True, logs=True)
    options = judging.options(selection, output)
    revisions = ("HEAD", WORKTREE) if old is None else (old, new)
    comparison, folder = compare_revisions(
        revisions,
        (old_side, new_side),
        build_options,
        options,
        not no_ir,
        output.folder,
        measuring,
        changed_only,
    )
    selected = as_given([*Selection.__struct_fields__, *MeasureOptions.__struct_fields__])
    comparison.next_command = after_compare(comparison, build_arguments(), side_arguments(), selected)
    comparison.reproduce = with_commit_hashes(comparison, [*selected, *side_arguments(), *build_arguments()])
    finish(comparison, output, folder=folder, project=build_options.start)
