"""The `triage` command. A command's module is imported only when it runs, so that start-up stays quick."""

import gc
import importlib
import io
import os
import sys

import click

from triage.text.escapes import blank_controls

COMMANDS = {
    "compare": "Build two revisions and compare their kernels and warnings.",
    "bisect": "Find the commit that changed a kernel or broke a test.",
    "build": "Save one build as a portable zip.",
    "diff": "Compare two files, folders, archives, wheels or builds.",
    "kernels": "List kernels and their resources.",
    "log": "List the warnings, errors and crashes in logs.",
    "report": "Render a saved report in another format.",
    "attach": "Make the attachment and text for an issue.",
    "demo": "Try it all on a small HIP project.",
    "init": "Write a commented triage.toml.",
    "doctor": "Show which tools were found, and what the rest would add.",
    "cache": "Show or clear the build cache.",
    "setup": "Load the pretty printers in gdb or lldb.",
}

# Freeing a library's kernels one by one takes a twentieth of the run. This cycle outlives `gc.freeze`.
NEVER_FREED: list[object] = []
NEVER_FREED.append(NEVER_FREED)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"triage.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gpu-triage")
def triage() -> None:
    """Find out what a change did to your GPU kernels, and which commit did it.

    Exit status: 0 nothing flagged, 1 something flagged, 2 could not tell.
    """


def explain(error: Exception) -> str:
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
    return f"internal error ({type(error).__name__}: {error}); TRIAGE_DEBUG=1 shows where"


def _redacted(message: str) -> str:
    from triage.redaction.process import redactor  # `--help` does without it

    return redactor().text(message)


def complain(message: str) -> None:
    """Prints a message on standard error. It can quote a log, so secrets and control characters go."""
    message = _redacted(message)
    click.echo("triage: " + blank_controls(message), err=True)


def main() -> None:
    # Snapshots are millions of small objects with no cycles; the usual threshold doubles the run time.
    gc.set_threshold(100_000, 50, 1000)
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
        complain(explain(error))
        status = 2
    gc.freeze()  # spares the collection at exit
    sys.exit(status)
