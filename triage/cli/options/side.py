"""The options of `compare` and `why` that give one side other settings: --old-flags, --new-arch and so on."""

import functools
from collections.abc import Callable
from typing import Any

import click

from triage.cli.options.build import environment_option
from triage.cli.options.general import as_given
from triage.jobs.project.sides import SideOptions
from triage.text.decoding import printable

SIDES = ("old", "new")


def side_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options to a command, which gets them as `old_side` and `new_side`."""

    @functools.wraps(command)
    def grouped(**arguments: Any) -> Any:
        for side in SIDES:
            fields = {field: arguments.pop(f"{side}_{field}") for field in SideOptions.__struct_fields__}
            arguments[f"{side}_side"] = SideOptions(**fields)
        return command(**arguments)

    decorated: Callable[..., Any] = grouped
    for side in reversed(SIDES):
        options = (
            click.option(
                f"--{side}-flags",
                multiple=True,
                metavar="TEXT",
                help=f"Append these to the {side} side's device compiles.",
            ),
            click.option(
                f"--{side}-compiler",
                metavar="PATH",
                help=f"Compile the {side} side with this hipcc, clang or ROCm.",
            ),
            click.option(
                f"--{side}-arch", metavar="NAME", help=f"Build the {side} side for this GPU target."
            ),
            environment_option(f"--{side}-env", f"Set a variable for the {side} side only."),
        )
        for option in reversed(options):
            decorated = option(decorated)
    return decorated


def side_arguments() -> list[str]:
    """Return these options as the user typed them, for a command that builds the same two sides."""
    names = {f"{side}_{field}" for side in SIDES for field in SideOptions.__struct_fields__}
    return list(map(printable, as_given(names)))
