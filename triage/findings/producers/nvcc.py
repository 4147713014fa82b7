"""nvcc's front end, its driver, ptxas and nvlink."""

from triage.findings.parsing import nodiscard
from triage.findings.parsing.form import Block, Match, form, severity_of
from triage.findings.parsing.snippets import take_snippet
from triage.findings.paths import path_start
from triage.findings.regex import regex

# Indented, under the snippet: "detected during instantiation of ...", "argument types are: (int)"
_DETAIL = regex(r" {8,}\S|\S.{0,500}\(\d+\): (?:here|note\b)")
# nvlink error   : Undefined reference to 'f' in 'a.o' (target: sm_80)
_TARGET = regex(r" \(target: (\w+)\)$")
_FOLLOWS = regex(r"Ptx assembly aborted|merge_elf failed|'\w+' died due to")


@form(
    r"\((?P<line>\d{1,9})\): (?:(?P<severity>warning|(?:catastrophic |internal )?error|Error|Warning)"
    r"(?: #(?P<number>\d+)(?:-D)?)?): (?P<message>.+)",
    "rror:",
    "rning:",
    " error ",
    " warning ",
    having=("): ",),
)
def front_end(match: Match, block: Block) -> None:
    """cu/claim.cu(9): warning #2809-D: ignoring return value from routine"""
    start = path_start(match.string[: match.start()])
    file = match.string[start : match.start()]
    if "." not in file and "/" not in file:
        block.decline()
        return
    block.starts_at(start)
    finding = block.finding("compiler", severity_of(match["severity"]), match["message"], file, match["line"])
    finding.flag = match["number"] and f"#{match['number']}"
    source = take_snippet(block)
    finding.source = source and source.strip()[:300]
    block.take_all(_DETAIL)
    nodiscard.classify(finding, block.lines)
    block.add(finding)


@form(
    r"(?P<tool>ptxas|nvlink|nvcc|fatbinary)(?: (?P<file>\S.{0,500}?), line (?P<line>\d{1,9});)?"
    r" (?P<severity>warning|error|fatal) *: (?P<message>.+)",
    " error ",
    " warning ",
    " fatal",
    having=("ptxas", "nvlink", "nvcc", "fatbinary"),
)
def from_tool(match: Match, block: Block) -> None:
    """ptxas warning : Registers are spilled to local memory in function 'mix_rows', 832 bytes spill stores"""
    message = match["message"]
    if _FOLLOWS.match(message):
        block.report_consequence("compiler", message)
        return
    target = _TARGET.search(message)
    finding = block.finding(
        "linker" if match["tool"] == "nvlink" else "compiler",
        severity_of(match["severity"]),
        message[: target.start()] if target else message,
        match["file"],
        match["line"],
    )
    finding.producer = match["tool"]
    finding.targets = [target[1]] if target else []
    block.add(finding)
