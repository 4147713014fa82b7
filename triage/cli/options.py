"""Options that several commands share."""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def regex(value: str) -> str:
    try:
        re.compile(value)
    except re.error as error:
        raise click.BadParameter(f"{value!r} is no regular expression: {error}") from error
    return value


def count(value: str) -> int:
    if value != "all" and not value.isdecimal():
        raise click.BadParameter(f"{value!r} is neither a number nor 'all'")
    return sys.maxsize if value == "all" else int(value)


format_option = click.option(
    "--format",
    "format",
    type=click.Choice(["text", "json", "markdown", "html", "sarif"]),
    default="text",
    help="What goes to standard output.",
)
output_option = click.option(
    "-o",
    "--output",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Also save report.json, the rendered reports, and any kernels' code and diffs.",
)
all_option = click.option(
    "--all", "list_unchanged", is_flag=True, help="List unchanged kernels too, and cut no list short."
)
diffs_option = click.option(
    "--diffs",
    type=count,
    metavar="N|all",
    help="How many kernels get a diff, worst first. Default: all, or the worst 20 of a very large change.",
)
kernel_option = click.option("--kernel", type=regex, help="Keep only kernels whose name or symbol matches.")
target_option = click.option(
    "--target", "targets", multiple=True, metavar="NAME", help="Keep only this target. Repeatable."
)
fail_on_option = click.option(
    "--fail-on",
    multiple=True,
    type=click.Choice(["change", "regression", "finding", "never"]),
    help="What makes the exit status 1. Repeatable. Default: any change or new finding.",
)
allow_gap_option = click.option(
    "--allow-gap",
    "allow_gaps",
    multiple=True,
    type=regex,
    help="Show the gaps that match, but do not fail on them. Repeatable.",
)


def selection_options(command: Command) -> Command:
    """Adds `kernel` and `targets`."""
    return kernel_option(target_option(command))


def comparison_options(command: Command) -> Command:
    """Adds `format`, `folder`, `list_unchanged`, `diffs`, `kernel`, `targets`, `fail_on` and `allow_gaps`."""
    command = selection_options(fail_on_option(allow_gap_option(command)))
    return format_option(output_option(all_option(diffs_option(command))))
