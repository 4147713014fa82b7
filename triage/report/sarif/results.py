"""Turns a document's kernels, findings and culprits into SARIF results.

GitHub opens an alert for every result, whatever its `baselineState`, and closes one when it is no longer
listed. So fixed findings and unchanged kernels are left out.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from triage.model.bisection import Bisection
from triage.model.comparison import Comparison, Inventory, KernelRow
from triage.model.document import Document
from triage.model.effect import SourceLine
from triage.model.explanation import Explanation
from triage.model.finding import Finding
from triage.model.reduction import Reduction
from triage.model.source_change import FileEdit
from triage.report import contents, escaping
from triage.report.causes import problems
from triage.report.sarif.parts import Json, is_absolute, location, message
from triage.report.short_names import ShortNames
from triage.report.wording import bisections, changes, effects, explanations, logs, overview, source_changes
from triage.report.wording.changes import stable_hash
from triage.text.counting import some

FINGERPRINT = "gpuTriage/v1"
RELATED_SHOWN = 100  # GitHub keeps no more
LINKS_SHOWN = 5
FINDING_STATES = {"new": "new", "existing": "unchanged"}
KERNEL_STATES = {"changed": "updated", "renamed": "updated", "added": "new", "removed": "new"}
# "src/a.hip:12", "$SOURCE/src/a.hip:12:3"
SOURCE_LINE = re.compile(r"(?:\$SOURCE/)?(.+?):(\d{1,9})(?::\d+)?")
# Where headers of the toolchain, and files that a build fetched or made, are.
NOT_THE_PROJECT = ("/usr/", "/opt/", "$")


def _result(
    rule: str,
    level: str,
    text: str,
    key: str,
    place: Json,
    related: Sequence[tuple[str, Json]] = (),
    **more: object,
) -> Json:
    """Return a result. `key` is its identity, and `related` holds a text and a location for each link."""
    result: Json = {
        "ruleId": rule,
        "level": level,
        "message": message(text, [words for words, _ in related[:LINKS_SHOWN]]),
        "locations": [place],
        # GitHub reads only the second. A hash of the source line would merge a template's instances into one
        # alert, and start a new alert whenever the line was edited.
        "partialFingerprints": {FINGERPRINT: key, "primaryLocationLineHash": f"{stable_hash(key)}:1"},
    }
    if level == "none":
        result["kind"] = "informational"
    if related:
        result["relatedLocations"] = [
            where | {"id": index, "message": message(words)}
            for index, (words, where) in enumerate(related[:RELATED_SHOWN])
        ]
    return result | {name: value for name, value in more.items() if value}


def _finding_location(finding: Finding) -> Json:
    if finding.file:
        return location(finding.file, finding.line, finding.column)
    return location(finding.log or ".", finding.log_line)


def _finding_text(finding: Finding, lead: str, cause: Finding | None) -> str:
    details = [f"{label}: {value}" for label, value in logs.finding_details(finding)]
    origin = f"Follows from: {logs.brief_finding(cause)}" if cause else None
    return "\n".join(filter(None, [lead + finding.message, origin, *details, *finding.stack, finding.hint]))


def _findings(findings: Sequence[Finding]) -> Iterator[Json]:
    """Yield a result for each finding that is still there.

    A likely cause comes first, with its consequences as related locations.
    """
    seen = Counter[str]()

    def result(finding: Finding, text: str, related: Sequence[tuple[str, Json]] = (), **more: object) -> Json:
        key = finding.fingerprint or stable_hash(
            finding.category, finding.file, finding.flag, finding.message
        )
        return _result(
            "/".join(filter(None, [finding.category, escaping.line(finding.flag or "")])),
            finding.severity,
            text,
            changes.numbered(key, seen),
            _finding_location(finding),
            related,
            baselineState=FINDING_STATES.get(finding.status or ""),
            occurrenceCount=finding.count,
            **more,
        )

    for finding, consequences in problems(each for each in findings if each.status != "fixed"):
        related = [(f"Led to: {each.message}", _finding_location(each)) for each in consequences]
        text = _finding_text(finding, "Likely cause: " if related else "", None)
        yield result(finding, text, related, properties=related and {"likelyCause": True})
        for each in consequences:
            yield result(each, _finding_text(each, "", finding), properties={"causedBy": finding.fingerprint})


def _kernel_location(name: str, symbol: str, origin: str, source: SourceLine | None = None) -> Json:
    """Locate a kernel at a source line if one is known, and otherwise at the file that holds it."""
    place = location(source.file, source.line) if source else location(origin.partition("!")[0] or ".")
    return place | {
        "logicalLocations": [{"fullyQualifiedName": name, "decoratedName": symbol, "kind": "function"}]
    }


def _source_lines(row: KernelRow, edits: Sequence[FileEdit]) -> Iterator[SourceLine]:
    """Yield the lines that a kernel's result could be placed on, the most telling first."""
    yield from (line for signal in row.signals if signal.effect == "worse" for line in signal.lines)
    if row.definition:
        yield row.definition
    for stage in row.stages:
        matches = map(SOURCE_LINE.fullmatch, dict.fromkeys(stage.new_locations.values()))
        yield from (SourceLine(match[1], int(match[2])) for match in matches if match)
    yield from (SourceLine(edit.path, edit.line or 1) for edit in edits)


def _best_source_line(row: KernelRow, edits: Sequence[FileEdit]) -> SourceLine | None:
    """Choose a line that the repository has, if there is one, since GitHub can show no other."""
    lines = [line for line in _source_lines(row, edits) if not line.file.startswith(NOT_THE_PROJECT)]
    return min(lines, key=lambda line: is_absolute(line.file), default=None)


def _edited_places(edits: Sequence[FileEdit]) -> list[tuple[str, Json]]:
    return [(f"Edited: {edit.path}", location(edit.path, edit.line)) for edit in edits]


def _kernel_text(row: KernelRow, what: str, short: ShortNames) -> str:
    facts = [
        *effects.signal_summaries(row),
        ", ".join(changes.resource_changes(row)),
        effects.timing(row),
        f"was {short[row.old_name]}" if row.old_name else "",
        *changes.explanation(row),
        source_changes.flags_note(row),
    ]
    where = f" on {row.target}" if row.target else ""
    return ": ".join(filter(None, [f"{short[row.name]} {what}{where}", "; ".join(filter(None, facts))]))


def _comparison(comparison: Comparison) -> Iterator[Json]:
    short = changes.labels(comparison.kernels)
    existing = {edit.path: edit for edit in comparison.source_changes if edit.status != "removed"}
    build_scripts = [edit for edit in existing.values() if edit.is_build_script]
    for row, key in zip(comparison.kernels, changes.identities(comparison.kernels), strict=True):
        if row.status == "unchanged":
            continue
        what = "regressed" if row.is_regression else row.status
        doubt = " or hidden by a gap" if what in ("added", "removed") and not comparison.complete else ""
        edits = [existing[path] for path in row.edited_files if path in existing]
        if row.added_flags or row.removed_flags:
            edits += build_scripts
        yield _result(
            f"kernel/{what}",
            "warning" if row.is_regression else "note",
            _kernel_text(row, what + doubt, short),
            key,
            _kernel_location(row.name, row.symbol, row.origin, _best_source_line(row, edits)),
            _edited_places(edits[:LINKS_SHOWN]),
            baselineState=KERNEL_STATES[row.status],
        )
    for unit in comparison.outside_kernels:
        yield _result(
            "outside-kernels",
            "note",
            f"{unit.name} {unit.status}",
            stable_hash(unit.name, unit.target, unit.origin),
            _kernel_location(unit.name, unit.name, unit.origin),
            baselineState=KERNEL_STATES.get(unit.status),
        )


def _inventory(inventory: Inventory) -> Iterator[Json]:
    for row, key in zip(inventory.kernels, changes.identities(inventory.kernels), strict=True):
        facts = ", ".join(filter(None, [row.target, *changes.usage(row.resources)]))
        place = _kernel_location(row.name, row.symbol, row.origin)
        yield _result(
            "kernel/resources", "none", f"{escaping.cut_middle(row.name, 200)}: {facts}", key, place
        )


def _bisection(bisection: Bisection) -> Iterator[Json]:
    if suspects := [bisection.culprit] if bisection.culprit else bisection.candidates:
        inside = [bisections.submodule_result(bisection.submodule)] if bisection.submodule else []
        text = "\n".join([overview.verdict(bisection), *suspects, *inside])
        if bisection.submodule:  # its files are another repository's
            edited, place = [], location(bisection.submodule.path)
        else:
            edited = _edited_places([edit for edit in bisection.patch if edit.status != "removed"])
            place = edited[0][1] if edited else location(".")
        yield _result(
            "bisect", "warning", text, stable_hash(*suspects), place, edited[1:], baselineState="new"
        )
    for change in bisections.changes_of(bisection):
        text = f"{bisections.commit_with_path(change)} changed {some(change.kernels, 10)}"
        key = stable_hash(change.commit, "each")
        yield _result("bisect", "warning", text, key, location(change.path or "."), baselineState="new")


def _explanation(explanation: Explanation) -> Iterator[Json]:
    for kernel in explanation.kernels:
        places = [location(hunk.file, hunk.line) for hunk in kernel.hunks]
        places += [location(cost.file, cost.line) for cost in kernel.lines]
        found = (f"{each.label}: {each.text}" for each in explanations.findings(kernel))
        text = "\n".join([explanations.title(kernel, escaping.cut_middle(kernel.name, 200)), *found])
        key = stable_hash(kernel.symbol, kernel.target, "why")
        yield _result("why", "note", text, key, places[0] if places else location("."))


def _reduction(reduction: Reduction) -> Json:
    facts = (f"{label}: {text}" for label, text in overview.header_facts(reduction))
    key = stable_hash(reduction.failure, reduction.unit, "reduce")
    return _result("reduce", "note", "\n".join([overview.verdict(reduction), *facts]), key, location("."))


def results_of(document: Document) -> Iterator[Json]:
    """Yield the results of any kind of document, in the order of its report."""
    if isinstance(document, Bisection):
        yield from _bisection(document)
    if explanation := contents.explanation_of(document):
        yield from _explanation(explanation)
    if isinstance(document, Reduction):
        yield _reduction(document)
    if isinstance(document, Inventory):
        yield from _inventory(document)
    if comparison := contents.comparison_of(document):
        yield from _comparison(comparison)
    yield from _findings(contents.findings_of(document))
