"""`triage reduce`, from the user's command or report to the folder."""

import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from triage.attach.collection import failing_command
from triage.attach.collection.tracing import failed_compilers
from triage.attach.collection.tracing.failed_compilers import FailedProcess
from triage.compare.condition import Condition
from triage.compare.selection import Selection
from triage.jobs.clock import OutOfTime
from triage.jobs.reduce import files
from triage.jobs.reduce.failing_compile import Found, find_job, jobs_of
from triage.jobs.reduce.failures import errors_in
from triage.jobs.reduce.reducing import reduce_job, reduce_stored
from triage.jobs.reduce.regression import chosen_row, reduce_regression
from triage.jobs.reduce.session import Session, scratch_folder
from triage.model.errors import TriageError
from triage.model.reduction import Reduction
from triage.redaction import commands
from triage.redaction.documents import learn_secrets
from triage.redaction.process import redactor
from triage.report import contents
from triage.report.load import REPORT, load
from triage.text.decoding import printable
from triage_bisect.api.compilers import failed_kernels, watch_triton

SHIM = (
    "python"  # the folder beside a command's log in which its Python notes the kernels that Triton fails on
)
LOG_END_BYTES = 50 << 20


def end_of(log: Path) -> bytes:
    """Return a log, or the end of a very long one."""
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - LOG_END_BYTES, 0))
        return file.read()


def failed_job(session: Session, command: Sequence[str], log: Path) -> Found | None:
    """Return the compile that made a watched command fail. What the watch noted lies beside the log."""
    # Where tracing is forbidden, nothing is known but the command itself.
    itself = FailedProcess(
        [shutil.which(command[0]) or command[0], *command[1:]], os.getcwd(), dict(os.environ)
    )
    processes = failed_compilers.read(log.parent) or [itself]
    return find_job(session, jobs_of(session, processes, failed_kernels(log.parent / SHIM)), end_of(log))


def reduce_command(command: Sequence[str], folder: Path, timeout: float | None) -> Reduction:
    """Run a command once, and reduce the compile that makes it fail."""
    start = time.monotonic()
    commands.learn_arguments(redactor(), command)
    with scratch_folder() as scratch:
        reduction = _reduce_command(Session(scratch, timeout), command, folder)
    return saved(reduction, folder, start)


def _reduce_command(session: Session, command: Sequence[str], folder: Path) -> Reduction:
    log = session.scratch / "command.log"
    session.say("Running the command")
    variables = watch_triton(session.scratch / SHIM, os.environ)
    ending = failing_command.run(command, log, session.time_left(), False, variables)
    if not ending.status:
        return Reduction(notes=[f"The command {ending}, so there is no failure to reduce."])
    session.say(f"It {ending}; looking for the compile that failed")
    try:
        found = failed_job(session, command, log)
    except OutOfTime:
        return Reduction(notes=["The time ran out before the compile that failed was found."])
    if found:
        if found.job.source:
            files.refuse_input_in(folder, found.job.path(found.job.source))
        return reduce_job(session, found)
    last_line = printable(end_of(log).decode("utf-8", "replace").strip().rpartition("\n")[2])
    error = next((each.message for each in errors_in(end_of(log))), last_line[:500])
    notes = [
        f"The command {ending}, but no compile of it fails again by itself. triage reduces those of hipcc, "
        "clang, llc, opt and iree-compile that read a file, and Triton's."
    ]
    if ending.traced.problem:
        notes.append(f"Not all of its processes could be watched: {ending.traced.problem.partition(';')[0]}.")
    return Reduction(failure=error or None, notes=notes)


def reduce_report(
    path: Path, selection: Selection, when: Condition | None, folder: Path, timeout: float | None
) -> Reduction:
    """Reduce a kernel of a saved report, or the compile at which one of its builds failed."""
    start = time.monotonic()
    files.refuse_input_in(folder, path / REPORT if path.is_dir() else path)
    report = load(path)
    learn_secrets(redactor(), report)
    if not (comparison := contents.comparison_of(report)):
        raise TriageError(
            f"{path} holds no comparison; give the folder of `triage compare`, `diff` or `bisect`"
        )
    failed = next(
        (side.failed_compile for side in (comparison.new, comparison.old) if side and side.failed_compile),
        None,
    )
    with scratch_folder() as scratch:
        session = Session(scratch, timeout)
        if failed and not selection and not when:
            reduction = reduce_stored(session, failed)
        else:
            reduction = reduce_regression(session, comparison, chosen_row(comparison, selection, when), when)
    return saved(reduction, folder, start)


def saved(reduction: Reduction, folder: Path, start: float) -> Reduction:
    """Write the files of a reduction, and return it."""
    if reduction.file:
        files.save(folder, files.as_saved(reduction))
    elif files.holds_reduction(folder):
        reduction.notes.append(f"Nothing was saved, so {printable(str(folder))} keeps its earlier reduction.")
    reduction.seconds = round(time.monotonic() - start, 1)
    if reduction.verified:
        reduction.next_command = ["triage", "attach", printable(str(folder))]
    return reduction
