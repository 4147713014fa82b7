"""Sends the pass dumps of one compilation to a file of its own, beside the files that its recipe keeps.

Compilers print these dumps on the standard error, which pytest swallows and parallel jobs mix.
"""

from __future__ import annotations

import os
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from .plan import plan

LOG_NAME = "passes.log"
TRITON_SWITCHES = ("MLIR_ENABLE_DUMP", "LLVM_IR_ENABLE_DUMP")
STANDARD_ERROR = 2

# The standard error and the environment belong to all threads, so only one may compile at a time.
_compiling = threading.RLock()


def logged_command(command: list[str], dumps: str) -> list[str]:
    """Return a program's command so that it logs its passes, if `dumps` is the folder of the wanted call."""
    wanted = plan()["pass_log"]
    if not wanted or wanted["of"] != os.path.basename(dumps):
        return command
    program, *arguments = command
    # An option may be given only once.
    added = [word for word in wanted["arguments"] if word not in arguments]
    return ["/bin/sh", "-c", 'exec "$@" 2>"$0"', os.path.join(dumps, LOG_NAME), program, *added, *arguments]


def compile_with_triton(name: object, compile_kernel: Callable[[], Any]) -> Any:
    """Run a compilation of Triton's, and log its passes if it is of the wanted kernel."""
    if not (wanted := plan()["pass_log"]):
        return compile_kernel()
    import tempfile  # every Python process of a build loads this module, and few need that one

    with _compiling, tempfile.TemporaryFile() as log:
        if name != wanted["of"]:
            return compile_kernel()
        with _dumping_to(log):
            kernel = compile_kernel()
        if log.seek(0, os.SEEK_END):  # a kernel from the cache prints nothing, and has its log already
            folder = os.path.dirname(next(iter(kernel.metadata_group.values())))
            log.seek(0)
            with open(os.path.join(folder, LOG_NAME), "wb") as kept:
                shutil.copyfileobj(log, kept)
        return kernel


@contextmanager
def _dumping_to(log: IO[bytes]) -> Iterator[None]:
    before = {name: os.environ.pop(name, None) for name in (*TRITON_SWITCHES, "MLIR_DUMP_PATH")}
    os.environ.update(dict.fromkeys(TRITON_SWITCHES, "1"))
    sys.stderr.flush()
    standard_error = os.dup(STANDARD_ERROR)
    os.dup2(log.fileno(), STANDARD_ERROR)
    try:
        yield
    finally:
        os.dup2(standard_error, STANDARD_ERROR)
        os.close(standard_error)
        for name in TRITON_SWITCHES:
            del os.environ[name]
        os.environ.update({name: value for name, value in before.items() if value is not None})
