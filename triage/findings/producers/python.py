"""Python's tracebacks, faulthandler's dumps, and exceptions in pytest's reports."""

from msgspec import Struct

from triage.findings.c10 import take_raised_from
from triage.findings.form import Block, Match, form
from triage.findings.regex import regex
from triage.findings.stacks import Frame, report_crash
from triage.findings.window import Line

_HEADER = "Traceback (most recent call last)"
#   File "/src/train.py", line 212, in main     (faulthandler has no second comma)
_FRAME = regex(r'[ |]*File "(?P<file>.+)", line (?P<line>\d{1,9})(?:,? in (?P<function>.+))?')
# RuntimeError: text   torch.OutOfMemoryError: text   KeyboardInterrupt
_EXCEPTION = regex(r"(?:[A-Za-z_][\w<>]*\.)*_?[A-Za-z]\w*(?::(?: .*)?|\(\w+\): .*)?$")
_SURELY_EXCEPTION = regex(r"[\w.<>]*(?:Error|Exception|Interrupt|Exit|Warning|Group)\b")
_CHAINED = regex(r" *(?:During handling of the above exception|The above exception was the direct cause)")
_INDENTED = regex(r" |$|\u2502|\u2570|-+> |File |Cell In")  # also rich's box and IPython's arrows
_GROUP_MEMBER = regex(r" *[|+]")
_CARET = regex(r"^ *\^+$")
_DUMP_LINE = regex(
    r"(?:(?P<current>Current thread|Stack)|Thread) .*\(most recent call first\):|  File \"|  <no Py|  Garb|$"
)
# tests/test_norm.py:31: RuntimeError
_PYTEST_PLACE = regex(r"^(?P<file>\S.{0,500}\.py):(?P<line>\d{1,9}): \w+$")
_PYTEST_DETAIL = regex(r"E(?: |$)")
# In a message of several lines: HIP error: invalid argument
_FAILED_CALL = regex(r" *(?:HIP|Hip|CUDA|Cuda) (?:error|failure)")
_PYTEST_EXCEPTION = r"^ *E {3,}(?P<message>(?!AssertionError)[\w.]+(?:Error|Exception): .*)"
_PYTEST_NEXT = regex(rf"{_PYTEST_EXCEPTION}|^_{{3,}} \S|^={{3,}} ")
_PATIENCE = 8


class _Traceback(Struct):
    frames: list[Frame] = []  # outermost first
    exceptions: list[str] = []  # several where processes wrote over each other


def _frame(found: Match) -> Frame:
    name = found["file"].replace("\\", "/").rpartition("/")[2]
    return Frame(f"{found['function'] or '<module>'} ({name})", found["file"], found["line"])


def _take_traceback(block: Block) -> _Traceback:
    traceback = _Traceback()
    expected, misses = 1, 0
    for line in block.after():
        text = line.text.removeprefix("| ")  # an exception group's margin
        if frame := _FRAME.match(text):
            traceback.frames.append(_frame(frame))
        elif _HEADER in text and not traceback.exceptions and not misses:
            expected += 1
        elif _EXCEPTION.match(text) and (
            _SURELY_EXCEPTION.match(text) or not _frames_go_on(block, line.start)
        ):
            traceback.exceptions.append(text)
        elif not _INDENTED.match(text) or misses:
            if (misses := misses + 1) > _PATIENCE or _HEADER in text:
                break
            continue
        block.take(line)
        misses = 0
        if len(traceback.exceptions) == expected:
            break
    return traceback


def _frames_go_on(block: Block, start: int) -> bool:
    """Whether a line like "done" is another program's, in the midst of the traceback."""
    later = [line.text for line in block.after(_PATIENCE) if line.start > start]
    return any(
        _FRAME.match(text) or text.startswith("    ") or _SURELY_EXCEPTION.match(text) for text in later[:1]
    )


def _completed(block: Block, exception: str) -> str:
    """A message that ends with a colon has its point further down."""
    if not exception.endswith(":"):
        return exception
    if "CompilationError" in exception:  # Triton quotes the kernel first
        block.take_next(_CARET, within=40)
    rest = [line for line in block.after(3) if line.text.strip("=- ")][:1]
    if not rest or _HEADER in rest[0].text or _CHAINED.match(rest[0].text):
        return exception
    block.take(rest[0])
    return f"{exception} {rest[0].text.strip()}"


def _take_link(block: Block, within: int = 300) -> bool:
    """Takes the lines that lead on to the next traceback of a chain."""
    link = None
    passed: list[Line] = []
    for line in block.after(within):
        if _HEADER in line.text:
            if not link and not (len(passed) < 2 and f"Original {_HEADER}" in line.text):
                return False
            rest = [each for each in passed[:_PATIENCE] if each is not link and _FAILED_CALL.match(each.text)]
            for taken in filter(None, (*rest, link, line)):
                block.take(taken)
            return True
        passed.append(line)
        if _CHAINED.match(line.text):
            link = line
    return False


@form(r"(?:(?<=\+ )Exception Group )?Traceback \(most recent call last\)(?::$|$| \u2500)", "Traceback (")
def traceback(match: Match, block: Block) -> None:
    """Traceback (most recent call last):"""
    if match[0].startswith("Exception Group"):
        block.starts_at(match.start() - 2)
    _read_chain(block, [])


def _read_chain(block: Block, chain: list[_Traceback]) -> None:
    while len(chain) < 50:
        chain.append(_take_traceback(block))
        if chain[-1].exceptions:
            chain[-1].exceptions[-1] = _completed(block, chain[-1].exceptions[-1])
        take_raised_from(block)
        if chain[-1].exceptions and "Group" in chain[-1].exceptions[-1].partition(":")[0]:
            block.take_all(_GROUP_MEMBER)
        if not _take_link(block):
            break
    first, last = chain[0], chain[-1]
    frames = last.frames[::-1]
    if len(last.exceptions) > 1:
        frames = list(dict.fromkeys(frames))
    # hipcc asks this script for the GPUs, and carries on when it fails for want of any.
    if frames and all("rocm_agent_enumerator" in frame.function for frame in frames):
        return
    for exception in last.exceptions or (["a Python traceback that was cut short"] if frames else []):
        if first is not last and first.exceptions and first.exceptions[0] not in exception:
            exception += f" (after {first.exceptions[0]})"
        report_crash(block, exception, frames)


@form(
    r"(?:Fatal Python error|Windows fatal exception): .+",
    "rror:",
    " fatal",
    having=("Fatal Python", "Windows fatal"),
)
def fatal_error(match: Match, block: Block) -> None:
    """Fatal Python error: Segmentation fault"""
    frames, is_current = [], False
    for line in block.take_all(_DUMP_LINE, patience=1):
        if frame := _FRAME.match(line.string):
            frames += [_frame(frame)] if is_current else []
        elif line.string.endswith("first):"):
            is_current = bool(line["current"])
    report_crash(block, match[0], frames)


@form(r"(?<![\w.])(?P<message>[\w.]+Error: .+)", "Error:")
def headless(match: Match, block: Block) -> None:
    """SyntaxError: invalid syntax   (in the main script, or in a log whose start was cut off)"""
    if frame := next(filter(None, (_FRAME.match(line.text.lstrip()) for line in block.before(3))), None):
        take_raised_from(block)
        report_crash(block, match["message"], [_frame(frame)])
    elif _take_link(block, within=30):
        _read_chain(block, [_Traceback(exceptions=[match["message"]])])  # a cause that was never raised
    else:
        block.decline()


def _take_pytest_exception(block: Block) -> Frame | None:
    block.take_all(_PYTEST_DETAIL)
    place = block.take_next(_PYTEST_PLACE, within=2)
    return place and Frame("", place["file"], place["line"])


@form(_PYTEST_EXCEPTION, "rror:", "xception: ")
def in_pytest(match: Match, block: Block) -> None:
    """E       RuntimeError: HIP error: invalid device function"""
    block.starts_at(match.string.index("E"))
    message, place = match["message"], _take_pytest_exception(block)
    while any(_CHAINED.match(line.text) for line in block.after(2)):
        later = block.take_next(_PYTEST_NEXT, within=1000)
        if not later or not later["message"]:
            break
        message, place = f"{later['message']} (after {match['message']})", _take_pytest_exception(block)
    report_crash(block, message, [], place)


@form(r"^ *(?:FAILED|ERROR) \S+\.py(?:::.{1,500}?)? - .+", "rror:", " error ", "hipError", "_STATUS_")
def pytest_summary(match: Match, block: Block) -> None:
    """FAILED tests/test_norm.py::test_rms - RuntimeError: HIP error: invalid device function"""
    if "AssertionError" not in match[0]:
        block.report_consequence("crash", match[0])
