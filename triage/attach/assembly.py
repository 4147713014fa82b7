"""Makes an attachment: checks the request, collects the evidence, and writes the two files."""

import json
import os
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from triage.attach import issue, overwriting
from triage.attach.collection import environment, hang_groups
from triage.attach.collection.debuggers import is_core, string_variables
from triage.attach.collection.environment import Fact
from triage.attach.collection.evidence import Evidence, collect, rereadable
from triage.attach.packing import reports
from triage.attach.packing.archive import Archive, Entry
from triage.attach.packing.input_files import add_crash_file, add_input
from triage.attach.packing.logs import add_logs, learn_secrets
from triage.attach.packing.reproducers import Reproducers, Sample, add_sample
from triage.attach.packing.source_text import remove_source, without_quoted_code
from triage.attach.processes import Programs
from triage.attach.request import Request
from triage.findings.input.text import NotText, plain_text
from triage.model.document import Document
from triage.model.errors import TriageError
from triage.redaction import commands, documents, process
from triage.redaction.redactor import NoRedactor, Redactor
from triage.redaction.rules import identity, memory_values
from triage.report import escaping
from triage.report.load import load
from triage.text.counting import count
from triage.writing.whole_files import write_whole

KEPT_FOR_LOGS = 3_000_000
LAST_LINES = 15
LAST_BYTES = 1 << 16


class Attachment(Struct, kw_only=True):
    """The attachment that was written, and what it holds."""

    zip: Path
    text: Path
    title: str
    size: int
    entries: list[Entry]
    redacted: Counter[str] | None  # by kind; None if redaction was off
    warnings: list[str]
    has_source: bool

    def summary_lines(self) -> list[str]:
        """Return lines for the terminal that say what went in, and what was redacted or cut."""
        lines = [
            f"  {'-' if size is None else format(size, ','):>11}  {name}" + (f"  ({note})" if note else "")
            for name, size, note in self.entries
        ]
        if self.redacted is None:
            redaction = "Nothing was redacted, as you asked."
        else:
            kinds = ", ".join(f"{kind} ({times:,})" for kind, times in self.redacted.most_common())
            redaction = f"Redacted: {kinds or 'nothing was found'}."
        lines = [
            f"Attachment: {self.zip} ({count(self.size, 'byte')})",
            *lines,
            redaction,
            *["Source or IR of yours goes in, as listed above; --no-source leaves it out."] * self.has_source,
            f"Title: {self.title}",
            f"Text to paste: {self.text}",
            "Nothing was sent. Read both before you post them: anyone can read a public issue's files.",
        ]
        return list(map(escaping.line, lines))


def _check(request: Request) -> None:
    """Raise TriageError for a request that cannot succeed.

    This comes first, since the command may run for long.
    """
    if bool(request.core) != bool(request.exe):
        raise TriageError("--core and --exe go together: the core file, and the program that made it")
    if request.pid and (request.command or request.core):
        raise TriageError("--pid goes with neither a command nor --core; make an attachment for each")
    if not request.output.name or request.output.is_dir():
        raise TriageError(f"{request.output} is a folder; -o names the zip")
    folder = next(each for each in request.output.absolute().parents if each.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise TriageError(f"cannot write {request.output}: {folder} is not a folder that can be written to")
    piped = [path for path in request.logs if str(path) != "-"]
    for path in filter(None, [request.report, *piped, *request.files, request.core, request.exe]):
        if not path.exists() or not os.access(path, os.R_OK):
            reason = "permission denied" if path.exists() else "no such file"
            raise TriageError(f"cannot read {path}: {reason}")
        if path.resolve() in (request.output.resolve(), request.text.resolve()):
            raise TriageError(f"{path} is an input, and would be overwritten; choose another -o")
        if path.is_dir() and path not in (request.report, *request.files, *request.logs):
            raise TriageError(f"{path} is a folder; only --file and --log take one")
    if request.core:
        with request.core.open("rb") as core:
            if not is_core(core.read(20)):
                raise TriageError(f"{request.core} is not a core file")
    overwriting.check_replaceable(request.output, request.text)


def _redactor(request: Request, report: Document | None) -> Redactor:
    if not request.redact:
        return NoRedactor()
    from_memory = [] if request.with_locals else memory_values.FORMS
    redactor = process.redactor().extended([*from_memory, *identity.forms(identity.this_machine())])
    for secret in request.secrets:
        redactor.learn(secret, everywhere=True)
    commands.learn_arguments(redactor, request.command)
    if report:
        documents.learn_secrets(redactor, report)
    return redactor


def _add_environment(
    archive: Archive, request: Request, evidence: Evidence, programs: Programs
) -> dict[str, Fact]:
    runs_python = request.command and Path(request.command[0]).name.startswith("python")
    facts = environment.probe(programs, request.command[0] if runs_python else None)
    facts["GPU libraries loaded"] = environment.gpu_libraries(evidence.libraries())
    facts = {name: fact._replace(text=archive.redactor.text(fact.text)) for name, fact in facts.items()}
    text = "".join(f"== {name}\n{fact}\n\n" for name, fact in facts.items())
    archive.add("environment.txt", text.encode("utf-8", "replace"))
    return facts


def _run(archive: Archive, request: Request, evidence: Evidence) -> issue.Run | None:
    if not evidence.ending:
        return None
    with evidence.logs[-1].path.open("rb") as log:
        start = log.seek(max(log.seek(0, os.SEEK_END) - LAST_BYTES, 0))
        end = log.read().partition(b"\n")[2] if start else log.read()
    try:
        text = archive.redactor.text(b"".join(plain_text(iter([end]))).decode("utf-8", "replace"))
    except NotText:
        text = "(binary)"
    text = text if request.with_source else without_quoted_code(text).rstrip()
    command = commands.arguments(archive.redactor, request.command) if request.redact else request.command
    return issue.Run(list(command), str(evidence.ending), text.splitlines()[-LAST_LINES:])


def _fill(
    archive: Archive,
    request: Request,
    report: Document | None,
    evidence: Evidence,
    samples: list[Sample],
    programs: Programs,
) -> issue.Issue:
    """Add the reports, the snapshot and the environment.

    The user's files and logs then share the room that is left.
    """
    redactor = archive.redactor
    # A password is often copied to a variable whose name gives nothing away.
    for name, text in string_variables(evidence.snapshot) if evidence.snapshot else ():
        redactor.learn_variables({name: text})
    learn_secrets(redactor, evidence.logs)
    report = reports.redacted(redactor, report) if report else None
    findings = reports.redacted(redactor, evidence.findings)
    for document in filter(None, [report, findings]) if not request.with_source else ():
        remove_source(document)
    reproductions = [add_sample(archive, sample, number) for number, sample in enumerate(samples, 1)]
    reports.add_report(archive, "report", report or findings)
    if report and (evidence.logs or evidence.snapshot or evidence.hang):
        reports.add_report(archive, "findings", findings)
    if evidence.snapshot:
        snapshot = json.dumps(documents.redacted(redactor, evidence.snapshot), indent=1).encode()
        archive.add_or_leave_out("snapshot.json", snapshot, archive.room // 3)
    if evidence.hang:
        stacks = redactor.text(hang_groups.text(evidence.hang)).encode("utf-8", "replace")
        archive.add_or_leave_out("stacks.txt", stacks, archive.room // 3)
    return issue.Issue(
        zip_name=archive.file_name(request.output.name),
        title=request.title and redactor.text(request.title),
        report=report,
        findings=findings.findings,
        run=_run(archive, request, evidence),
        problems=[redactor.text(problem) for problem in evidence.problems],
        facts=_add_environment(archive, request, evidence, programs),
        reproductions=reproductions,
        entries=archive.entries,
    )


def _samples(
    request: Request, report: Document | None, evidence: Evidence, reproducers: Reproducers
) -> list[Sample]:
    if not request.with_source:
        return []
    samples = list(reproducers.of_report(report)) if report else []
    if evidence.ending and evidence.ending.status:
        samples[:0] = reproducers.of_command(request.command, evidence.logs[-1].path)
    return samples


def assemble(
    request: Request, programs: Programs, reproducers: Reproducers, say: Callable[[str], None]
) -> Attachment:
    """Write the zip and the text to paste. `say` gets a line of progress at each slow step."""
    _check(request)
    report = load(request.report) if request.report else None
    archive = Archive(
        _redactor(request, report),
        with_locals=request.with_locals or not request.redact,
        with_source=request.with_source,
    )
    with tempfile.TemporaryDirectory(prefix="triage-attach-") as folder:
        variables = reproducers.variables(Path(folder)) if request.command and request.with_source else {}
        evidence = collect(request, programs, Path(folder), variables, say)
        samples = _samples(request, report, evidence, reproducers)
        described = _fill(archive, request, report, evidence, samples, programs)
        reserved = KEPT_FOR_LOGS if evidence.logs else 0
        for path in request.files:
            add_input(archive, Path(os.path.abspath(path)).name, rereadable(path, Path(folder)), reserved)
        for path in evidence.crash_files if request.with_source else ():
            add_crash_file(archive, path, reserved)
        add_logs(archive, evidence.logs, evidence.findings)
    text = overwriting.with_checksum(issue.render(described).encode("utf-8", "replace"))
    data = archive.finish(text)
    overwriting.check_replaceable(request.output, request.text)  # again, since the command may have made one
    write_whole({request.output: [data], request.text: [text]})
    private = [
        *(each.files for each in samples),
        evidence.crash_files,
        report and reports.source_note(report),
    ]
    return Attachment(
        zip=request.output,
        text=request.text,
        title=issue.title(described),
        size=len(data),
        entries=archive.entries,
        redacted=archive.redactor.counts if request.redact else None,
        warnings=[*described.problems, *archive.warnings],
        has_source=request.with_source and any(private),
    )
