"""Notes in a comparison how its builds ran their compilers, which only the builds themselves can tell."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from triage.attach.collection.tracing.failed_compilers import FailedProcess
from triage.compare.pairing.pairs import Pair
from triage.jobs.builds.ir import IrIndex
from triage.jobs.builds.revision import BuiltRevision
from triage.jobs.clock import OutOfTime
from triage.jobs.project.project import Project
from triage.jobs.reduce.cached_inputs import keep_input
from triage.jobs.reduce.compilers import back_ends
from triage.jobs.reduce.compilers.ir_tools import AS_DISPATCH, IreeJob
from triage.jobs.reduce.compilers.job import compiler_of
from triage.jobs.reduce.compilers.triton import triton_of_metadata
from triage.jobs.reduce.failing_compile import find_job, jobs_of, last_failing_stage
from triage.jobs.reduce.run import end_of
from triage.jobs.reduce.session import Session, scratch_folder
from triage.model.comparison import Comparison
from triage.model.kernel import Kernel
from triage.model.reproducer import DISPATCH, TRITON_METADATA, Compiler, FailedCompile
from triage.text.decoding import printable
from triage_bisect.api.builds import BUILD_LOG, Builder, BuildSpec, device_jobs_of, suspects_of_failure

SECONDS_FOR_A_FAILURE = 120


def build_noting_failure(project: Project, builder: Builder, spec: BuildSpec) -> BuiltRevision:
    """Build a revision. If that fails, find the compile at which it stopped, while its files are there."""
    if reused := builder.reuse(spec):
        return BuiltRevision(project, builder, spec, reused)
    built = BuiltRevision(project, builder, spec, builder.build(spec))
    if built.manifest.failure and not built.build.details.transient_failure:
        built.failed_compile = _failed_compile(built, builder)
    return built


def _failed_compile(built: BuiltRevision, builder: Builder) -> FailedCompile | None:
    commands, kernels = suspects_of_failure(builder.lend_workspace(), built.spec)
    failed = None
    with scratch_folder() as scratch, suppress(OutOfTime):
        session = Session(scratch, SECONDS_FOR_A_FAILURE)
        jobs = jobs_of(session, (FailedProcess(*each) for each in commands), kernels)
        if (found := find_job(session, jobs, end_of(built.build.folder / BUILD_LOG))) and found.is_in_log:
            root = built.manifest.root
            command = [
                printable(word).replace(f"{root}/src/", "").replace(f"{root}/", "")
                for word in found.job.command
            ]
            failed = FailedCompile(
                command=command,
                failure=found.failure.message,
                kernel=found.job.kernel or found.failure.kernel,
            )
            if test := last_failing_stage(session, found):
                failed.cached_input = keep_input(builder.cache, test.standalone)
    return failed


def add_compilers(comparison: Comparison, pairs: list[Pair], old: BuiltRevision, new: BuiltRevision) -> None:
    """Give each reproducer the commands with which its two builds generated the kernel's code."""
    # Asking for a source's jobs takes a run of its compiler, and the worst kernels often share one.
    old_jobs, new_jobs = (cache(partial(device_jobs_of, side.spec, side.build)) for side in (old, new))
    for row in comparison.kernels:
        if not (kept := row.reproducer):
            continue
        key = row.symbol, row.target, row.origin
        for pair in pairs:
            if pair.old and pair.new and (pair.new.symbol, pair.new.target, pair.new.origin) == key:
                kept.old_compilers = _compilers(old, pair.old, kept.old_dumps, old_jobs)
                kept.new_compilers = _compilers(new, pair.new, kept.new_dumps, new_jobs)
                break


def _compilers(
    built: BuiltRevision,
    kernel: Kernel,
    dumps: dict[str, str],
    device_jobs: Callable[[int, str], list[list[str]]],
) -> list[Compiler]:
    details = built.build.details
    if DISPATCH in dumps:
        with scratch_folder() as scratch:
            calls = (
                IreeJob(Session(scratch), FailedProcess(each, "/", {})) for each in details.iree_commands
            )
            ways = {(job.command[0], *job.code_options()) for job in calls}
        return [compiler_of("iree-compile", way[0], [*way[1:], AS_DISPATCH]) for way in sorted(ways)]
    if TRITON_METADATA in dumps:
        with suppress(ValueError, LookupError, TypeError):
            metadata = json.loads(dumps[TRITON_METADATA])
            return [
                triton_of_metadata(path, metadata, knobs) for path, knobs in details.triton_pythons.items()
            ]
        return []
    for index, target in IrIndex(built.contents()).modules(kernel)[:1]:
        for job, *rest in filter(None, [device_jobs(index, target)]):
            if "-emit-llvm-bc" in job:
                return [back_ends.to_assembly_by_link(job, target, rest[-1] if rest else [])]
            return list(back_ends.code_generators(job, assembly=True))
    return []
