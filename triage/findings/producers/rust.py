"""Reads Rust's panics."""

from triage.findings.parsing.form import Block, Match, form
from triage.findings.parsing.stacks import Frame, report_crash
from triage.text.regex import regex

_TEXT = regex(r"\S.*")


@form(
    r"thread '[^']*'(?: \(\d+\))? panicked at (?:'(?P<message>.*)', )?(?P<file>.+?):(?P<line>\d{1,9}):\d+:?$",
    "panic",
)
def panic(match: Match, block: Block) -> None:
    """Read a panic and its message.

    thread 'main' panicked at src/launch.rs:60:17:
    """
    below = None if match["message"] else block.take_next(_TEXT)
    message = match["message"] or (below[0] if below else "no message")
    report_crash(block, f"panic: {message}", [], Frame("", match["file"], match["line"]))
