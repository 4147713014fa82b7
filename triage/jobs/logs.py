"""`triage log`: the findings of some logs, alone or against a baseline."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from io import BufferedReader
from typing import cast

from triage.compare.logs.calls import compare_calls
from triage.compare.logs.findings import compare_findings, group_nodiscard
from triage.findings.ignore import Ignore, apply_ignores
from triage.findings.input.folders import files_of
from triage.findings.results.collector import Collector
from triage.findings.scanner.scan import scan_into
from triage.model.document import Document, Gap
from triage.model.errors import TriageError
from triage.model.finding import Findings
from triage.text.decoding import decode, printable
from triage.text.progress_bar import ProgressBar

STANDARD_INPUT = "-"
# {"kind": "findings", "schema": 1, ...   or with its keys sorted
_REPORT_START = re.compile(
    r'\s*\{\s*"(?:kind": ?"(?:findings|comparison|inventory|bisection|explanation|reduction)"|schema": ?\d|'
    r'(?:baseline|calls)":|command": ?\[)'
)


def _open(path: str) -> AbstractContextManager[BufferedReader]:
    return nullcontext(cast(BufferedReader, sys.stdin.buffer)) if path == STANDARD_INPUT else open(path, "rb")


def _is_report(stream: BufferedReader) -> bool:
    return bool(_REPORT_START.match(decode(stream.peek(256)[:256])))


def _scan_stream(
    collector: Collector, stream: BufferedReader, path: str, bar: ProgressBar | None = None
) -> None:
    name = "standard input" if path == STANDARD_INPUT else printable(path)
    if _is_report(stream):
        raise TriageError(f"{name} is a saved report, not a log; give it to --baseline or `triage report`")
    if not stream.peek(1):
        collector.gaps.append(
            Gap(f"{name} is empty; compilers and runtimes write to standard error", "detail")
        )
    scan_into(collector, stream, name, bar)


def read_logs(paths: Sequence[str], roots: Sequence[str] = ()) -> Findings:
    """Scan files, folders of them, or standard input. A problem that several logs show is one finding."""
    collector = Collector(roots)
    for path in paths:
        files = list(files_of(path))
        if not files:
            raise TriageError(f"{path} holds no files")
        with ProgressBar("reading", sum(map(os.path.getsize, filter(os.path.isfile, files)))) as bar:
            for file in files:
                with _open(file) as stream:
                    _scan_stream(collector, stream, file, bar)
    return collector.document()


def _holds_report(path: str) -> bool:
    """Return whether a path is a folder that -o saved, or an attachment."""
    import zipfile

    from triage.report.load import REPORT

    if os.path.isdir(path):
        return os.path.isfile(os.path.join(path, REPORT))
    if not os.path.isfile(path) or not zipfile.is_zipfile(path):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return REPORT in archive.namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return False


def _from_report(report: Document, path: str) -> Findings:
    """Return the findings of a report's newer side. What it listed as fixed is no part of the baseline."""
    from triage.model.comparison import Comparison

    if not isinstance(report, Findings | Comparison):
        raise TriageError(f"{path} has no findings: a baseline is a log, or a report of `log` or `compare`")
    return Findings(
        findings=[finding for finding in report.findings if finding.status != "fixed"],
        calls=[call for call in report.calls if call.status != "gone"]
        if isinstance(report, Findings)
        else [],
        gaps=[Gap(gap.message, "detail") for gap in report.gaps if gap.hides == "findings"],
    )


def read_baseline(path: str, roots: Sequence[str] = ()) -> Findings:
    """Return the findings of a baseline, which is a log, a folder of logs, or a saved report."""
    from triage.report import load

    if _holds_report(path):
        return _from_report(load.load(path), path)
    if os.path.isdir(path):
        return read_logs([path], roots)
    with _open(path) as stream:  # only once, since it may be a pipe
        if _is_report(stream):
            return _from_report(load.decode(stream.read(), path), path)
        collector = Collector(roots)
        _scan_stream(collector, stream, path)
        return collector.document()


def triage_logs(
    paths: Sequence[str], baseline: str | None, roots: Sequence[str], ignores: Sequence[Ignore]
) -> Findings:
    """Return the findings of some logs, each marked as new or existing if there is a baseline."""
    if [*paths, baseline].count(STANDARD_INPUT) > 1:
        raise TriageError("standard input can be read only once")
    old = None if baseline is None else read_baseline(baseline, roots)
    document = read_logs(paths, roots)
    document.findings, document.ignored = apply_ignores(document.findings, ignores)
    if old is not None:
        document.baseline = printable(baseline or "")
        document.findings = compare_findings(apply_ignores(old.findings, ignores)[0], document.findings)
        document.calls = compare_calls(old.calls, document.calls)
        document.add_gaps([Gap(f"baseline: {gap.message}", gap.hides) for gap in old.gaps])
    document.nodiscard = group_nodiscard(document.findings)
    return document
