"""Reads torchrun's table of the ranks that failed."""

from triage.findings.parsing.form import Block, Match, form
from triage.findings.results.causes import ROOT_CAUSE
from triage.text.regex import regex

#   rank      : 1 (local_rank: 1)      exitcode  : -11 (pid: 12726)
_FIELD = regex(
    r"\[\d+\]:$| +(?P<name>time|host|rank|exitcode|error_file) *: (?P<value>\S+)| +traceback : (?:Signal|To)"
)
# The table comes from Linux, whichever system reads it.
_SIGNALS = {4: "SIGILL", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 9: "SIGKILL", 11: "SIGSEGV", 15: "SIGTERM"}


@form(r"Root Cause \(first observed failure\):$", having=("Root Cause",))
def root_cause(match: Match, block: Block) -> None:
    """Read the entry for the rank that failed first.

    Root Cause (first observed failure):
    """
    fields = {field["name"]: field["value"] for field in block.take_all(_FIELD)}
    rank, code = fields.get("rank"), fields.get("exitcode", "unknown")
    signal = next((f" ({name})" for number, name in _SIGNALS.items() if code == f"-{number}"), "")
    message = f"{ROOT_CAUSE}: rank {rank or '?'} ended with exit code {code}{signal}"
    finding = block.finding("crash", "error", message)
    finding.ranks = [rank] if rank else []
    block.add(finding)
