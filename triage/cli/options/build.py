"""The options of every command that builds."""

from pathlib import Path

import click

from triage.cli.options.general import SECONDS, Decorator, as_given, option_group
from triage.jobs.project.project import BuildOptions


def assignments(
    context: click.Context, parameter: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    """Parse the NAME=VALUE arguments of a repeatable option."""
    for value in values:
        if "=" not in value or value.startswith("="):
            raise click.BadParameter(f"{value!r} is not of the form NAME=VALUE")
    return dict(value.split("=", 1) for value in values)


def environment_option(flag: str, help: str) -> Decorator:
    """Return a repeatable option that sets environment variables."""
    return click.option(flag, multiple=True, metavar="K=V", callback=assignments, help=f"{help} Repeatable.")


directory_option = click.option(
    "-C",
    "start",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=Path(),
    metavar="DIR",
    help="The project, if it is not in the current folder.",
)

build_options = option_group(
    "build_options",
    BuildOptions,
    directory_option,
    click.option("--arch", multiple=True, metavar="NAME", help="Build for this GPU target. Repeatable."),
    click.option(
        "--cmake-arg", "cmake_args", multiple=True, metavar="ARG", help="Pass this to CMake. Repeatable."
    ),
    click.option(
        "--cmake-target", "cmake_targets", multiple=True, metavar="NAME", help="Build only this. Repeatable."
    ),
    click.option(
        "--build",
        metavar="CMD",
        help="Run this in a private checkout, in place of CMake. $TRIAGE_OUT is an empty folder for dumps.",
    ),
    click.option("--run", metavar="CMD", help="Run this after the build, and read its output for findings."),
    click.option(
        "--recipe",
        "recipes",
        multiple=True,
        metavar="NAME",
        help="Turn on a compiler's dumps: triton, iree, xla, inductor, cuda, rocke or your own. Repeatable.",
    ),
    click.option(
        "--hook",
        "hooks",
        multiple=True,
        metavar="MODULE:FUNCTION",
        help="Keep the IR text that this Python function returns during the build. Repeatable.",
    ),
    click.option(
        "--artifacts",
        multiple=True,
        metavar="GLOB",
        help="Read only these files. Repeatable. Default: $TRIAGE_OUT and the GPU code that the build made.",
    ),
    environment_option("--env", "Set a variable for the build."),
    click.option("--timeout", type=SECONDS, metavar="S", help="End a build or run after this many seconds."),
    click.option(
        "--audit-nodiscard/--no-audit-nodiscard",
        default=None,
        help="Check every source for dropped results, or none. Default: edited ones whose flags hide them.",
    ),
    click.option(
        "--skip-submodule",
        "skip_submodules",
        multiple=True,
        metavar="PATH",
        help="Leave this submodule empty. Repeatable.",
    ),
    click.option(
        "--ccache/--no-ccache", default=None, help="Compile through a private ccache. Default: if installed."
    ),
    click.option(
        "--rebuild", is_flag=True, help="Take nothing from the compile cache or an interrupted search."
    ),
    click.option("-v", "--verbose", is_flag=True, help="Say why each build was or was not reused."),
)


def build_arguments() -> list[str]:
    """Return these options as the user typed them, for a command that builds in the same way."""
    return as_given(set(BuildOptions.__struct_fields__) - {"rebuild"})
