"""Marks findings as new, fixed or existing against a baseline, and groups the nodiscard violations."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from triage.compare.logs.moved_files import Places, moved_files
from triage.findings.identity import portable_wording, source_text, without_temporaries
from triage.model.finding import DroppedResults, Finding
from triage.redaction.findings import distinguished, original_digest

# 'spare' in "unused variable 'spare'"
_QUOTED = re.compile(r"'([^']*)'")
_NUMBER = re.compile(r"\b\d+\b")
_MAX_CANDIDATES = 50
_MAX_EDIT_DISTANCE = 20  # lines


class _Entry(Struct):
    finding: Finding
    file: str | None  # under its new name
    wording: str
    source: str
    kind: str | None  # what stays when another compiler version rewords the message
    paired: bool = False


def _entry(finding: Finding) -> _Entry:
    kind = "nodiscard" if finding.category == "nodiscard" else finding.flag and finding.flag.partition("=")[0]
    # A test is known by its name. Its file is missing from a brief log, and may be a helper's.
    file = None if finding.test else finding.file and without_temporaries(finding.file)
    wording = distinguished(portable_wording(finding), finding)
    return _Entry(finding, file, wording, source_text(finding), kind)


def _callee(entry: _Entry) -> str | None:
    return entry.finding.callee and entry.finding.callee.rpartition("::")[2]


def _top_frames(entry: _Entry) -> tuple[str, ...]:
    return tuple(entry.finding.stack[:3])


def _same_subject(old: _Entry, new: _Entry) -> bool:
    """Return False if two findings name different calls, variables or functions."""
    if old.kind == "nodiscard":
        return not (_callee(old) and _callee(new)) or _callee(old) == _callee(new)
    if old.finding.stack and new.finding.stack:
        return old.finding.stack[0] == new.finding.stack[0]
    names = [set(_QUOTED.findall(entry.wording)) for entry in (old, new)]
    return names[0] <= names[1] or names[1] <= names[0]


def _always(old: _Entry, new: _Entry) -> bool:
    return True


def _edited(old: _Entry, new: _Entry) -> bool:
    """Whether one finding's line may be the other's, edited. Far away, other text is another dropped call."""
    is_other_text = old.kind == "nodiscard" and old.source and new.source and old.source != new.source
    is_far = abs((old.finding.line or 0) - (new.finding.line or 0)) > _MAX_EDIT_DISTANCE
    return not (is_other_text and is_far) and _same_subject(old, new)


def _reworded_in_place(old: _Entry, new: _Entry) -> bool:
    return not (old.source and new.source and old.source != new.source) and _same_subject(old, new)


# From the surest sign that two findings of one file are the same to the weakest. None never pairs.
_RULES: list[tuple[Callable[[_Entry], Hashable], Callable[[_Entry, _Entry], bool]]] = [
    (lambda e: (e.wording, e.source, _top_frames(e)), _always),
    (lambda e: (e.kind, e.source) if e.kind and e.source else None, _same_subject),
    (lambda e: original_digest(e.finding), _always),  # one of the two was saved without its secrets
    (lambda e: e.wording, _edited),
    (lambda e: (e.kind, _callee(e)) if _callee(e) else None, _edited),
    (lambda e: (e.kind, _NUMBER.sub("", e.wording)) if e.kind else None, _edited),
    (lambda e: (e.kind, e.finding.line) if e.kind and e.finding.line else None, _reworded_in_place),
]


def _closest_run(few: list[_Entry], many: list[_Entry]) -> list[_Entry]:
    """Sort `many` so that those most likely to be the same as `few` come first: at their lines, or
    spaced alike.
    """
    lines = [entry.finding.line or 0 for entry in few]
    others = {entry.finding.line or 0 for entry in many}
    shifts = {0} | {line - lines[0] for line in sorted(others)[:_MAX_CANDIDATES]}
    shift = max(shifts, key=lambda shift: (sum(line + shift in others for line in lines), -abs(shift)))
    wanted = {line + shift for line in lines}
    return sorted(many, key=lambda entry: (entry.finding.line or 0) not in wanted)


def _pair_group(old: list[_Entry], new: list[_Entry], accepts: Callable[[_Entry, _Entry], bool]) -> None:
    if len(old) < len(new):
        new = _closest_run(old, new)
    elif len(new) < len(old):
        old = _closest_run(new, old)
    waiting = old[::-1]
    for entry in new:
        for back in range(1, min(len(waiting), _MAX_CANDIDATES) + 1):
            if accepts(waiting[-back], entry):
                waiting.pop(-back).paired = entry.paired = True
                break


def _pair(old: list[_Entry], new: list[_Entry]) -> None:
    for key_of, accepts in _RULES:
        groups: defaultdict[Hashable, tuple[list[_Entry], list[_Entry]]] = defaultdict(lambda: ([], []))
        for side, entries in enumerate((old, new)):
            for entry in entries:
                if not entry.paired and (key := key_of(entry)) is not None:
                    # -Werror makes no new problem of a warning, but elsewhere an error is another message.
                    severity = None if entry.kind else entry.finding.severity
                    groups[entry.finding.category, severity, entry.file, key][side].append(entry)
        for olds, news in groups.values():
            if olds and news:
                _pair_group(olds, news, accepts)


def _places(entries: list[_Entry]) -> Places:
    by_file: defaultdict[str, set[tuple[int | None, str]]] = defaultdict(set)
    for entry in entries:
        if entry.file:
            by_file[entry.file].add((entry.finding.line, entry.source))
    return by_file


def compare_findings(
    old: Iterable[Finding],
    new: Iterable[Finding],
    renames: Mapping[str, str] | None = None,
    unmoved: Container[str | None] = (),
) -> list[Finding]:
    """Return the findings with their status: first the new ones, then the existing, then the fixed.

    `renames` maps old paths to new ones, and more are inferred from the paths. `unmoved` holds the files that
    are known to exist on both sides.
    """
    olds, news = [_entry(finding) for finding in old], [_entry(finding) for finding in new]
    known = renames or {}
    places = _places(olds), _places(news)
    settled = {*known, *known.values(), *(file for side in places for file in side if file in unmoved)}
    renames = {**moved_files(*places, settled), **known}
    for entry in olds:
        entry.file = entry.file and renames.get(entry.file, entry.file)
    _pair(*(sorted(entries, key=lambda entry: entry.finding.line or 0) for entries in (olds, news)))
    findings = [replace(entry.finding, status="new") for entry in news if not entry.paired]
    findings += [replace(entry.finding, status="existing") for entry in news if entry.paired]
    taken = {finding.fingerprint for finding in findings if finding.fingerprint}
    for entry in olds:
        if not entry.paired:
            suffix = ":fixed" if entry.finding.fingerprint in taken else ""
            findings.append(
                replace(entry.finding, status="fixed", fingerprint=entry.finding.fingerprint + suffix)
            )
    return findings


def group_nodiscard(findings: Iterable[Finding]) -> list[DroppedResults]:
    """Group the violations that are still there by type and callee, and then by file; the most
    frequent first.
    """
    groups: defaultdict[tuple[str | None, str | None], Counter[str]] = defaultdict(Counter)
    by_type: Counter[str | None] = Counter()
    for finding in findings:
        if finding.category == "nodiscard" and finding.status != "fixed":
            groups[finding.dropped_type, finding.callee][finding.file or "(unknown file)"] += 1
            by_type[finding.dropped_type] += 1
    order = sorted(
        groups, key=lambda key: (-by_type[key[0]], key[0] or "", -groups[key].total(), key[1] or "")
    )
    return [
        DroppedResults(dropped_type=key[0], callee=key[1], files=dict(groups[key].most_common()))
        for key in order
    ]
