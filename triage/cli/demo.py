"""triage demo"""

import shlex
from pathlib import Path

import click

from triage.attach.request import Request as AttachRequest
from triage.cli.output import show
from triage.compare.snapshots import Options
from triage.jobs.attachment import attach
from triage.jobs.bisect.request import Request
from triage.jobs.bisect.run import bisect
from triage.jobs.compare import compare_revisions
from triage.jobs.demo import BAD, GOOD, SPILL, make_demo
from triage.jobs.project.project import BuildOptions
from triage.model.bisection import Bisection
from triage.model.comparison import Comparison
from triage.model.errors import TriageError
from triage.redaction.documents import redacted
from triage.redaction.process import redactor
from triage.report.save import save


@click.command("demo")
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path | None) -> None:
    """Make a small HIP project with a dozen commits, compare two, and bisect the spill that this shows.

    It goes in FOLDER, or in a new temporary folder. No GPU is needed.
    """
    repository = make_demo(folder)
    options, where = BuildOptions(start=repository), ["-C", str(repository)]
    click.echo(f"Made a repository of HIP kernels in {repository}")

    arguments = _announced("compare", GOOD, BAD, *where)
    _report(arguments, *compare_revisions((GOOD, BAD), ({}, {}), options, Options()))

    arguments = _announced("bisect", GOOD, BAD, "--when", SPILL, *where)
    bisection, report = bisect(Request(good=GOOD, bad=BAD, when=SPILL, build=options, build_arguments=where))
    _report(arguments, bisection, report)

    output = report / "bug.zip"
    _announced("attach", str(report), "-o", str(output))
    for line in attach(AttachRequest(output=output, report=report)).account():
        click.echo(line)
    click.echo(f"\nOpen this in a browser: {report / 'report.html'}")


def _announced(*arguments: str) -> list[str]:
    click.echo(f"\n$ triage {shlex.join(arguments)}")
    return ["triage", *arguments]


def _report(arguments: list[str], document: Comparison | Bisection, folder: Path) -> None:
    document.command, document.output = arguments, str(folder)
    document = redacted(redactor(), document)
    save(document, folder)
    show(document, "text")
    if not document.complete:
        raise TriageError("the demo did not build; `triage doctor` shows what is missing")
