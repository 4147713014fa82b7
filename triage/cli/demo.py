"""The `triage demo` command."""

import shlex
from pathlib import Path

import click

from triage.attach.request import Request as AttachRequest
from triage.cli.output import Output, publish
from triage.compare.snapshots import Options
from triage.jobs.attachment import attach
from triage.jobs.bisect.request import Request
from triage.jobs.bisect.run import bisect
from triage.jobs.compare import compare_revisions
from triage.jobs.demo import BAD, GOOD, SPILL, make_demo
from triage.jobs.project.project import BuildOptions
from triage.jobs.project.sides import SAME_SETTINGS
from triage.jobs.why.run import Request as WhyRequest
from triage.jobs.why.run import why
from triage.model.bisection import Bisection
from triage.model.comparison import Comparison
from triage.model.errors import TriageError
from triage.model.explanation import Explanation


@click.command("demo")
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path | None) -> None:
    """Make a small HIP project with a dozen commits, and follow a spill down to the line that caused it.

    It goes in FOLDER, or in a new temporary folder. No GPU is needed.
    """
    repository = make_demo(folder)
    options, where = BuildOptions(start=repository), ["-C", str(repository)]
    click.echo(f"Made a repository of HIP kernels in {repository}")

    arguments = _echo_command("compare", GOOD, BAD, *where)
    _publish_step(
        arguments,
        repository,
        *compare_revisions((GOOD, BAD), (SAME_SETTINGS, SAME_SETTINGS), options, Options()),
    )

    arguments = _echo_command("bisect", GOOD, BAD, "--when", SPILL, *where)
    bisection, report = bisect(Request(good=GOOD, bad=BAD, when=SPILL, build=options, build_arguments=where))
    _publish_step(arguments, repository, bisection, report)

    output = report / "bug.zip"
    _echo_command("attach", str(report), "-o", str(output))
    for line in attach(AttachRequest(output=output, report=report)).summary_lines():
        click.echo(line)

    assert bisection.comparison and bisection.comparison.old and bisection.culprit
    revisions = bisection.comparison.old.label, bisection.culprit[:12]
    arguments = _echo_command("why", *revisions, *where)
    _publish_step(
        arguments, repository, *why(revisions, (SAME_SETTINGS, SAME_SETTINGS), options, WhyRequest(top=1))
    )


def _echo_command(*arguments: str) -> list[str]:
    """Print the command that the next step of the demo stands for, and return its arguments."""
    click.echo(f"\n$ triage {shlex.join(arguments)}")
    return ["triage", *arguments]


def _publish_step(
    arguments: list[str], repository: Path, document: Comparison | Bisection | Explanation, folder: Path
) -> None:
    document.command, document.output = arguments, str(folder)
    publish(document, Output(folder=folder, project=repository))
    if not document.complete:
        raise TriageError("the demo did not build; `triage doctor` shows what is missing")
