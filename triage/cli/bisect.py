"""The `triage bisect` command."""

from pathlib import Path
from typing import Any

import click

from triage.cli.options import general
from triage.cli.options.build import build_arguments, build_options
from triage.cli.options.measure import measure_options
from triage.cli.output import Output, finish
from triage.compare.selection import Selection
from triage.compare.snapshots import Options
from triage.jobs.benchmark import MeasureOptions
from triage.jobs.bisect.request import Request
from triage.jobs.bisect.run import bisect
from triage.jobs.project.project import BuildOptions

MOST_JOBS = 256
QUESTION_OPTIONS = (
    *("when", "finding", "test", "build_failure", "expect"),
    *("repeat", "test_timeout", "fix", "patches", "allow_gaps"),
)


@click.command("bisect")
@click.argument("good")
@click.argument("bad")
@click.option("--when", metavar="EXPR", help="Find where this first holds for a kernel: 'occupancy < old'.")
@click.option("--finding", type=general.regex, help="Find the first commit with such a warning or error.")
@click.option("--test", metavar="CMD", help="Run this in each built checkout: 0 good, 125 skip, else bad.")
@measure_options
@click.option("--build-failure", is_flag=True, help="Find the commit that broke the build.")
@click.option("--each", is_flag=True, help="Attribute every changed kernel to the commits that changed it.")
@click.option("--expect", type=general.regex, help="Only a failure whose output matches is bad; skip others.")
@click.option(
    "--repeat",
    type=click.IntRange(min=1),
    default=1,
    metavar="N",
    help="Test N times, to catch a flaky failure.",
)
@click.option(
    "--test-timeout",
    type=general.SECONDS,
    metavar="S",
    help="A test that takes longer is bad, and such a benchmark is skipped. Default: --timeout.",
)
@click.option("--fix", is_flag=True, help="Find the commit that made it go away.")
@click.option("--first-parent", is_flag=True, help="Stop at a merge, and do not search its branch.")
@click.option(
    "--patch",
    "patches",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Apply this to every commit that it fits. Repeatable.",
)
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1, MOST_JOBS),
    metavar="N",
    help="Test N commits a round. Default: 1, or one for each worker.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Build and test on the workers of this Dask scheduler.")
@click.option("--why", is_flag=True, help="Go on from the culprit to its hunk, line and compiler pass.")
@click.option("--whole-builds", is_flag=True, help="With --kernel, build more than the sources that hold it.")
@click.option("--no-ir", is_flag=True, help="Do not show the LLVM IR of what the culprit changed.")
@general.selection_options
@general.output_options(general.output_option, general.show_diff_option, general.allow_gap_option)
@general.diffs_option
@build_options
def command(
    output: Output, selection: Selection, diffs: int | None, build_options: BuildOptions, **asked: Any
) -> None:
    """Find the commit between GOOD and BAD that changed a kernel, a warning, a test or a timing.

    \b
      triage bisect v1.0 main --kernel gemm
      triage bisect v1.0 main --when 'scratch > 0 or vgpr_spills > 0'
      triage bisect v1.0 main --finding 'unused variable'
      triage bisect v1.0 main --test 'ctest --test-dir $TRIAGE_BUILD'
      triage bisect v1.0 main --measure '$TRIAGE_BUILD/bench'
      triage bisect v1.0 main --each

    Run the same command again to resume. Exit status: 0 a culprit, 1 only candidates, 2 could not search.
    """
    output.check_folder(kernels=True, logs=True, search=True)
    request = Request(
        build=build_options,
        report=Options(selection, diffs=diffs),
        folder=output.folder,
        allow_gaps=output.allow_gaps,
        build_arguments=build_arguments(),
        measure_arguments=general.as_given(MeasureOptions.__struct_fields__),
        question_arguments=general.as_given(QUESTION_OPTIONS),
        **asked,
    )
    bisection, folder = bisect(request)
    finish(bisection, output, folder=folder, project=build_options.start)
