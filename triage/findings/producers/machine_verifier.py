"""Reads the reports of LLVM's machine verifier. The fatal error after them only counts them."""

from triage.findings.parsing.form import Block, Match, form
from triage.text.regex import regex

# - function:    scale
_FIELD = regex(r"- (?P<name>[\w. ]+): +(?P<value>.*)")


@form(r"\*\*\* (?P<message>Bad machine code: .+) \*\*\*", "*** ")
def bad_machine_code(match: Match, block: Block) -> None:
    """Read one report of the verifier.

    *** Bad machine code: Using an undefined physical register ***
    """
    fields = {field["name"]: field["value"] for field in block.take_all(_FIELD)}
    finding = block.finding("compiler", "error", match["message"])
    finding.kernel = fields.get("function")
    block.add(finding)
