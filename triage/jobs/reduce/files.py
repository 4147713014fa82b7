"""The files of a reduction, which follow from its document alone, and the check that they reproduce."""

import os
from collections.abc import Mapping
from itertools import chain, count
from pathlib import Path

from triage.attach.packing.reproducers import redacted_files
from triage.jobs.reduce import scripts
from triage.jobs.reduce.failures import Failure, failure_of
from triage.jobs.reduce.session import Session, text_of
from triage.model.errors import TriageError
from triage.model.reduction import Reduction
from triage.model.reproducer import Compiler
from triage.redaction.process import redactor
from triage.report.wording import reductions
from triage.report.wording.reductions import SCRIPT, VARIABLES
from triage.writing import record

OWN_PREFIXES = ("reduced.", "regression.", SCRIPT, scripts.TRITON_SCRIPT)


def input_name(suffix: str) -> str:
    """Return the name of a reduced input."""
    return f"reduced{suffix}"


def lit_name(suffix: str) -> str:
    """Return the name of a lit test."""
    return f"regression{suffix}"


def files_of(reduction: Reduction) -> dict[str, str]:
    """Return the input, the script and any lit test, by their names."""
    if not (standalone := reduction.reproducer):
        return {}
    file, compilers = input_name(standalone.suffix), reductions.compilers(reduction)
    about = reductions.script_comments(reduction)
    if reduction.when:
        script = scripts.numbers_script({side: (each, file) for side, each in compilers.items()}, about)
    else:
        script = scripts.failure_script(standalone.compiler, file, about)
    files = {file: standalone.code, SCRIPT: script, **scripts.supporting_files(*compilers.values())}
    if reduction.lit_header:
        files[lit_name(standalone.suffix)] = f"{reduction.lit_header}\n{standalone.code}"
    return files


def as_saved(reduction: Reduction) -> dict[str, str]:
    """Return the files of a reduction without their secrets."""
    return redacted_files(redactor(), files_of(reduction))


def failure_of_script(
    session: Session, files: Mapping[str, str], compiler: Compiler, seconds: float | None = None
) -> Failure | None:
    """Run reproduce.sh in a clean folder, and return how it failed."""
    with session.folder(files) as folder:
        environment = {**os.environ, VARIABLES[compiler.tool]: compiler.program}
        return failure_of(session.run(["/bin/sh", SCRIPT], folder, environment, seconds))


def assembly_of_script(
    session: Session, files: Mapping[str, str], script: str, compilers: Mapping[str, Compiler]
) -> dict[str, str]:
    """Run a script in a clean folder, and return the assembly that it wrote for each side."""
    with session.folder(files) as folder:
        paths = {scripts.side_variable(side, each): each.program for side, each in compilers.items()}
        session.run(["/bin/sh", script], folder, {**os.environ, **paths})
        return {side: text_of(folder / f"{side}.s") or "" for side in compilers}


def unused_folder() -> Path:
    """Return the default folder. A reduction can take hours, so a later one does not replace it unasked."""
    names = chain(["reduced"], (f"reduced-{number}" for number in count(2)))
    return next(Path(name) for name in names if not os.path.lexists(name))


def holds_reduction(folder: Path) -> bool:
    """Return whether an earlier reduction is in the folder. A run with no result must not replace it."""
    return (folder / SCRIPT).exists()


def check_folder(folder: Path) -> None:
    """Raise TriageError if a file of the user's is where a reduction will write."""
    record.check_free(folder, {path.name for prefix in OWN_PREFIXES for path in folder.glob(f"{prefix}*")})


def refuse_input_in(folder: Path, path: Path) -> None:
    """Raise TriageError if a reduction's own input is one of the files that it would replace."""
    if path.resolve().parent == folder.resolve() and path.resolve().name.startswith(
        (*OWN_PREFIXES, "report.")
    ):
        raise TriageError(f"{path} is an input, and would be overwritten; choose another -o")


def save(folder: Path, files: Mapping[str, str]) -> None:
    """Write the files, and remove those of an earlier reduction, which would pass for this one's."""
    for prefix in OWN_PREFIXES:
        record.remove(folder, prefix)
    folder.mkdir(parents=True, exist_ok=True)
    record.write(folder, {name: [text.encode("utf-8", "replace")] for name, text in files.items()})
    (folder / SCRIPT).chmod(0o755)
