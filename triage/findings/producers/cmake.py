"""CMake."""

from triage.findings.form import Block, Match, form, severity_of
from triage.findings.regex import regex

_BODY = regex(r"  .*|$|Call Stack \(most recent call first\):|This (?:warning|error) is for project dev")
_FOLLOWS = regex(r"CMake (?:Generate|Configure) step failed|Generate step failed|Error required internal")


def _take_body(block: Block) -> str:
    """Takes the indented text, which two blank lines end, and returns its first paragraph."""
    first: list[str] = []
    blanks, in_first = 0, True
    for line in block.after(500):
        blanks = 0 if line.text else blanks + 1
        if blanks == 2 or not _BODY.match(line.text):
            break
        block.take(line)
        # A paragraph that ends with a colon goes on in the next.
        if line.text.startswith("  ") and in_first:
            first.append(line.text.strip())
        elif first and (line.text or not first[-1].endswith(":")):
            in_first = False
    return " ".join(first)


@form(
    r"CMake (?:Deprecation |Internal )?(?P<severity>Warning|Error)(?: \(\w+\))?"
    r"(?: (?:at|in) (?P<file>.+?)(?::(?P<line>\d{1,9}))?(?: \((?P<command>\w+)\))?:$|:(?: (?P<text>.+))?$)",
    "Error ",
    "Warning ",
    "rror:",
    "rning:",
)
def message(match: Match, block: Block) -> None:
    """CMake Warning (dev) at cmake/Targets.cmake:2 (message):"""
    text = match["text"] or ""
    if not text or text.endswith((":", "NOTFOUND.")):
        text = f"{text} {_take_body(block)}".strip()
    if _FOLLOWS.match(text):
        block.report_consequence("build-system", text)
    else:
        severity = severity_of(match["severity"])
        block.add(block.finding("build-system", severity, text or match[0], match["file"], match["line"]))
