"""Reads the messages of nvcc's front end, its driver, ptxas and nvlink."""

from triage.findings.parsing.form import Block, Match, NotThisForm, form, severity_of
from triage.findings.parsing.snippets import report_diagnostic
from triage.model.finding import Category
from triage.text.regex import regex

# Indented, under the snippet: "detected during instantiation of ...", "argument types are: (int)"
_DETAIL = regex(r" {8,}\S|\S.{0,500}\(\d+\): (?:here|note\b)")
# nvlink error   : Undefined reference to 'f' in 'a.o' (target: sm_80)
_TARGET = regex(r" \(target: (\w+)\)$")
_CONSEQUENCE = regex(r"Ptx assembly aborted|merge_elf failed|'\w+' died due to")


@form(
    r"\((?P<line>\d{1,9})\): (?:(?P<severity>warning|(?:catastrophic |internal )?error|Error|Warning)"
    r"(?: #(?P<number>\d+)(?:-D)?)?): (?P<message>.+)",
    having=("): ",),
)
def front_end(match: Match, block: Block) -> None:
    """Read a diagnostic of the front end.

    cu/claim.cu(9): warning #2809-D: ignoring return value from routine
    """
    file = block.path_before(match)
    if "." not in file and "/" not in file:
        raise NotThisForm
    finding = block.finding("compiler", severity_of(match["severity"]), match["message"], file, match["line"])
    finding.flag = match["number"] and f"#{match['number']}"
    report_diagnostic(block, finding, _DETAIL)


@form(
    r"(?P<tool>ptxas|nvlink|nvcc|fatbinary)(?: (?P<file>\S.{0,500}?), line (?P<line>\d{1,9});)?"
    r" (?P<severity>warning|error|fatal) *: (?P<message>.+)",
    having=("ptxas", "nvlink", "nvcc", "fatbinary"),
)
def from_tool(match: Match, block: Block) -> None:
    """Read a message that starts with a tool's name.

    ptxas warning : Registers are spilled to local memory in function 'mix_rows', 832 bytes spill stores
    """
    message = match["message"]
    if _CONSEQUENCE.match(message):
        block.report_consequence("compiler", message)
        return
    target = _TARGET.search(message)
    block.producer = match["tool"]
    category: Category = "linker" if match["tool"] == "nvlink" else "compiler"
    message = _TARGET.sub("", message)
    finding = block.finding(category, severity_of(match["severity"]), message, match["file"], match["line"])
    finding.targets = [target[1]] if target else []
    block.add(finding)
