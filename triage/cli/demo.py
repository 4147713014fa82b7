"""triage demo"""

import shlex
from pathlib import Path

import click

from triage.cli.output import show
from triage.compare.snapshots import Options
from triage.jobs.compare import compare_revisions
from triage.jobs.demo import BAD, GOOD, make_demo
from triage.jobs.project import BuildOptions
from triage.model.errors import TriageError
from triage.report.save import save


@click.command("demo")
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path | None) -> None:
    """Make a small HIP project with a dozen commits, and compare two of them.

    It goes in FOLDER, or in a new temporary folder. No GPU is needed.
    """
    repository = make_demo(folder)
    arguments = ["triage", "compare", GOOD, BAD, "-C", str(repository)]
    click.echo(f"Made a repository of HIP kernels in {repository}\n\n$ {shlex.join(arguments)}")
    comparison, report = compare_revisions((GOOD, BAD), ({}, {}), BuildOptions(start=repository), Options())
    comparison.command, comparison.output = arguments, str(report)
    save(comparison, report)
    show(comparison, "text")
    if not comparison.complete:
        raise TriageError("the demo did not build; `triage doctor` shows what is missing")
