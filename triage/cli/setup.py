"""The `triage setup` command."""

import click

from triage.attach.debugger_init import add_line, init_file, load_line


@click.command("setup")
@click.argument("debugger", type=click.Choice(["gdb", "rocgdb", "lldb"]))
@click.option("--write", is_flag=True, help="Add the line to your init file, unless it is there.")
def command(debugger: str, write: bool) -> None:
    """Print the line that loads the pretty printers in a debugger."""
    debugger = debugger.removeprefix("roc")
    line, path = load_line(debugger), init_file(debugger)
    click.echo(line)
    if not write:
        click.echo(f"Enter that in {debugger}, or run this again with --write to add it to {path}.", err=True)
    elif add_line(path, line):
        click.echo(f"Added to {path}.", err=True)
    else:
        click.echo(f"Already in {path}.", err=True)
