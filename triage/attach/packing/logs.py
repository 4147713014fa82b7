"""Adds logs to the zip as plain text, cut if they must be."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from triage.attach.collection.evidence import Log
from triage.attach.packing.archive import Archive
from triage.attach.packing.excerpts import excerpt
from triage.attach.packing.source_text import without_quoted_code
from triage.findings.input.text import NotText, plain_text
from triage.findings.input.unpack import Unpacker
from triage.model.errors import Unreadable
from triage.model.finding import Findings
from triage.redaction.redactor import Redactor

LARGEST = 20_000_000  # of one log's text; nobody reads more
SMALLEST = 4000
START_BYTES = 4 << 20
PACKED_SUFFIXES = (".gz", ".zst", ".xz")


def learn_secrets(redactor: Redactor, logs: Sequence[Log]) -> None:
    """Teach the redactor the secrets that each log sets at its start, before a finding quotes one."""
    for log in logs:
        with log.path.open("rb") as stream:
            for _, chunks in Unpacker().logs(stream, log.name):
                start = bytearray()
                with suppress(Unreadable):  # `add_logs` reports the damage
                    for chunk in plain_text(chunks):
                        start += chunk
                        if len(start) >= START_BYTES:
                            break
                redactor.learn_from_log(start.decode("utf-8", "replace"))


def _until_damage(chunks: Iterator[bytes], damage: list[str]) -> Iterator[bytes]:
    try:
        yield from plain_text(chunks)
    except NotText:
        raise
    except Unreadable as error:
        damage.append(f"not read to its end: {error}")


def add_excerpt(
    archive: Archive, name: str, chunks: Iterator[bytes], finding_lines: Sequence[int], room: int
) -> None:
    """Add as much of a log as fits in `room`, keeping its start, its end and the lines of its findings."""
    damage: list[str] = []
    try:
        # Redaction can lengthen text, and random text hardly compresses.
        kept = excerpt(
            _until_damage(chunks, damage), finding_lines, max(min(room * 9 // 10, LARGEST), SMALLEST)
        )
    except NotText:
        archive.leave_out(name, "it is binary, so it cannot be redacted; --file attaches it as it is")
        return
    note = "; ".join(filter(None, [kept.note(), *damage]))
    text = kept.text.decode("utf-8", "surrogateescape")
    if not archive.add_text(name, text if archive.with_source else without_quoted_code(text), note):
        archive.leave_out(name, "the zip is full")


def add_logs(archive: Archive, logs: Sequence[Log], findings: Findings) -> None:
    """Add the logs. Small ones go first, so that what they leave of their share goes to the large ones."""
    waiting = max(len(findings.logs), 1)
    for log in sorted(logs, key=lambda log: log.path.stat().st_size):
        with log.path.open("rb") as stream:
            for label, chunks in Unpacker().logs(stream, log.name):
                lines = [each.log_line for each in findings.findings if each.log == label and each.log_line]
                plain = label.rpartition(".")[0] if label.endswith(PACKED_SUFFIXES) else label
                add_excerpt(
                    archive,
                    archive.name("logs", *(plain.split("/") if "/" in log.name else [plain])),
                    chunks,
                    lines,
                    archive.room // waiting,
                )
                waiting = max(waiting - 1, 1)
