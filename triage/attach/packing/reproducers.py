"""Adds reproducers to the zip. Each is checked after it was redacted, so what is tried is what is sent."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from msgspec import Struct

from triage.attach.packing.archive import Archive
from triage.model.document import Document
from triage.model.reduction import Reduction
from triage.redaction import documents
from triage.redaction.redactor import Redactor
from triage.report import escaping
from triage.text.counting import count

FOLDER = "reproducers"
OWN_FILES = ("compile.py",)  # which hold nothing of the user's


class Check(NamedTuple):
    """Whether a reproducer showed what it should when it was run from a clean folder."""

    reproduces: bool
    verdict: str  # a clause about the script: "fails in the same way with Triton 3.9.0"


class Sample(Struct, kw_only=True):
    """The files of one reproducer, not yet redacted."""

    label: str  # its kernel
    script: str  # the name of the file that runs it; that file is missing if nothing can be run
    files: dict[str, str]
    check: Callable[[Mapping[str, str]], Check]
    reduction: Reduction | None = None


class Reproducers(Protocol):
    """Makes reproducers. That takes compilers and reducers, which `attach` itself does not know."""

    def variables(self, folder: Path) -> dict[str, str]:
        """Return the variables to run a command with, whose log goes in `folder`."""

    def of_command(self, command: Sequence[str], log: Path) -> list[Sample]:
        """Return the reproducer of the compile that made a command fail, if there was one."""

    def of_report(self, report: Document) -> Iterable[Sample]:
        """Return the reproducers that can be made from a report."""


class Reproduction(NamedTuple):
    """What the issue says of one reproducer. It is redacted."""

    kernel: str
    script: str | None  # its path in the zip
    check: Check | None
    reduction: Reduction | None


def redacted_files(redactor: Redactor, files: Mapping[str, str]) -> dict[str, str]:
    """Return a reproducer's files without their secrets."""
    return {
        name: (redactor.text if name.endswith(".sh") else redactor.code)(text) for name, text in files.items()
    }


def _with_verdict(script: str, check: Check) -> str:
    """Return a script that tells how its check went. One that failed it says so each time that it runs."""
    first, _, rest = script.partition("\n")
    if check.reproduces:
        return f"{first}\n# Checked by triage: {check.verdict}.\n{rest}"
    return f"{first}\nprintf '%s\\n' {escaping.quote(f'warning from triage: {check.verdict}')} >&2\n{rest}"


def add_sample(archive: Archive, sample: Sample, number: int) -> Reproduction:
    """Redact, check and add one reproducer."""
    redactor = archive.redactor
    folder = archive.name(FOLDER, f"{number}-{sample.label.partition('(')[0][:40]}")
    label = redactor.code(sample.label)
    reduction = sample.reduction and documents.redacted(redactor, sample.reduction)
    files, check = redacted_files(redactor, sample.files), None
    if sample.script in files:
        check = sample.check(files)
        check = check._replace(verdict=escaping.line(redactor.text(check.verdict)))
        files[sample.script] = _with_verdict(files[sample.script], check)
        if not check.reproduces:
            archive.warnings.append(f"{folder}/{sample.script}: {check.verdict}")
    is_whole = True
    for name, text in files.items():
        private = f"holds your source or IR: {count(len(text.splitlines()), 'line')}"
        note = check.verdict if check and name == sample.script else "" if name in OWN_FILES else private
        path = archive.name(folder, name)
        is_whole &= archive.add_or_leave_out(path, text.encode("utf-8", "replace"), archive.room // 4, note)
    return Reproduction(label, f"{folder}/{sample.script}" if check and is_whole else None, check, reduction)
