"""The `triage cache` command."""

import click

from triage.jobs.cache import clear_cache, describe_cache


@click.command("cache")
@click.argument("action", type=click.Choice(["show", "clear"]), default="show")
def command(action: str) -> None:
    """Show or clear the cache of compiles, reports and interrupted searches.

    TRIAGE_CACHE names its folder, and TRIAGE_CACHE_SIZE its cap (default: 20G).
    Clearing removes only what triage wrote, and spares what a running triage is using.
    """
    if action == "clear":
        clear_cache()
    for name, value in describe_cache():
        click.echo(f"{name:9}{click.format_filename(value)}")
