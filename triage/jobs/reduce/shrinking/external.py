"""Runs llvm-reduce, mlir-reduce and cvise.

Their test is a small script that hands each candidate to this process through a named pipe. That spares a
start of Python for each one, and the best result is known here even if the reducer is stopped or crashes.
"""

import os
import re
import shlex
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from triage.jobs.clock import OutOfTime
from triage.jobs.programs import programs
from triage.jobs.reduce.compilers.job import beside, version_of
from triage.jobs.reduce.session import text_of
from triage.jobs.reduce.shrinking.search import Search
from triage.model.reproducer import Compiler

# cvise gives no argument, and puts the candidate in the current folder.
TEST_SCRIPT = """#!/bin/sh
box={box}
cp "${{1:-{name}}}" "$box/$$" && mkfifo "$box/$$.answer" || exit {no}
exec 3<>"$box/$$.answer"
echo $$ >"$box/requests"
read -r answer <&3
[ "$answer" = yes ] && exit {yes}
exit {no}
"""
# "LLVM version 22.1.8", "AMD clang version 20.0.0git"
MAJOR_VERSION = re.compile(r"version (\d+)\.")
CVISE_SECONDS_PER_TEST = 3600  # triage limits each compile itself


def llvm_reduce(search: Search, compiler: Compiler) -> bool:
    """Shrink LLVM IR. Return whether some llvm-reduce ran to its end."""
    arguments = ["--test={test}", f"-j={search.session.workers}", "{file}"]
    return any(_run(search, "llvm-reduce", program, arguments) for program in _llvm_reducers(compiler))


def _llvm_reducers(compiler: Compiler) -> Iterator[Path]:
    """Yield the compiler's own llvm-reduce, and then the others, since no LLVM reads all IR of another."""
    if own := beside(compiler.program, "llvm-reduce"):
        yield own
        return
    major = MAJOR_VERSION.findall(compiler.version)
    yield from sorted(
        programs("llvm-reduce"), key=lambda p: MAJOR_VERSION.findall(version_of(str(p))) != major
    )


def mlir_reduce(search: Search) -> None:
    """Shrink MLIR, if it has only the dialects that come with MLIR. mlir-reduce refuses any other at once."""
    for program in programs("mlir-reduce")[:1]:
        arguments = ["{file}", "-reduction-tree=traversal-mode=0 test={test}", "-o", os.devnull]
        _run(search, "mlir-reduce", program, arguments, interesting=1)


def cvise(search: Search) -> None:
    """Shrink C, C++, HIP or CUDA."""
    for program in programs("cvise")[:1]:
        options = ["--n", str(search.session.workers), "--timeout", str(CVISE_SECONDS_PER_TEST)]
        _run(search, "cvise", program, [*options, "--tidy", "--skip-key-off", "{test}", "{file}"])


def _run(search: Search, name: str, program: Path, arguments: list[str], interesting: int = 0) -> bool:
    session, file = search.session, f"input{search.suffix}"
    search.reducer = name
    with session.folder({file: search.best}) as folder, session.folder() as box:
        test = folder / "test.sh"
        statuses = {"yes": interesting, "no": 1 - interesting}
        test.write_text(TEST_SCRIPT.format(box=shlex.quote(str(box)), name=file, **statuses))
        test.chmod(0o755)
        os.mkfifo(box / "requests")
        # The pipe is open for writing too, so that it does not end between two tests.
        with open(box / "requests", "r+b", buffering=0) as requests, ThreadPoolExecutor(1) as listener:
            ended = threading.Event()
            serving = listener.submit(_serve, search, box, iter(requests.readline, b"\n"), ended)
            try:
                run = session.run(
                    [str(program), *(a.format(test=test, file=file) for a in arguments)], folder
                )
            except KeyboardInterrupt:
                session.stop.set()
                raise
            finally:
                ended.set()
                requests.write(b"\n")
            serving.result()
    return run.status == 0


def _serve(search: Search, box: Path, requests: Iterator[bytes], ended: threading.Event) -> None:
    def answer(candidate: Path) -> None:
        pipe, holds = candidate.with_suffix(".answer"), False
        text = text_of(candidate)
        candidate.unlink()
        # If the reducer no longer wants the answer, it has killed the script, and the pipe cannot be opened.
        with suppress(OSError, OutOfTime), open(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), "wb") as reply:
            try:
                pipe.unlink()
                holds = text is not None and not ended.is_set() and search.offer(text)
            finally:
                reply.write(b"yes\n" if holds else b"no\n")

    with ThreadPoolExecutor(search.session.workers) as pool:
        answers = [pool.submit(answer, box / str(int(line))) for line in requests]
    for each in answers:
        each.result()
