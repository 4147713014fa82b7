"""The labelled logs, and a short way to scan one."""

import io
import json
import re
from itertools import takewhile
from pathlib import Path

from triage.findings.scanner.scan import scan

DATA = Path(__file__).parent / "data"
# --> compiler warning src/a.cpp:3 x2 | unused variable
LABEL = re.compile(r"--> (\S+) (\S+)(?: (?!x\d)(.+?)(?::(\d+))?)??(?: x(\d+))? \| (.*)")


def scanned(log, roots=()):
    return scan(io.BytesIO(log.encode() if isinstance(log, str) else log), "test.log", roots)


def found(log, roots=()):
    return scanned(log, roots).findings


def corpus_log(prefix):
    (path,) = DATA.glob(f"corpus/{prefix}*/input.log")
    return path


def _label(line):
    category, severity, file, number, count, text = LABEL.fullmatch(line).groups()
    label = {"category": category, "severity": severity, "count": int(count or 1), "message": text}
    return label | ({"path": file} if file else {}) | ({"line": int(number)} if number else {})


def _forms():
    for path in sorted(DATA.glob("forms/*.txt")):
        for case in re.split(r"(?m)^=== ", path.read_text(encoding="utf-8"))[1:]:
            name, *lines = case.splitlines(keepends=True)
            labels = [_label(line.rstrip("\n")) for line in takewhile(re.compile(r"--> \w").match, lines)]
            yield f"{path.stem}: {name.strip()}", ("".join(lines[len(labels) :]).encode(), labels)


def _corpus():
    for case in sorted(DATA.glob("corpus/*")):
        labels = json.loads((case / "expected.json").read_text(encoding="utf-8"))["findings"]
        yield case.name, ((case / "input.log").read_bytes(), labels)


CASES = dict([*_corpus(), *_forms()])


def fits(label, finding):
    exact = ("category", "severity", "line", "flag", "count")
    return (
        all(getattr(finding, key) == label[key] for key in exact if key in label)
        and (finding.file or "").endswith(label.get("file", ""))
        and finding.file == label.get("path", finding.file)
        and label.get("message", "") in finding.message
        and label.get("contains", "") in f"{finding.message}\n{finding.excerpt}"
    )
