"""Makes the reproducers of an attachment, each with the check that `attach` runs on what it really sends."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec import structs

from triage.attach.packing.reproducers import Check, Sample
from triage.jobs.reduce import files, run, scripts
from triage.jobs.reduce.compilers.triton import TritonJob
from triage.jobs.reduce.failures import Failure
from triage.jobs.reduce.installed import CannotRun, installed, runnable
from triage.jobs.reduce.kernel_sides import (
    SECONDS,
    Compiled,
    KernelSide,
    compile_side,
    judged,
    kernel_in,
    sides_of,
)
from triage.jobs.reduce.reducing import reduce_job, reduce_stored
from triage.jobs.reduce.session import Session
from triage.model.comparison import Comparison, KernelRow
from triage.model.document import Document
from triage.model.reduction import Reduction
from triage.model.reproducer import DISPATCH
from triage.report import contents
from triage.report.wording import changes, reductions
from triage_bisect.api.compilers import watch_triton

KERNEL_SCRIPT = "compile.sh"


class Reproducers:
    """Makes reproducers in a scratch folder. Each failing compile is shrunk for at most `seconds`."""

    def __init__(self, scratch: Path, seconds: float) -> None:
        self._scratch, self._seconds = scratch, seconds
        self._checking = Session(scratch)  # it has no deadline, unlike the session of each reduction

    def variables(self, folder: Path) -> dict[str, str]:
        """Return the variables that let triage see a command's failing compile. Its log goes in `folder`."""
        return watch_triton(folder / run.SHIM, os.environ)

    def of_command(self, command: Sequence[str], log: Path) -> list[Sample]:
        """Return the reduced input of the compile that made a command fail, if there was one."""
        session = Session(self._scratch)
        if not (found := run.failed_job(session, command, log)):
            return []
        reduction = reduce_job(session, found, self._seconds)
        endings = (".ttir", ".ttgir")
        dumps = (
            {f"original{e}": found.job.dump(e) for e in endings} if isinstance(found.job, TritonJob) else {}
        )
        return [self._of_reduction(reduction, {name: text for name, text in dumps.items() if text})]

    def of_report(self, report: Document) -> Iterator[Sample]:
        """Yield the reproducers of a reduction, of a build that failed, or of the worst kernels."""
        if isinstance(report, Reduction) and report.reproducer:
            yield self._of_saved_reduction(report)
        if not (comparison := contents.comparison_of(report)):
            return
        for side in (comparison.new, comparison.old):
            if side and side.failed_compile:
                yield self._of_reduction(
                    reduce_stored(Session(self._scratch), side.failed_compile, self._seconds)
                )
        rows = [row for row in comparison.kernels if row.reproducer]
        labels = changes.labels(rows)
        yield from (self._of_kernel(comparison, row, labels[row.name]) for row in rows)

    def _of_saved_reduction(self, reduction: Reduction) -> Sample:
        assert reduction.reproducer
        try:
            old = reduction.old_compiler and installed(self._checking, reduction.old_compiler, "old")
            here = runnable(self._checking, reduction.reproducer, "new" if reduction.when else "")
        except CannotRun as reason:
            earlier = "It did reproduce when it was made" if reduction.verified else "It never reproduced"
            check = Check(False, f"is NOT checked again: {reason}. {earlier}")
            return structs.replace(self._of_reduction(reduction), check=lambda _: check)
        return self._of_reduction(structs.replace(reduction, reproducer=here, old_compiler=old))

    def _of_reduction(self, reduction: Reduction, more: Mapping[str, str] | None = None) -> Sample:
        return Sample(
            label=reduction.unit or "failure",
            script=reductions.SCRIPT,
            files={**files.files_of(reduction), **(more or {})},
            check=partial(self._check_numbers if reduction.when else self._check_failure, reduction),
            reduction=reduction,
        )

    def _check_failure(self, reduction: Reduction, sent: Mapping[str, str]) -> Check:
        assert reduction.reproducer and reduction.failure
        compiler = reduction.reproducer.compiler
        failure = files.failure_of_script(self._checking, sent, compiler, SECONDS)
        if failure and failure.agrees_with(
            Failure(message=reduction.failure, failed_pass=reduction.failed_pass)
        ):
            return Check(True, f"fails in the same way with {compiler.version}")
        instead = f"it fails with: {failure.message[:200]}" if failure else "it compiles"
        return Check(False, f"does NOT reproduce the failure with {compiler.version}: {instead}")

    def _check_numbers(self, reduction: Reduction, sent: Mapping[str, str]) -> Check:
        session, compilers = self._checking, reductions.compilers(reduction)
        for side, assembly in files.assembly_of_script(session, sent, reductions.SCRIPT, compilers).items():
            kernel = kernel_in(session, assembly, reduction.symbol or "")
            if not kernel or kernel.resources != getattr(reduction, side):
                return Check(False, f"does NOT give the {side} side's numbers with {compilers[side].version}")
        versions = " and ".join(dict.fromkeys(each.version for each in compilers.values()))
        return Check(True, f"gives the reduction's numbers with {versions}")

    def _of_kernel(self, comparison: Comparison, row: KernelRow, label: str) -> Sample:
        self._checking.say(f"Checking the reproducer of {label}")
        sides = sides_of(comparison, row)
        texts = {f"{side.name}.{name}": text for side in sides for name, text in side.dumps.items()}
        compiled = [(side, each) for side in sides if (each := compile_side(self._checking, side))]
        inputs = {}
        for side, each in compiled:
            is_dispatch = each.standalone.compiler.tool == "iree-compile"
            file = f"{side.name}.{DISPATCH}" if is_dispatch else f"{side.name}{each.standalone.suffix}"
            texts[file] = each.standalone.code
            inputs[side.name] = each.standalone.compiler, file
        if inputs:
            about = [
                f"kernel: {label}",
                *(f"{s.name}: {reductions.numbers(s.resources)}" for s in sides if s.resources.vgpr),
            ]
            texts[KERNEL_SCRIPT] = scripts.numbers_script(inputs, about)
            texts |= scripts.supporting_files(*(compiler for compiler, _ in inputs.values()))
        return Sample(
            label=label, script=KERNEL_SCRIPT, files=texts, check=partial(self._check_kernel, compiled)
        )

    def _check_kernel(self, compiled: list[tuple[KernelSide, Compiled]], sent: Mapping[str, str]) -> Check:
        session = self._checking
        # The script compiles both sides, so it is run only if each was fit to run.
        if all(each.kernel for _, each in compiled):
            compilers = {side.name: each.standalone.compiler for side, each in compiled}
            assembly = files.assembly_of_script(session, sent, KERNEL_SCRIPT, compilers)
            compiled = [(side, _as_sent(session, side, each, assembly[side.name])) for side, each in compiled]
        verdicts = (f"the {side.name} side {each.verdict}" for side, each in compiled)
        return Check(all(each.matches for _, each in compiled), "; ".join(verdicts))


def _as_sent(session: Session, side: KernelSide, before: Compiled, assembly: str) -> Compiled:
    """Judge a side again by what the redacted script gave."""
    if not assembly:
        return before._replace(matches=False, verdict="does NOT compile as it is attached")
    if not before.matches:
        return before
    return judged(side, before.standalone, kernel_in(session, assembly, side.symbol))
