"""Parses the C++ stack that PyTorch adds to the text of an exception."""

from triage.findings.parsing.form import Block
from triage.findings.parsing.stacks import Frame, take_frames
from triage.text.regex import regex

RAISED_FROM = (
    r"Exception raised from .{1,500}? at (?P<file>.{1,1000}):(?P<line>\d{1,9}) \(most recent call first\):"
)
_RAISED_FROM = regex(RAISED_FROM)
_ANOTHER_CRASH = regex(r"terminate called|Traceback \(most recent|with exception: ")
# What NCCL last warned of: Cuda failure 'out of memory'
_LAST_ERROR = regex(r"^(?!Exception raised|Traceback|terminate called)\S")
ADVICE = regex(
    r" *(?:(?:HIP|CUDA) kernel errors might|For debugging consider|Compile with `TORCH|Search for `"
    r"|Device-side as"
    r"|nccl\w+: |Last error:|Set TORCH|You can suppress this exception)"
)


def take_raised_from(block: Block) -> tuple[Frame | None, list[Frame]]:
    """Return where the exception was raised and its stack, if they follow the message."""
    advice = block.take_all(ADVICE)
    if advice and advice[-1].string.endswith("Last error:"):
        block.take_next(_LAST_ERROR)
    for line in block.after(10):
        if _ANOTHER_CRASH.search(line.text):
            break
        if raised := _RAISED_FROM.search(line.text):
            block.take(line)
            frames = take_frames(block)
            if block.take_next(_RAISED_FROM, within=2):  # where it was caught and thrown again
                take_frames(block)
            return Frame("", raised["file"], raised["line"]), frames
    return None, []
