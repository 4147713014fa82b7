"""Reads MLIR's diagnostics with no source file at hand, as Triton, IREE and XLA print them.

With the file at hand they look like clang's, and gcc_clang.py reads them.
"""

from triage.findings.parsing.form import Block, Match, form, severity_of
from triage.findings.parsing.mlir_failures import DUMP_AFTER_FAILURE, add_pass_and_kernel
from triage.findings.parsing.snippets import take_notes, take_snippet
from triage.text.regex import regex

# The first in: callsite("softmax.py":12:4 at "model.py":80:9)
_PLACE = regex(r'"([^"]{1,1000})":(\d{1,9}):(\d{1,9})')


@form(
    r"loc\((?P<location>[\"cfu].{0,3000}?)\): (?P<severity>warning|error): (?P<message>.+)", having=("loc(",)
)
def diagnostic(match: Match, block: Block) -> None:
    """Read a diagnostic whose place is an MLIR location.

    loc("/src/kernels/rms_norm.py":41:0): error: unsupported target: 'gfx803'
    """
    place = found.groups() if (found := _PLACE.search(match["location"])) else ()
    finding = block.finding("compiler", severity_of(match["severity"]), match["message"], *place)
    take_notes(block)
    if finding.severity == "error":
        add_pass_and_kernel(block, finding)
    block.add(finding)


@form(
    r"(?:(?P<file><\w+>[\w.]*):(?P<line>\d{1,9}):\d+: |(?<!\S)(?<!: ))error: "
    r"(?P<message>(?:failed to legalize|Failures have been detected|'\w+\.[\w.]+' op ).*)",
    having=("failed to legalize", "Failures have", "' op "),
)
def without_file(match: Match, block: Block) -> None:
    """Read an error in generated code, or with no place.

    <eval_with_key>.3:651:14: error: failed to legalize operation 'arith.constant'
    """
    finding = block.finding("compiler", "error", match["message"], match["file"], match["line"])
    take_snippet(block)
    take_notes(block)
    add_pass_and_kernel(block, finding)
    block.add(finding)


@form(DUMP_AFTER_FAILURE, " Failed")
def dump_after_failure(match: Match, block: Block) -> None:
    """Read the heading of the IR dump after a failed pass.

    // -----// IR Dump After ConvertToHALPass Failed: iree-hal-conversion //----- //
    """
    finding = block.finding("compiler", "error", f"pass {match['name']} failed")
    add_pass_and_kernel(block, finding)
    block.add(finding)
