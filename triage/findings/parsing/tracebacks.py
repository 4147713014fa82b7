"""Parses Python's tracebacks, and chains of them."""

from collections.abc import Sequence
from itertools import dropwhile

from msgspec import Struct

from triage.findings.input.window import Line
from triage.findings.parsing.c10 import take_raised_from
from triage.findings.parsing.form import Block, Match
from triage.findings.parsing.stacks import Frame
from triage.text.regex import regex

TRACEBACK_HEADER = "Traceback (most recent call last)"
#   File "/src/train.py", line 212, in main     (faulthandler has no second comma)
FRAME = regex(r'[ |]*File "(?P<file>.+)", line (?P<line>\d{1,9})(?:,? in (?P<function>.+))?')
# RuntimeError: text   torch.OutOfMemoryError: text   KeyboardInterrupt
_EXCEPTION = regex(r"(?:[A-Za-z_][\w<>]*\.)*_?[A-Za-z]\w*(?::(?: .*)?|\(\w+\): .*)?$")
_SURELY_EXCEPTION = regex(r"[\w.<>]*(?:Error|Exception|Interrupt|Exit|Warning|Group)\b")
CHAINED = regex(r" *(?:During handling of the above exception|The above exception was the direct cause)")
_INDENTED = regex(r" |$|\u2502|\u2570|-+> |File |Cell In")  # also rich's box and IPython's arrows
_GROUP_MEMBER = regex(r" *[|+]")
_CARET = regex(r"^ *\^+$")
# In a message of several lines: HIP error: invalid argument
_FAILED_CALL = regex(r" *(?:HIP|Hip|CUDA|Cuda) (?:error|failure)")
# /venv/lib/python3.11/site-packages/torch/nn/module.py    /usr/lib/python3.11/subprocess.py    <frozen runpy>
_INSTALLED = regex(
    r"[\\/](?:site|dist)-packages[\\/]|[\\/]lib[\\/]python3[\d.]*[\\/]|^<|[\\/]python[\\/]triton[\\/]"
)
_MAX_SKIPPED = 8


class Traceback(Struct):
    """The frames and the exception of one traceback in a chain."""

    frames: list[Frame] = []  # outermost first
    exceptions: list[str] = []  # several where processes wrote over each other


def frame_of(found: Match) -> Frame:
    """Turn a match of FRAME into a frame that is named after its function and file."""
    name = found["file"].replace("\\", "/").rpartition("/")[2]
    return Frame(f"{found['function'] or '<module>'} ({name})", found["file"], found["line"])


def _take_traceback(block: Block) -> Traceback:
    traceback = Traceback()
    expected, misses = 1, 0
    for line in block.after():
        text = line.text.removeprefix("| ")  # an exception group's margin
        if frame := FRAME.match(text):
            traceback.frames.append(frame_of(frame))
        elif TRACEBACK_HEADER in text and not traceback.exceptions and not misses:
            expected += 1
        elif _is_exception(block, line, text):
            traceback.exceptions.append(text)
        elif not _INDENTED.match(text) or misses:
            if (misses := misses + 1) > _MAX_SKIPPED or TRACEBACK_HEADER in text:
                break
            continue
        block.take(line)
        misses = 0
        if len(traceback.exceptions) == expected:
            break
    return traceback


def _is_exception(block: Block, line: Line, text: str) -> bool:
    """Return whether the line names the exception. A word like "done" may be another program's output."""
    if not _EXCEPTION.match(text):
        return False
    below = next((each.text for each in block.after(_MAX_SKIPPED) if each.start > line.start), "")
    frames_go_on = FRAME.match(below) or below.startswith("    ") or _SURELY_EXCEPTION.match(below)
    return bool(_SURELY_EXCEPTION.match(text)) or not frames_go_on


def _with_continuation(block: Block, exception: str) -> str:
    """Return the exception's message, with the next line added if it ends with a colon."""
    if not exception.endswith(":"):
        return exception
    if "CompilationError" in exception:  # Triton quotes the kernel first
        lines = list(block.after(40))
        carets = [at for at, line in enumerate(lines) if _CARET.match(line.text)]
        for line in lines[: carets[0] + 1] if carets else ():
            block.take(line)
    if "ChildFailedError" in exception:  # torchrun.py reads the table under it
        return exception
    rest = [line for line in block.after(3) if line.text.strip("=- ")][:1]
    if not rest or TRACEBACK_HEADER in rest[0].text or CHAINED.match(rest[0].text):
        return exception
    block.take(rest[0])
    return f"{exception} {rest[0].text.strip()}"


def take_chain_link(block: Block, within: int = 300) -> bool:
    """Take the lines that lead to the next traceback of a chain, and return whether there is one."""
    link = None
    passed: list[Line] = []
    for line in block.after(within):
        if TRACEBACK_HEADER in line.text:
            if not link and not (len(passed) < 2 and f"Original {TRACEBACK_HEADER}" in line.text):
                return False
            rest = [
                each for each in passed[:_MAX_SKIPPED] if each is not link and _FAILED_CALL.match(each.text)
            ]
            # Triton prints the error of each called kernel as a link with no traceback of its own.
            inner = list(dropwhile(lambda each: "CompilationError: at " not in each.text, passed))
            for taken in filter(None, (*(inner or (*rest, link)), line)):
                block.take(taken)
            return True
        passed.append(line)
        if CHAINED.match(line.text):
            link = line
    return False


def take_tracebacks(block: Block, *earlier: Traceback) -> tuple[list[str], list[Frame]]:
    """Take a traceback whose header was just read, and those chained to it.

    Return the last exceptions, each with the first as its origin, and the last stack, innermost frame first.
    """
    chain = list(earlier)
    while len(chain) < 50:
        chain.append(_take_traceback(block))
        if chain[-1].exceptions:
            chain[-1].exceptions[-1] = _with_continuation(block, chain[-1].exceptions[-1])
        take_raised_from(block)
        if chain[-1].exceptions and "Group" in chain[-1].exceptions[-1].partition(":")[0]:
            block.take_all(_GROUP_MEMBER)
        if not take_chain_link(block):
            break
    first, last = chain[0], chain[-1]
    frames = last.frames[::-1]
    if len(last.exceptions) > 1:
        frames = list(dict.fromkeys(frames))
    messages = []
    for exception in last.exceptions or (["a Python traceback that was cut short"] if frames else []):
        if first is not last and first.exceptions and first.exceptions[0] not in exception:
            exception += f" (after {first.exceptions[0]})"
        messages.append(exception)
    return messages, frames


def first_user_frame(frames: Sequence[Frame]) -> Frame | None:
    """Return the first frame in the user's code, as opposed to an installed package or the standard
    library.
    """
    return next((frame for frame in frames if not _INSTALLED.search(frame.file or "")), None)
