"""The `triage why` command."""

import click
from msgspec import structs

from triage.cli.options import general
from triage.cli.options.build import build_options
from triage.cli.options.side import side_options
from triage.cli.output import Output, finish
from triage.compare.condition import Condition
from triage.compare.selection import Selection
from triage.jobs.project.project import WORKTREE, BuildOptions
from triage.jobs.project.sides import SideOptions
from triage.jobs.why.run import KERNELS_EXPLAINED, Request, why


@click.command("why")
@click.argument("old", required=False)
@click.argument("new", required=False)
@click.option(
    "--when", metavar="EXPR", help="Explain why this holds: 'vgpr > old'. Default: the worst signal."
)
@click.option("--test", metavar="CMD", help="Explain why this fails in the built checkout. 125 means skip.")
@click.option(
    "--test-timeout", type=general.SECONDS, metavar="S", help="A test that takes longer has failed."
)
@click.option(
    "--top",
    type=click.IntRange(min=1),
    default=KERNELS_EXPLAINED,
    metavar="N",
    help="Explain the worst N kernels.",
    show_default=True,
)
@general.selection_options
@general.output_options(
    general.output_option, general.whole_lists_option, general.show_diff_option, general.allow_gap_option
)
@side_options("old")
@side_options("new")
@build_options
def command(
    old: str | None,
    new: str | None,
    when: str | None,
    test: str | None,
    test_timeout: float | None,
    top: int,
    selection: Selection,
    output: Output,
    old_side: SideOptions,
    new_side: SideOptions,
    build_options: BuildOptions,
) -> None:
    """Find the hunk, the flag, the source line and the compiler pass behind a change in a kernel.

    \b
      triage why HEAD~1 HEAD
      triage why HEAD --new-flags=-ffast-math --kernel gemm
      triage why HEAD --new-compiler /opt/rocm-7.2 --when 'vgpr_spills > 0'
      triage why HEAD --test 'ctest --test-dir $TRIAGE_BUILD'    the pass that miscompiles

    --timeout is for the whole answer. Exit status: 0 a checked answer, 1 a partial one, 2 none.
    """
    if test is not None and (when is not None or selection):
        raise click.UsageError(
            "--test is a question by itself, and cannot go with --when, --kernel or --target"
        )
    output.check_folder()
    request = Request(
        selection=selection,
        when=None if when is None else Condition(when),
        test=test,
        test_timeout=test_timeout,
        top=top,
        timeout=build_options.timeout,
    )
    building = structs.replace(build_options, timeout=None)
    revisions = ("HEAD", WORKTREE) if old is None else (old, new)
    explanation, folder = why(revisions, (old_side, new_side), building, request, output.folder)
    finish(explanation, output, folder=folder, project=build_options.start)
