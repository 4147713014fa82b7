"""The `triage` command. A command's module is imported only when it runs, so that start-up stays quick."""

import gc
import importlib
import io
import os
import sys

import click

from triage.cli.show_diff import with_stage_marked
from triage.text.escapes import blank_controls

COMMANDS = {
    "compare": "Build two revisions and compare their kernels and warnings.",
    "bisect": "Find the commit that changed a kernel or broke a test.",
    "why": "Find the hunk, the flag, the line and the pass behind a change.",
    "reduce": "Shrink a failing compile or a regression to a small reproducer.",
    "build": "Save one build as a portable zip.",
    "diff": "Compare two files, folders, archives, wheels or builds.",
    "kernels": "List the kernels of a library, a dump or a source.",
    "watch": "Compile a source on each save, and show what changed.",
    "where": "Show the kernel and source line at an offset of GPU code.",
    "log": "List the warnings, errors and crashes in logs.",
    "report": "Render a saved report in another format.",
    "attach": "Make the attachment and text for an issue.",
    "demo": "Try it all on a small HIP project.",
    "init": "Write a commented triage.toml.",
    "doctor": "Show which tools were found, and what the rest would add.",
    "cache": "Show or clear the cache of compiles and reports.",
    "setup": "Load the pretty printers in gdb or lldb.",
}

# Freeing a library's kernels one by one takes a twentieth of the run. What is put in this list is never
# freed, because the list refers to itself and `gc.freeze` keeps the collector away from it at exit.
NEVER_FREED: list[object] = []
NEVER_FREED.append(NEVER_FREED)


class LazyCommands(click.Group):
    """The group of all commands, which imports only the one that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the commands' names, in the order of the help text."""
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Import and return a command, or return None if there is none by that name."""
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"triage.cli.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Return the command to run, with its name and its arguments."""
        name, command, arguments = super().resolve_command(ctx, args)
        if command and any(option.name == "show_diff" for option in command.params):
            arguments = with_stage_marked(arguments)
        return name, command, arguments

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands in the help text without importing them."""
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=LazyCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gpu-triage")
def triage() -> None:
    """Find out what a change did to your GPU kernels, and which commit did it.

    Exit status: 0 nothing flagged, 1 something flagged, 2 could not tell.
    """


def error_message(error: Exception) -> str:
    """Return what to tell the user about an error. With TRIAGE_DEBUG, exit with a bug's traceback instead."""
    from triage.model.errors import TriageError

    if isinstance(error, TriageError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "out of memory"
    if os.environ.get("TRIAGE_DEBUG"):
        import traceback

        sys.exit(_redacted("".join(traceback.format_exception(error)).rstrip()))
    return f"internal error ({type(error).__name__}: {error}); set TRIAGE_DEBUG=1 to see the traceback"


def _redacted(message: str) -> str:
    from triage.redaction.process import redactor  # `--help` does without it

    return redactor().text(message)


def complain(message: str) -> None:
    """Print a message on standard error, without the secrets and control codes that a quoted log may hold."""
    message = _redacted(message)
    click.echo("triage: " + blank_controls(message), err=True)


def main() -> None:
    """Run the command line. Exit with 0, 1 (something was flagged), 2 (any error) or 130 (interrupted)."""
    # Snapshots are millions of small objects with no cycles; the usual threshold doubles the run time.
    gc.set_threshold(500_000, 50, 1000)
    # Python's and click's own status for a failure is 1, which here means "changes found".
    try:
        status = triage.main(prog_name="triage", standalone_mode=False)
    except click.ClickException as error:
        shown = io.StringIO()
        error.show(shown)
        click.echo(_redacted(shown.getvalue()), err=True, nl=False)
        status = 2
    except click.Abort:
        click.echo("triage: interrupted", err=True)
        status = 130
    except Exception as error:
        complain(error_message(error))
        status = 2
    gc.freeze()  # spares the collection at exit
    sys.exit(status)
