"""Runs in place of a program on PATH, to give it the recipe's arguments and the shim."""

import os
import shutil
import signal
import sys

from .programs import with_arguments, with_shim


def main() -> None:
    """Run the real program. The wrapper's folder and a fallback program come before its arguments."""
    folder, fallback, *arguments = sys.argv[1:]
    environment = with_shim(os.environ)
    environment["PATH"] = os.pathsep.join(entry for entry in os.get_exec_path() if entry != folder)
    program = shutil.which(os.path.basename(fallback), path=environment["PATH"]) or fallback
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and a program would inherit that
        signal.signal(number, signal.SIG_DFL)
    command = with_arguments([program, *arguments], os.getcwd())
    os.execve(command[0], command, environment)
