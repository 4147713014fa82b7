"""Reduces a failing compile, from the job that failed to the checked files."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import structs

from triage.jobs.clock import OutOfTime
from triage.jobs.programs import programs
from triage.jobs.reduce import files
from triage.jobs.reduce.cached_inputs import input_of
from triage.jobs.reduce.failing_compile import FailureTest, Found, last_failing_stage
from triage.jobs.reduce.failures import Failure
from triage.jobs.reduce.installed import CannotRun, runnable
from triage.jobs.reduce.session import Session
from triage.jobs.reduce.shrinking.search import Search, line_count
from triage.jobs.reduce.shrinking.shrink import polish_source, shrink, smallest
from triage.jobs.reduce.shrinking.statements import LANGUAGES
from triage.kernels.naming.mangling import demangle
from triage.model.reduction import Reduction
from triage.model.reproducer import FailedCompile, Standalone
from triage.text.counting import count, some
from triage.text.decoding import printable

# Without these, the same message could have another cause: -triple, -mcpu=gfx90a, -O3, -std=c++17
DEFINING_OPTION = re.compile(
    r"-(?:cc1|triple|target-|-target=|m(?:cpu|attr|triple|arch)|O|x$|S$|emit-|std=|fcuda-is-device|fsyntax-only"
    r"|disable-llvm-passes|Xclang|flto$|nogpulib|filetype)"
)
# The options whose value may start with a dash
WITH_OPTION_AS_VALUE = ("-mllvm", "-Xclang", "-Xlinker", "-target-feature")
# define protected amdgpu_kernel void @_Z3badPf(
KERNEL_DEFINITION = re.compile(r"^define [^@\n]*\b(?:amdgpu|ptx)_kernel\b[^@\n]*@([\w$.]+)", re.MULTILINE)
NOT_IN_LOG = (
    "The command's output does not show this error, so the command may have failed for another reason."
)
NO_STAGE = (
    "The job fails when it is run again, but no single file fails in that way, so there is no reproducer."
)


@contextmanager
def until_stopped(session: Session, reduction: Reduction) -> Iterator[None]:
    """Run a search, which --timeout or Ctrl-C ends without an error. Note whether it came to its own end."""
    start = time.monotonic()
    try:
        yield
        reduction.is_finished = True
    except (OutOfTime, KeyboardInterrupt):
        session.stop.set()
    reduction.compiles, reduction.seconds = session.runs, round(time.monotonic() - start, 1)


@contextmanager
def searching(
    session: Session, reduction: Reduction, standalone: Standalone, holds: Callable[[Standalone], bool]
) -> Iterator[Search]:
    """Yield a search, and put its best result into the reduction, however it ends."""
    search = Search(
        session,
        standalone.code,
        standalone.suffix,
        lambda code: holds(structs.replace(standalone, code=code)),
    )
    try:
        session.say(f"Shrinking {count(line_count(standalone.code), 'line')} of {standalone.stage}")
        yield search
    finally:
        reduction.reproducer = structs.replace(standalone, code=search.best)
        reduction.file = files.input_name(standalone.suffix)
        reduction.reducers = list(dict.fromkeys([*reduction.reducers, *search.reducers]))
        before = reduction.lines[0] if reduction.lines else line_count(standalone.code)
        reduction.lines = before, line_count(search.best)


def reduce_job(session: Session, found: Found, seconds: float | None = None) -> Reduction:
    """Reduce the input of a job that failed. `seconds` limits the shrinking alone."""
    job, failure = found.job, found.failure
    reduction = Reduction(
        failure=failure.message,
        failed_pass=failure.failed_pass,
        unit=job.kernel or failure.kernel,
        failing_command=list(map(printable, job.command)),
        notes=[] if found.is_in_log else [NOT_IN_LOG],
    )
    test = None
    with until_stopped(session, reduction):
        session.say("Looking for the last stage that fails in the same way")
        if test := last_failing_stage(session, found):
            reduction.unit = job.kernel or failure.kernel
            _shrink(session, reduction, test, seconds)
        else:
            reduction.notes.append(NO_STAGE)
    in_source = failure.file and failure.line and job.source and failure.file == job.source
    reduction.source = job.source and printable(f"{job.source}:{failure.line}" if in_source else job.source)
    reduction.target = job.target
    return _checked(reduction, test)


def reduce_stored(session: Session, failed: FailedCompile, seconds: float | None = None) -> Reduction:
    """Reduce the compile at which a build of a report stopped. `seconds` limits the shrinking alone."""
    reduction = Reduction(failure=failed.failure, unit=failed.kernel, failing_command=failed.command)
    test = None
    with until_stopped(session, reduction):
        try:
            standalone = runnable(session, input_of(failed))
            if not (test := FailureTest.of(session, standalone, Failure(message=failed.failure))):
                raise CannotRun("the compile's input does not fail in that way here")
            _shrink(session, reduction, test, seconds)
        except CannotRun as reason:
            reduction.notes.append(f"There is no reproducer: {reason}.")
    return _checked(reduction, test)


def _shrink(session: Session, reduction: Reduction, test: FailureTest, seconds: float | None) -> None:
    if seconds is not None:
        session.deadline = time.monotonic() + seconds
    with searching(session, reduction, test.standalone, test.holds) as search:
        shrink(search, test.standalone.compiler)
    assert reduction.reproducer
    if test.standalone.compiler.tool == "clang":  # it is triage that chose these options, and not the user
        reduction.reproducer = _with_fewest_options(session, reduction.reproducer, test)
    if LANGUAGES.get(test.standalone.suffix) == "c++" and programs("cvise"):
        with searching(session, reduction, reduction.reproducer, test.holds) as search:
            polish_source(search)
        reduction.reproducer = _with_fewest_options(session, reduction.reproducer, test)


def _with_fewest_options(session: Session, standalone: Standalone, test: FailureTest) -> Standalone:
    options: list[list[str]] = []
    for word in standalone.compiler.flags:
        if options and (
            not word.startswith("-") or (len(options[-1]) == 1 and options[-1][0] in WITH_OPTION_AS_VALUE)
        ):
            options[-1].append(word)
        else:
            options.append([word])
    optional = [index for index, option in enumerate(options) if not DEFINING_OPTION.match(option[0])]

    def keeping(kept: list[int]) -> Standalone:
        chosen = (option for index, option in enumerate(options) if index in kept or index not in optional)
        compiler = structs.replace(standalone.compiler, flags=[word for option in chosen for word in option])
        return structs.replace(standalone, compiler=compiler)

    return keeping(smallest(optional, lambda kept: test.holds(keeping(kept)), session.workers))


def _checked(reduction: Reduction, test: FailureTest | None) -> Reduction:
    """Name the pass and the kernel, and check the files. This has a session of its own, with no deadline."""
    if not test or not (standalone := reduction.reproducer):
        return reduction
    kernels = KERNEL_DEFINITION.findall(standalone.code)
    reduction.failed_pass = test.failure.failed_pass or reduction.failed_pass
    reduction.unit = (
        reduction.unit or test.failure.kernel or (demangle(kernels[0]) if len(kernels) == 1 else None)
    )
    if not standalone.code.strip():
        reduction.notes.append("Even an empty file fails in that way, so the cause lies in the options.")
    values = (word.rpartition("=")[2] for word in standalone.compiler.flags)
    if paths := [value for value in dict.fromkeys(values) if os.path.isabs(value) and os.path.exists(value)]:
        reduction.notes.append(f"It is not self-contained: the compile also reads {some(paths, 3)}.")
    shipped = files.as_saved(reduction)
    failure = files.failure_of_script(
        Session(test.session.scratch), shipped, standalone.compiler, test.seconds
    )
    reduction.verified = failure is not None and failure.repeats(test.untraced)
    return reduction
