"""The options of `compare` and `why` that give one side other settings: --old-flags, --new-arch and so on."""

import click

from triage.cli.options.build import environment_option
from triage.cli.options.general import Decorator, as_given, option_group
from triage.jobs.project.sides import SideOptions


def side_options(side: str) -> Decorator:
    """Add the options of the "old" or the "new" side, which the command gets as `old_side` or `new_side`."""
    return option_group(
        f"{side}_side",
        SideOptions,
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
        click.option(f"--{side}-arch", metavar="NAME", help=f"Build the {side} side for this GPU target."),
        environment_option(f"--{side}-env", f"Set a variable for the {side} side only."),
        prefix=f"{side}_",
    )


def side_arguments() -> list[str]:
    """Return these options as the user typed them, for a command that builds the same two sides."""
    return as_given({f"{side}_{field}" for side in ("old", "new") for field in SideOptions.__struct_fields__})
