"""Renders a document as SARIF 2.1.0, within what GitHub's code scanning accepts."""

import heapq
import zlib
from importlib.metadata import version
from typing import NamedTuple

import msgspec

from triage.model.document import Document
from triage.report import contents, escaping, json_text
from triage.report.sarif.parts import SOURCE_ROOT, Json, message
from triage.report.sarif.results import results_of
from triage.report.sarif.rules import rule
from triage.report.wording import overview
from triage.text.counting import count

SCHEMA_URI = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
# GitHub rejects a file with more than 25,000 results, or of more than 10 MB after gzip.
MOST_RESULTS = 25_000
LARGEST_COMPRESSED = 9_000_000
LEVELS = ("error", "warning", "note", "none")


class _Encoded(NamedTuple):
    """A result as JSON text, which takes a fifth of a dictionary's memory. The most important sorts first."""

    is_old: bool
    level: int
    position: int
    rule_name: str
    text: bytes


def _most_important(document: Document) -> tuple[list[_Encoded], int]:
    """Return as many results as a run may hold, the most important first, and how many there were."""
    total = 0

    def encoded(result: Json) -> _Encoded:
        nonlocal total
        total += 1
        is_old = result.get("baselineState") == "unchanged"
        return _Encoded(
            is_old, LEVELS.index(result["level"]), total, result["ruleId"], json_text.encode(result)
        )

    return heapq.nsmallest(MOST_RESULTS, map(encoded, results_of(document))), total


def _notifications(document: Document, left_out: int) -> list[Json]:
    levels = {"kernels": "error", "detail": "note"}
    notes = [(levels.get(gap.hides, "warning"), gap.message) for gap in contents.gaps_of(document)]
    if left_out:
        text = f"This file leaves out the least important {count(left_out, 'result')}, to stay within"
        notes.append(("warning", f"{text} GitHub's limits. The JSON report has them all."))
    return [{"level": level, "message": message(text)} for level, text in notes]


def _log(document: Document, results: list[_Encoded], total: int) -> bytes:
    results = sorted(results, key=lambda each: each.position)
    rules = list(map(rule, dict.fromkeys(each.rule_name for each in results)))
    invocation = {
        "executionSuccessful": document.complete,
        "commandLine": escaping.shell(document.command),
        "toolExecutionNotifications": _notifications(document, total - len(results)),
    }
    run = {
        "tool": {"driver": {"name": "gpu-triage", "version": version("gpu-triage"), "rules": rules}},
        "invocations": [invocation],
        "originalUriBaseIds": {SOURCE_ROOT: {"description": message("The top of the repository.")}},
        "results": [],
        "properties": {"verdict": escaping.line(overview.verdict(document))},
    }
    frame = json_text.encode({"$schema": SCHEMA_URI, "version": "2.1.0", "runs": [run]})
    before, key, after = frame.partition(b'"results":[')
    return b"".join([before, key, b",".join(each.text for each in results), after])


def render(document: Document) -> str:
    """Return the document as a SARIF log with one run."""
    results, total = _most_important(document)
    log = _log(document, results, total)
    # The fastest compression gives the largest size that an uploader could get.
    while results and len(log) > LARGEST_COMPRESSED and len(zlib.compress(log, 1)) > LARGEST_COMPRESSED:
        del results[len(results) * 3 // 4 :]
        log = _log(document, results, total)
    if len(log) <= json_text.LARGEST_INDENTED:
        log = msgspec.json.format(log)
    return log.decode() + "\n"
