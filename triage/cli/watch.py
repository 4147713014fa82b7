"""The `triage watch` command."""

import sys
from pathlib import Path

import click

from triage.cli.options.general import selection_options
from triage.cli.options.source import CommandWithFlags, arch_option
from triage.compare.selection import Selection
from triage.jobs.watch import watch
from triage.redaction import commands
from triage.redaction.documents import redacted
from triage.redaction.process import redactor
from triage.report.terminal.screen import Screen
from triage.report.terminal.watch import show_round


@click.command("watch", cls=CommandWithFlags)
@click.argument("source", metavar="SOURCE [-- FLAGS]", type=click.Path(path_type=Path, readable=False))
@arch_option
@selection_options
def command(source: Path, flags: tuple[str, ...], arch: tuple[str, ...], selection: Selection) -> None:
    """Compile a source on each save of it or its headers, and show what that did to its kernels.

    \b
      triage watch src/gemm.hip --kernel gemm
      triage watch gemm.hip --arch gfx942 -- -Iinclude -DTILE=8

    The command comes from the nearest compile_commands.json, and FLAGS are added to it.
    """
    commands.learn_arguments(redactor(), flags)
    screen = Screen(sys.stdout, show_all=False)
    for result in watch(source, flags, arch, selection):
        show_round(screen, redacted(redactor(), result))
        sys.stdout.flush()
