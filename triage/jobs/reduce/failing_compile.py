"""Finds the job at which a command failed, and the last stage of its input that still fails in that way."""

import os
import re
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import structs

from triage.attach.collection.tracing.failed_compilers import FailedProcess
from triage.jobs.reduce.compilers.clang import ClangJob, LinkJob
from triage.jobs.reduce.compilers.ir_tools import IreeJob, IrToolJob
from triage.jobs.reduce.compilers.job import Job
from triage.jobs.reduce.compilers.triton import TritonJob
from triage.jobs.reduce.failures import Failure, errors_in, failure_of
from triage.jobs.reduce.scripts import compile_alone
from triage.jobs.reduce.session import Session
from triage.model.reproducer import Standalone
from triage_bisect.api.compilers import FailedKernel

JOBS: dict[str, type[Job]] = {
    **dict.fromkeys(("clang", "clang++", "amdclang", "amdclang++", "hipcc"), ClangJob),
    **dict.fromkeys(("llc", "opt"), IrToolJob),
    **dict.fromkeys(("lld", "ld.lld"), LinkJob),
    "iree-compile": IreeJob,
}
# The "-19" of clang++-19
VERSION_SUFFIX = re.compile(r"-[\d.]+$")
# The trials of a configure script come before the compile that matters, and `make -k` goes on after it.
JOBS_TRIED_AT_EACH_END = 10
# A candidate may hang the compiler. It gets this many times as long as the first input took, and a minimum.
TIMES_AS_LONG, LEAST_SECONDS = 10, 20
TRACE_PASSES = "-debug-pass=Executions"


class Found(NamedTuple):
    """The job that failed, and how."""

    job: Job
    failure: Failure
    is_in_log: bool  # the command's own output shows this error


def jobs_of(
    session: Session, processes: Iterable[FailedProcess], kernels: Iterable[FailedKernel]
) -> list[Job]:
    """Return the jobs of the compilers and the Triton kernels that failed."""
    jobs: list[Job] = [TritonJob(session, kernel) for kernel in kernels]
    for process in processes:
        if kind := JOBS.get(VERSION_SUFFIX.sub("", os.path.basename(process.command[0]))):
            jobs.append(kind(session, process))
    return jobs


def find_job(session: Session, jobs: Sequence[Job], log: bytes) -> Found | None:
    """Return the first job that fails again with an error of the log.

    Builds try compilers out, and go on after those failures. Others hide what their compilers print, so if
    the log has no error of a compiler or a linker, return the last job that fails again.
    """
    errors = errors_in(log)
    logged = {error.signature for error in errors}
    may_be_hidden = not any(error.category in ("compiler", "linker") for error in errors)
    hidden = None
    for job in [*jobs[:JOBS_TRIED_AT_EACH_END], *jobs[JOBS_TRIED_AT_EACH_END:][-JOBS_TRIED_AT_EACH_END:]]:
        if (run := job.replay()) and (failure := failure_of(run)):
            if failure.signature in logged or (not failure.category and failure.message.encode() in log):
                return Found(job, failure, is_in_log=True)
            # An autotuner expects some of Triton's kernels to fail.
            if may_be_hidden and not isinstance(job, TritonJob):
                hidden = Found(job, failure, is_in_log=False)
    return hidden


class FailureTest:
    """A stage of the input that fails, and the test of whether another text fails in the same way."""

    def __init__(self, session: Session, standalone: Standalone, failure: Failure, seconds: float) -> None:
        self.standalone, self.failure = standalone, failure
        self.untraced = failure  # as the script shows it, which may be without its pass
        self.seconds = max(TIMES_AS_LONG * seconds, LEAST_SECONDS)
        self.session = session
        self._tracing: list[str] = []

    @classmethod
    def of(cls, session: Session, standalone: Standalone, like: Failure) -> "FailureTest | None":
        """Return the test for a stage, or None if that stage does not fail like this."""
        start = time.monotonic()
        failure = failure_of(compile_alone(session, standalone)[0])
        if not failure or not failure.agrees_with(like):
            return None
        test = cls(session, standalone, failure, time.monotonic() - start)
        if not failure.failed_pass:
            test._learn_the_pass()
        return test

    def _learn_the_pass(self) -> None:
        """LLVM names the pass only in a crash. For a plain error, its trace tells which one was running."""
        compiler = self.standalone.compiler
        if compiler.tool == "llc":
            self._tracing = [TRACE_PASSES]
        elif compiler.tool == "clang":
            self._tracing = ["-mllvm", TRACE_PASSES]
            self._tracing += ["-Xlinker", f"-mllvm={TRACE_PASSES}"] * ("-flto" in compiler.flags)
        traced = self._failure_of(self.standalone) if self._tracing else None
        if traced and traced.failed_pass and traced.agrees_with(self.failure):
            self.failure = traced
        else:
            self._tracing = []

    def _failure_of(self, standalone: Standalone) -> Failure | None:
        compiler = structs.replace(standalone.compiler, flags=[*standalone.compiler.flags, *self._tracing])
        traced = structs.replace(standalone, compiler=compiler)
        run = compile_alone(self.session, traced, seconds=self.seconds)[0]
        with self.session.reading:
            return failure_of(run)

    def holds(self, standalone: Standalone) -> bool:
        """Return whether a candidate fails with the same message, in the same pass."""
        failure = self._failure_of(standalone)
        return failure is not None and failure.repeats(self.failure)


def last_failing_stage(session: Session, found: Found) -> FailureTest | None:
    """Return the latest stage of a job's input that fails as the job did."""
    tests = (FailureTest.of(session, each, found.failure) for each in found.job.stages(found.failure.kernel))
    return next(filter(None, tests), None)
