"""The `triage init` command."""

from pathlib import Path

import click

from triage.cli.options.build import directory_option
from triage.jobs.project.config import write_template


@click.command("init")
@directory_option
def command(start: Path) -> None:
    """Write a commented triage.toml in the project's folder."""
    click.echo(f"Wrote {click.format_filename(write_template(start))}")
    if not (start / "CMakeLists.txt").exists():
        click.echo("There is no CMakeLists.txt here, so set `build` in it.")
