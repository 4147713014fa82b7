"""Reads the messages of MSVC's compiler and linker, and of MSBuild."""

from triage.findings.parsing.form import Block, Match, form, severity_of
from triage.findings.parsing.snippets import report_diagnostic
from triage.model.finding import Category
from triage.text.regex import regex

_DETAIL = regex(
    r" *\(compiling source file|.{1,500}\(\d+(?:,\d+)?\) ?: +(?:note|message) ?:| +(?:with|\[|\]|\w+=.*)$"
    r"|.{1,500}\) ?: (?:warning|error) C\d+:(?:  |$)"  # MSBuild repeats the head on each line of a message
)
_CATEGORIES: dict[str, Category] = {"LNK": "linker", "MSB": "build-system", "U": "build-system"}
# Unresolved externals, duplicate symbols, -Werror, too many errors, and a tool's exit status.
_CONSEQUENCE = {"LNK1120", "LNK1169", "C2220", "C1003", "MSB6006", "MSB3721", "MSB3073", "MSB8066", "U1077"}


@form(
    r"(?:\((?P<line>\d{1,9})(?:,(?P<column>\d{1,9}))?(?:,\d+,\d+)?\))? ?: (?:Command line |fatal )?"
    r"(?P<severity>[Ww]arning|[Ee]rror) (?P<code>(?P<tool>C|D|LNK|MSB|U|RC)\d{4,5}) ?: (?P<message>.+)",
    having=tuple(f"{word} {letter}" for word in ("rror", "rning") for letter in "CDLMUR"),
)
def diagnostic(match: Match, block: Block) -> None:
    r"""Read a numbered error or warning.

    C:\dev\src\device.cpp(88,18): warning C4834: discarding return value of function [C:\dev\a.vcxproj]
    """
    category = _CATEGORIES.get(match["tool"], "compiler")
    file = block.path_before(match)
    place = file if "." in file else None, match["line"], match["column"]
    finding = block.finding(category, severity_of(match["severity"]), match["message"], *place)
    finding.flag = match["code"]
    if finding.flag in _CONSEQUENCE:
        block.hold("summary", finding)
        return
    report_diagnostic(block, finding, _DETAIL)
