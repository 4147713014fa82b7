"""The options that choose kernels and shape the output, and the means to pass options on as a group."""

import functools
import re
import sys
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource
from msgspec import Struct

from triage.cli.output import Output
from triage.compare.selection import Selection
from triage.report.formats import FORMATS
from triage.text.decoding import printable

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

# The job that reads such a path says what is wrong with it, which is more exact than click's check.
ANY_PATH = click.Path(path_type=Path, readable=False, allow_dash=True)
SECONDS = click.FloatRange(min=0, min_open=True)


def regex(value: str) -> str:
    """Return an option's value if it is a valid regular expression."""
    try:
        re.compile(value)
    except re.error as error:
        raise click.BadParameter(f"{value!r} is no regular expression: {error}") from error
    return value


def number_or_all(value: str) -> int:
    """Parse an option's value that is a number or "all"."""
    if value != "all" and not value.isdecimal():
        raise click.BadParameter(f"{value!r} is neither a number nor 'all'")
    return sys.maxsize if value == "all" else int(value)


format_option = click.option(
    "--format", type=click.Choice(list(FORMATS)), default="text", help="What goes to standard output."
)
folder_option = partial(
    click.option, "-o", "--output", "folder", type=click.Path(file_okay=False, path_type=Path), metavar="DIR"
)
output_option = folder_option(
    help="Also save report.json, the rendered reports, and any kernels' code and diffs."
)
all_option = click.option(
    "--all", "show_all", is_flag=True, help="List unchanged kernels too, and cut no list short."
)
whole_lists_option = click.option(
    "--all", "show_all", is_flag=True, help="In the text format, cut no list short."
)
diffs_option = click.option(
    "--diffs",
    type=number_or_all,
    metavar="N|all",
    help="How many kernels get a diff, worst first. Default: all, or the worst 20 of a very large change.",
)
kernel_option = click.option(
    "--kernel", metavar="NAME", help="Keep only these kernels: a name as printed, or a regular expression."
)
show_diff_option = click.option(
    "--show-diff",
    is_flag=False,
    flag_value="",
    metavar="[STAGE]",
    help="Print the diffs of a stage, such as isa or llvm. Default: the highest that differs.",
)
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


def as_given(names: Collection[str]) -> list[str]:
    """Return the arguments that the user typed for these options, for a command that a report suggests."""
    context, arguments = click.get_current_context(), []
    for option in context.command.params:
        name = option.name or ""
        if name not in names or context.get_parameter_source(name) != ParameterSource.COMMANDLINE:
            continue
        value = context.params[name]
        if isinstance(value, bool):
            arguments.append(option.opts[0] if value else option.secondary_opts[0])
            continue
        values = tuple(map("=".join, value.items())) if isinstance(value, dict) else value
        for each in values if isinstance(values, tuple) else (values,):
            arguments += [option.opts[0], printable(str(each))]
    return arguments


def profile_option(name: str, help: str) -> Decorator:
    """Return an option that names a profiler's output."""
    return click.option(name, type=click.Path(path_type=Path, readable=False), metavar="FILE", help=help)


def option_group(name: str, kind: type[Struct], *options: Decorator, prefix: str = "") -> Decorator:
    """Return a decorator that adds the options to a command, and passes them to it as one argument.

    The argument is called `name`. It is an instance of `kind`, which has a field named after each option,
    without the `prefix` that all their names have.
    """

    def add_options(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def grouped(**arguments: Any) -> Any:
            fields = [field for field in kind.__struct_fields__ if prefix + field in arguments]
            group = kind(**{field: arguments.pop(prefix + field) for field in fields})
            return command(**arguments, **{name: group})

        decorated: Callable[..., Any] = grouped
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return add_options


def output_options(*options: Decorator) -> Decorator:
    """Add --format and these other options of `Output`, which the command gets as `output`."""
    return option_group("output", Output, format_option, *options)


selection_options = option_group("selection", Selection, kernel_option, target_option)
comparison_output_options = output_options(
    output_option, all_option, show_diff_option, fail_on_option, allow_gap_option
)
