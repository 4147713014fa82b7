"""Parses what compilers print around a diagnostic: the quoted source, and notes."""

import itertools

from triage.findings.input.window import Line
from triage.findings.parsing import nodiscard
from triage.findings.parsing.form import Block, Pattern
from triage.model.finding import Finding
from triage.text.regex import regex

#     5 |   reserve(4096);        |   ~~~~~~~^~~~~~
_GUTTER = regex(r" *(\d*|\+\+\+) \|(?: |$|\+)")
_CARET = regex(r"[ \t~]*\^[ ~^]*$")
# include/arena.h:5:20: note: declared here
_NOTE = regex(r"(?:\S.{0,500}?(?::\d+|\d\)|>) ?: |[\w+.-]+: )?note: ")
# In file included from src/arena.cpp:1:
_INCLUDED = regex(r"(?:In file included| +) from \S.*[:,]$")
# a.h: In instantiation of 'void f(T) [with T = int]':   a.cpp:11:10:   required from here
_INSTANTIATION = regex(
    r": (?:In (?:instantiation|substitution) of |  (?:recursively )?required (?:from|by) )"
)
# a.cpp:1:2: warning: another job's line, in between
_DIAGNOSTIC = regex(r"[\d)]: (?:note|warning|error|remark)\b")


def show_instantiation(block: Block) -> None:
    """Add to the excerpt where a template was used, which gcc prints before the diagnostic."""
    lines = list(itertools.takewhile(_INSTANTIATION.search, (line.text for line in block.before(20))))
    block.lines[:0] = reversed(lines)


def take_snippet(block: Block) -> str | None:
    """Take the quoted source, with or without line numbers, and return the line that it points at."""
    if rows := block.take_all(_GUTTER):
        pointed = (row for row, under in itertools.pairwise(rows) if not under[1] and "^" in under.string)
        row = next(pointed, rows[0])
        return row.string[row.end() :]
    lines = list(block.after(2))
    if len(lines) == 2 and _CARET.match(lines[1].text) and not _DIAGNOSTIC.search(lines[0].text):
        block.take(lines[0])
        block.take(lines[1])
        return lines[0].text
    return None


def take_source(block: Block, finding: Finding) -> None:
    """Take the quoted source, and record in the finding the line that it points at."""
    source = take_snippet(block)
    finding.source = source and source.strip()[:300]


def report_diagnostic(block: Block, finding: Finding, details: Pattern) -> None:
    """Add a compiler's finding, with its quoted source and the lines of `details` under that."""
    take_source(block, finding)
    block.take_all(details)
    nodiscard.classify(finding, block.lines)
    block.add(finding)


def take_notes(block: Block) -> None:
    """Take the notes under a diagnostic, with their include chains and quoted source."""
    includes: list[Line] = []
    for line in block.after(400):
        if "note: " in line.text and _NOTE.match(line.text.lstrip()):
            for taken in [*includes, line]:
                block.take(taken)
            includes = []
            take_snippet(block)
        elif " from " in line.text and _INCLUDED.match(line.text):
            includes.append(line)
        else:
            return
