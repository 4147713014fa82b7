"""The `triage build` command."""

from pathlib import Path

import click

from triage.cli.main import complain
from triage.cli.options.build import build_options
from triage.jobs.builds.saved import check_replaceable, save_build
from triage.jobs.project.project import BuildOptions
from triage.model.errors import TriageError
from triage.text.counting import count
from triage.writing.record import refusal


@click.command("build")
@click.argument("revision", metavar="REV", default="HEAD")
@click.option(
    "-o",
    "--output",
    "path",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The zip to write.",
)
@click.option("--no-ir", is_flag=True, help="Do not compile each device source again for its LLVM IR.")
@build_options
def command(revision: str, path: Path, no_ir: bool, build_options: BuildOptions) -> None:
    """Save one build as a portable zip. `triage diff` of two gives what `triage compare` would."""
    if path.exists() and not path.is_file():
        raise refusal(path, "it is not a regular file")
    check_replaceable(path)
    snapshot = save_build(revision, path, build_options, with_ir=not no_ir)
    for gap in snapshot.gaps:
        complain(gap.message)
    is_empty = not (snapshot.kernels or snapshot.unread)
    if is_empty or any(gap.hides == "kernels" for gap in snapshot.gaps):
        problem = "has no kernels" if is_empty else "is incomplete"
        raise TriageError(f"the build {problem}; its log is build.log in {path}")
    click.echo(
        f"Saved {count(len(snapshot.kernels), 'kernel')} of {revision} in {click.format_filename(path)}"
    )
