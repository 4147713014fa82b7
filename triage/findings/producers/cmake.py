"""Reads the messages of CMake."""

import itertools

from triage.findings.parsing.form import Block, Match, form, severity_of
from triage.text.regex import regex

# Indented text, but not the snippet of a compiler that runs at the same time.
_BODY = regex(
    r"  (?! *+\d*+ *+[|^]).*|$|Call Stack \(most recent call first\):"
    r"|This (?:warning|error) is for project dev"
)
_CONSEQUENCE = regex(r"CMake (?:Generate|Configure) step failed|Generate step failed")
# "Missing variable is:", and then its name
_MISSING_VARIABLE = regex(r"Missing variable is:$|\w+$")


def _first_sentences(body: list[str]) -> str:
    """Return the first paragraph, joined with those that continue its last sentence."""
    kept: list[str] = []
    for previous, text in itertools.pairwise(["  ", *body]):
        if text and not text.startswith("  "):
            break
        if text and kept and not previous:
            goes_on = kept[-1].endswith(":") or text[2] == " " or text[2].islower()
            if kept[-1].endswith(".") or not goes_on:
                break
        kept += [text.strip()] if text else []
    return " ".join(kept)


def _take_body(block: Block) -> str:
    """Take the indented text, which two blank lines end, and return its first sentences."""
    body: list[str] = []
    misses = 0
    for line in block.after(500):
        if not line.text and body[-1:] == [""]:
            break
        if _BODY.match(line.text):
            block.take(line)
            body.append(line.text)
            misses = 0
        elif (misses := misses + 1) > 1 or line.text.startswith(("CMake ", "-- ")):
            break
    return _first_sentences(body)


@form(
    r"CMake (?:Deprecation |Internal )?(?P<severity>Warning|Error)(?: \(\w+\))?"
    r"(?: (?:at|in) (?P<file>.+?)(?::(?P<line>\d{1,9}))?(?: \((?P<command>\w+)\))?:$|:(?: (?P<text>.+))?$)",
    having=("CMake ",),
)
def message(match: Match, block: Block) -> None:
    """Read an error or a warning, with the paragraph under it.

    CMake Warning (dev) at cmake/Targets.cmake:2 (message):
    """
    text = match["text"] or ""
    if not text or text.endswith((":", "NOTFOUND.")):
        text = f"{text} {_take_body(block)}".strip()
    elif text.startswith("Error required internal"):
        text = " ".join([text, *(found[0] for found in block.take_all(_MISSING_VARIABLE))])
    if _CONSEQUENCE.match(text):
        block.report_consequence("build-system", text)
    else:
        severity = severity_of(match["severity"])
        block.report("build-system", severity, text or match[0], match["file"], match["line"])
