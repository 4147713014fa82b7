"""Takes source and IR out of what goes into an attachment, for --no-source."""

import re

from msgspec import UNSET, structs

from triage.isa.program import DECODERS
from triage.model.comparison import Inventory
from triage.model.document import Document
from triage.model.explanation import Explanation
from triage.model.reduction import Reduction
from triage.report import contents

LEFT_OUT = "left out by --no-source"
QUOTED_CODE = re.compile(
    # A dump of MLIR or LLVM IR, with its aliases: "module {", "define void @k() {", "#map = "
    r'^(?:"?(?:module|builtin\.module|(?:func|hal|tt|llvm|util|flow|stream|vm|gpu)\.[\w.]+)\b'
    r"|define |\{-#|[#!]\w+ = )"
    r".*\n(?:(?:[ \t}^].*|#-\}|[\w.]+:(?: *;.*)?)?\n)*"
    # Triton's quotation of a kernel, from its "def" to the caret
    r"|^def \w+\(.*\n(?:(?:[ \t].*)?\n)*? *\^+\n"
    # "    3 |   p[i] = x;", or a line with a caret under it
    r"|^ *\d* \|(?: .*)?\n|^.*\n[ \t~]*\^[ \t~^]*\n"
    # The line that follows 'File "k.py", line 3, in f' in a traceback, and "see current operation: %3 = ..."
    r'|(?P<lead>^  File ".*\n)(?:    .*\n)+|(?P<note>see current operation:).*\n',
    re.MULTILINE,
)


def without_quoted_code(log: str) -> str:
    """Return a log without the source lines and the IR that compilers and tracebacks quote in it."""

    def replacement(match: re.Match[str]) -> str:
        return match["lead"] or (f"{match['note']} ...\n" if match["note"] else "")

    return QUOTED_CODE.sub(replacement, log if log.endswith("\n") else f"{log}\n")


def remove_source(document: Document) -> None:
    """Remove the source hunks, the IR and the quoted lines from a document. Machine code stays."""
    for edit in contents.file_edits_of(document):
        edit.diff, edit.note = None, LEFT_OUT if edit.diff else edit.note
    for finding in contents.findings_of(document):
        finding.source, finding.excerpt = None, without_quoted_code(finding.excerpt).rstrip()
    if comparison := contents.comparison_of(document):
        for row in comparison.kernels:
            row.first_pass = row.first_pass and structs.replace(row.first_pass, diff="")
            for stage in row.stages:
                stage.diff = stage.diff if stage.name in DECODERS else None
        for outside in comparison.outside_kernels:
            outside.diff = None
    if explanation := contents.explanation_of(document):
        _remove_from_explanation(explanation)
    if isinstance(document, Inventory):  # it does not say which stage `kernels --show` printed
        for kernel in document.kernels:
            kernel.code = UNSET
    if isinstance(document, Reduction):
        document.reproducer = document.lit_header = None


def holds_ir(document: Document) -> bool:
    """Return whether a document holds the kernels' code or diffs that `remove_source` takes out."""
    if isinstance(document, Inventory):
        return any(kernel.code for kernel in document.kernels)
    explanation = contents.explanation_of(document)
    diffs: list[str | None] = []
    diffs += (
        [kernel.first_pass.diff for kernel in explanation.kernels if kernel.first_pass] if explanation else []
    )
    if comparison := contents.comparison_of(document):
        diffs += [outside.diff for outside in comparison.outside_kernels]
        diffs += [row.first_pass.diff for row in comparison.kernels if row.first_pass]
        diffs += [each.diff for row in comparison.kernels for each in row.stages if each.name not in DECODERS]
    return any(diffs)


def _remove_from_explanation(explanation: Explanation) -> None:
    for kernel in explanation.kernels:
        kernel.first_pass = kernel.first_pass and structs.replace(kernel.first_pass, diff="")
        for hunk in kernel.hunks:
            hunk.diff = ""
        for cost in kernel.lines:
            cost.text = None
        for listing in filter(None, [kernel.old_listing, kernel.new_listing]):
            listing.lines = [structs.replace(line, text=None) for line in listing.lines]
