"""Reads the Go runtime's reports of a signal, a panic or a fatal error."""

from triage.findings.parsing.form import Block, Match, NotThisForm, form
from triage.findings.parsing.stacks import Frame, report_crash
from triage.text.regex import regex

# goroutine 9 gp=0xc000102380 m=4 mp=0xc000080008 [syscall]:
_GOROUTINE = regex(r"goroutine \d+ .*\[.+\]:$")
# PC=0x7f5510a3c2d1 m=4 sigcode=1    [signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x462452]
_SIGNAL_DETAIL = regex(r"PC=0x|signal arrived during|\[signal (?P<signal>\w+(?:: [a-z -]+?)?) code=")
# main.(*Model).load(0xc000010000, 0x2)
_CALL = regex(r"(?P<function>\S+)\(.*\)$")
# <TAB>/src/model.go:43 +0x48 fp=0xc00004af60
_PLACE = regex(r"\s*(?P<file>\S.*?\.(?:go|s|c)):(?P<line>\d{1,9})(?: \+0x| fp=|$)")
_RUNTIME = regex(r"runtime\.|panic$")
_LINES_TO_GOROUTINE = 30


def _take_frames(block: Block) -> list[Frame]:
    """Take the first goroutine that has a stack, which is the one that failed."""
    frames: list[Frame] = []
    for line in block.after(400):
        if frames and (place := _PLACE.match(line.text)):
            frames[-1] = Frame(frames[-1].function, place["file"], place["line"])
        elif call := _CALL.match(line.text):
            frames.append(Frame(call["function"]))
        elif frames or not (_GOROUTINE.match(line.text) or not line.text or line.text.startswith("non-Go")):
            break
        block.take(line)
    return [frame for frame in frames if not _RUNTIME.match(frame.function)] or frames


@form(
    r"(?<![\w\[])(?<!signal )SIG[A-Z]{3,4}: [a-z -]+$|(?<![\w:])(?:panic|fatal error): .+"
    r"|Exception 0x[0-9a-f]{8}(?= 0x)",
    "SIG",
    "panic",
    "fatal",
    "xception",
)
def crash(match: Match, block: Block) -> None:
    """Read a signal, a panic or a fatal error, with the stack of its goroutine.

    SIGSEGV: segmentation violation
    """
    is_go = any(_SIGNAL_DETAIL.match(line.text) for line in block.after(1)) or (
        not match.string[: match.start()].endswith(": ")
        and any(_GOROUTINE.match(line.text) for line in block.after(4))
    )
    if not is_go:
        raise NotThisForm
    signals = [detail["signal"] for detail in block.take_all(_SIGNAL_DETAIL) if detail["signal"]]
    frames = _take_frames(block) if block.take_next(_GOROUTINE, _LINES_TO_GOROUTINE) else []
    place = next((frame for frame in frames if frame.file and not frame.file.startswith("_cgo")), None)
    report_crash(block, f"{match[0]} ({signals[0]})" if signals else match[0], frames, place)
