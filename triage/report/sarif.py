"""Renders a document as SARIF 2.1.0, for code scanning services and editors."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

import msgspec

from triage.model.bisection import Bisection
from triage.model.comparison import Comparison, Inventory, KernelRow
from triage.model.document import Document
from triage.model.finding import Finding
from triage.report import changes, contents, effects, escaping, json_text, wording
from triage.report.causes import problems
from triage.report.changes import stable_hash
from triage.text.counting import some

Json = dict[str, Any]

SCHEMA_URI = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
FINGERPRINT = "gpuTriage/v1"
RELATED_SHOWN = 100
FINDING_STATES = {"new": "new", "existing": "unchanged", "fixed": "absent"}
KERNEL_STATES = {
    "changed": "updated",
    "renamed": "updated",
    "added": "new",
    "removed": "absent",
    "unchanged": "unchanged",
}
RULES = {
    "kernel/regressed": "A kernel's resources or machine code show that it may have become slower.",
    "kernel/changed": "A kernel's code, or something that it reaches, changed.",
    "kernel/added": "A kernel was added.",
    "kernel/removed": "A kernel was removed.",
    "kernel/renamed": "A kernel has a new name and the same code.",
    "kernel/unchanged": "A kernel is the same on both sides.",
    "kernel/resources": "The resources that a kernel uses.",
    "outside-kernels": "Launch code or an exported device function changed.",
    "test": "A test failed.",
    "other": "A line of a log reports a failure, in a form that triage does not know.",
    "bisect": "The commit that a bisection found.",
}
# "C:/src/a.cpp"
WINDOWS_PATH = re.compile(r"[A-Za-z]:/")
# "src/a.hip:12", "src/a.hip:12:3"
SOURCE_LINE = re.compile(r"(.+?):(\d{1,9})(?::\d+)?")


def _message(text: str) -> Json:
    """Return a SARIF message. Braces and [a](b) are escaped, since they mark placeholders and links."""
    text = escaping.block(escaping.cut(text, 4000)).replace("{", "{{").replace("}", "}}").replace("](", "] (")
    return {"text": text or "(no message)"}


def _location(file: str, line: int | None = None, column: int | None = None) -> Json:
    path = file.replace("\\", "/")
    if WINDOWS_PATH.match(path):
        artifact = {"uri": f"file:///{path[:2]}{quote(path[2:], errors='replace')}"}
    elif path.startswith("/"):
        artifact = {"uri": f"file://{quote(path, errors='replace')}"}
    else:
        artifact = {"uri": quote(path, errors="replace"), "uriBaseId": "%SRCROOT%"}
    place: Json = {"artifactLocation": artifact}
    if line and line > 0:
        place["region"] = {"startLine": line, **({"startColumn": column} if column and column > 0 else {})}
    return {"physicalLocation": place}


def _result(rule: str, level: str, text: str, key: str, location: Json, **more: object) -> Json:
    result: Json = {
        "ruleId": rule,
        "level": level,
        "message": _message(text),
        "locations": [location],
        "partialFingerprints": {FINGERPRINT: key},
    }
    if level == "none":
        result["kind"] = "informational"
    return result | {name: value for name, value in more.items() if value}


def _finding_location(finding: Finding) -> Json:
    if finding.file:
        return _location(finding.file, finding.line, finding.column)
    return _location(finding.log or ".", finding.log_line)


def _finding_text(finding: Finding, lead: str, cause: Finding | None) -> str:
    details = [f"{label}: {value}" for label, value in wording.finding_details(finding)]
    origin = f"Follows from: {wording.brief_finding(cause)}" if cause else None
    return "\n".join(filter(None, [lead + finding.message, origin, *details, *finding.stack, finding.hint]))


def _findings(findings: Sequence[Finding]) -> Iterator[Json]:
    """Yield a result for each finding.

    A likely cause comes first, with its consequences as related locations.
    """
    seen = Counter[str]()

    def result(finding: Finding, text: str, **more: object) -> Json:
        key = finding.fingerprint or stable_hash(
            finding.category, finding.file, finding.flag, finding.message
        )
        return _result(
            "/".join(filter(None, [finding.category, escaping.line(finding.flag or "")])),
            finding.severity,
            text,
            changes.numbered(key, seen),
            _finding_location(finding),
            baselineState=FINDING_STATES.get(finding.status or ""),
            occurrenceCount=finding.count,
            **more,
        )

    for finding, consequences in problems(findings):
        related = [
            _finding_location(each) | {"id": number, "message": _message(f"Led to: {each.message}")}
            for number, each in enumerate(consequences[:RELATED_SHOWN])
        ]
        text = _finding_text(finding, "Likely cause: " if related else "", None)
        yield result(finding, text, relatedLocations=related, properties=related and {"likelyCause": True})
        for each in consequences:
            yield result(each, _finding_text(each, "", finding), properties={"causedBy": finding.fingerprint})


def _kernel_location(name: str, symbol: str, origin: str, source: str = "") -> Json:
    """Locate a kernel at its source line if debug info gives one, and otherwise at the file that holds it."""
    match = SOURCE_LINE.fullmatch(source)
    location = _location(match[1], int(match[2])) if match else _location(origin.partition("!")[0] or ".")
    return location | {
        "logicalLocations": [{"fullyQualifiedName": name, "decoratedName": symbol, "kind": "function"}]
    }


def _source(row: KernelRow) -> str:
    """Return the source line of the weightiest bad signal, or else the first line of a diff."""
    signalled = (
        f"{line.file}:{line.line}" for each in row.signals if each.effect == "worse" for line in each.lines
    )
    return next(signalled, "") or next(
        (place for stage in row.stages for place in stage.new_locations.values()), ""
    )


def _comparison(comparison: Comparison) -> Iterator[Json]:
    short = changes.labels(comparison.kernels)
    for row, key in zip(comparison.kernels, changes.identities(comparison.kernels), strict=True):
        what = "regressed" if row.is_regression else row.status
        was = [f"was {short[row.old_name]}"] if row.old_name else []
        numbers = ", ".join(changes.resource_changes(row))
        facts = "; ".join(
            filter(
                None,
                [
                    numbers,
                    *effects.signal_summaries(row),
                    effects.timing(row),
                    *was,
                    *changes.explanation(row),
                ],
            )
        )
        where = f" on {row.target}" if row.target else ""
        yield _result(
            f"kernel/{what}",
            {"regressed": "warning", "unchanged": "none"}.get(what, "note"),
            f"{short[row.name]} {what}{where}" + (facts and f": {facts}"),
            key,
            _kernel_location(row.name, row.symbol, row.origin, _source(row)),
            baselineState=KERNEL_STATES[row.status],
        )
    for unit in comparison.outside_kernels:
        location = _kernel_location(unit.name, unit.name, unit.origin)
        key = stable_hash(unit.name, unit.target, unit.origin)
        state = KERNEL_STATES[unit.status]
        yield _result(
            "outside-kernels", "note", f"{unit.name} {unit.status}", key, location, baselineState=state
        )


def _inventory(inventory: Inventory) -> Iterator[Json]:
    for row, key in zip(inventory.kernels, changes.identities(inventory.kernels), strict=True):
        facts = ", ".join(filter(None, [row.target, *changes.usage(row.resources)]))
        location = _kernel_location(row.name, row.symbol, row.origin)
        yield _result(
            "kernel/resources", "none", f"{escaping.cut_middle(row.name, 200)}: {facts}", key, location
        )


def _bisection(bisection: Bisection) -> Iterator[Json]:
    texts = {}
    if suspects := [bisection.culprit] if bisection.culprit else bisection.candidates:
        inside = [wording.submodule_result(bisection.submodule)] if bisection.submodule else []
        texts[stable_hash(*suspects)] = "\n".join([wording.verdict(bisection), *suspects, *inside])
    for change in wording.changes_of(bisection):
        kernels = some(change.kernels, 10)
        texts[stable_hash(change.commit, "each")] = f"{wording.commit_with_path(change)} changed {kernels}"
    for key, text in texts.items():
        yield _result("bisect", "warning", text, key, _location("."), baselineState="new")


def _results(document: Document) -> Iterator[Json]:
    if isinstance(document, Bisection):
        yield from _bisection(document)
    if isinstance(document, Inventory):
        yield from _inventory(document)
    if comparison := contents.comparison_of(document):
        yield from _comparison(comparison)
    yield from _findings(contents.findings_of(document))


def _rule(name: str) -> Json:
    category, _, flag = name.partition("/")
    text = RULES.get(name) or f"A {category} finding" + (f" ({flag})." if flag else ".")
    return {"id": name, "shortDescription": {"text": _message(text)["text"]}}


def render(document: Document) -> str:
    """Return the document as a SARIF log with one run."""
    results = bytearray()  # as dictionaries, a large library's take five times the memory
    rule_names: dict[str, None] = {}
    for result in _results(document):
        results += b"," * bool(results) + json_text.encode(result)
        rule_names[result["ruleId"]] = None
    rules = list(map(_rule, rule_names))
    levels = {"kernels": "error", "detail": "note"}
    invocation = {
        "executionSuccessful": document.complete,
        "commandLine": escaping.shell(document.command),
        "toolExecutionNotifications": [
            {"level": levels.get(gap.hides, "warning"), "message": _message(gap.message)}
            for gap in contents.gaps_of(document)
        ],
    }
    run = {
        "tool": {"driver": {"name": "gpu-triage", "version": version("gpu-triage"), "rules": rules}},
        "invocations": [invocation],
        "results": [],
        "properties": {"verdict": escaping.line(wording.verdict(document))},
    }
    frame = json_text.encode({"$schema": SCHEMA_URI, "version": "2.1.0", "runs": [run]})
    before, key, after = frame.partition(b'"results":[')
    results[:0] = before + key
    results += after + b"\n"
    if len(results) <= json_text.LARGEST_INDENTED:
        return msgspec.json.format(results).decode() + "\n"
    return results.decode()
