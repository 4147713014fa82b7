"""Checks, before any work is done, that a command can write its folder without harming the user's files."""

import re
from collections.abc import Iterator
from pathlib import Path

from triage.model.bisection import Bisection
from triage.model.document import Document, Side
from triage.model.errors import TriageError
from triage.report import contents
from triage.report.formats import FILES
from triage.report.kernel_files import stage_file_names
from triage.report.load import REPORT, load
from triage.writing import record

INSIDE = "inside"  # holds the report of a search inside a submodule
SIDES = ("old", "new")
# kernels/saxpy_float-gfx90a-0a1b2c3d/isa.diff
KERNEL_FILE = re.compile(r"kernels/[\w+-]+-[\w+-]+-[0-9a-f]{8}\+*/(?:(?:old|new)\.[\w+-]+|[\w+-]+\.diff)")
SIGNATURES = {
    # The footer: <p class="command">gpu-triage 0.1.0: ...
    "report.html": re.compile(rb"<p[^<>]*>gpu-triage \d"),
    "report.sarif": re.compile(rb'"name": ?"gpu-triage"'),
    # "## No changes in 3 kernels", an empty line, then "- **old:** ..."
    "report.md": re.compile(rb"\A## .*\n\n- \*\*(?:old|logs|question):\*\* "),
}
# "[the test exited with status 1]"
END_OF_TEST_LOG = re.compile(rb"\n\[the test .*\]\n\Z")
SECONDS_TO_COPY_A_FOLDER = 60


def check(folder: Path, *, kernels: bool = False, logs: bool = False, search: bool = False) -> None:
    """Raise TriageError if one of the user's files is where the command will write.

    The flags say what it writes besides the reports: kernels' code, build logs, and a bisection's files.
    """
    if not folder.is_dir():
        return
    record.refuse_links(folder, record.RECORD)
    names = list(FILES.values())
    if logs:
        log_names = ["build.log", "run.log", *["test.log"] * search]
        names += [f"logs/{side}/{name}" for side in SIDES for name in log_names]
    if kernels:
        names += ["kernels/any", *_kernel_files(folder)]
    own = list(record.own_files(folder) if (folder / record.RECORD).exists() else _unrecorded_files(folder))
    if own:
        record.start_again(folder, own)
    record.check_free(folder, names)
    if search:
        record.check_free(folder, [f"{INSIDE}/any"])
        check(folder / INSIDE, kernels=kernels, logs=logs, search=search)


def _kernel_files(folder: Path) -> Iterator[str]:
    """Yield the files that are named as triage names a kernel's code and diff."""
    for diff in folder.glob("kernels/*/*.diff"):
        sides = [path for side in SIDES if (path := diff.with_name(f"{side}.{diff.stem}")).exists()]
        names = [path.relative_to(folder).as_posix() for path in (diff, *sides)]
        if sides and KERNEL_FILE.fullmatch(names[0]):
            yield from names


def _unrecorded_files(folder: Path) -> Iterator[str]:
    """Yield triage's files in a folder without a record, as version 0.1 or an upload leaves it.

    They are the files that report.json accounts for, unless they were changed after it was written.
    """
    try:
        if not record.is_plain_file(folder, REPORT):
            return
        document = load(folder)
    except TriageError:
        return
    yield REPORT
    latest = (folder / REPORT).stat().st_mtime + SECONDS_TO_COPY_A_FOLDER
    for name in _accounted_for(document, folder):
        if record.is_plain_file(folder, name) and (folder / name).stat().st_mtime <= latest:
            yield name


def _holds(folder: Path, name: str, signature: re.Pattern[bytes]) -> bool:
    return record.is_plain_file(folder, name) and bool(signature.search((folder / name).read_bytes()))


def _ran_a_command(side: Side) -> bool:
    """Return whether a side's last step followed its build, which is the user's one command or CMake's."""
    is_cmake_build = ["--build" in step.split() for step in side.build_commands]
    return not side.failed and (is_cmake_build == [False, False] or is_cmake_build[-2:] == [True, False])


def _accounted_for(document: Document, folder: Path) -> Iterator[str]:
    yield from (name for name, signature in SIGNATURES.items() if _holds(folder, name, signature))
    if not (comparison := contents.comparison_of(document)):
        return
    for row in comparison.kernels:
        for stage in row.stages if row.files else ():
            names = (f"{row.files}/{name}" for name in stage_file_names(stage.name) if stage.differs)
            yield from filter(KERNEL_FILE.fullmatch, names)
    for side, built in zip(SIDES, (comparison.old, comparison.new), strict=True):
        if not (built and built.log and built.log.endswith(f"logs/{side}/build.log")):
            continue
        yield f"logs/{side}/build.log"
        # This log was written before the report, though a copy of the folder may not show that.
        run_log, written = folder / f"logs/{side}/run.log", (folder / REPORT).stat().st_mtime
        if run_log.exists() and (_ran_a_command(built) or run_log.stat().st_mtime <= written):
            yield f"logs/{side}/run.log"
        may_have_tested = isinstance(document, Bisection) or folder.name == INSIDE
        if may_have_tested and _holds(folder, f"logs/{side}/test.log", END_OF_TEST_LOG):
            yield f"logs/{side}/test.log"


def clear_search(folder: Path) -> None:
    """Remove the diffs and logs of an earlier run, which would otherwise pass for this bisection's."""
    for prefix in ("kernels/", "logs/"):
        record.remove(folder, prefix)
    inside = folder / INSIDE
    if record.is_plain_file(folder, f"{INSIDE}/{record.RECORD}"):
        clear_search(inside)
        record.remove(inside)
        (inside / record.RECORD).unlink()
        if not any(inside.iterdir()):
            inside.rmdir()
