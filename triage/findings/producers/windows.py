"""Reads Windows' exception codes, in LLVM's crash report and as the exit status of a process."""

from triage.findings.parsing.form import Block, Match, NotThisForm, form
from triage.findings.parsing.stacks import Frame, report_crash, take_frames
from triage.text.regex import regex

# The names are those of ntstatus.h.
_MEANINGS = {
    0x80000003: "breakpoint",
    0xC0000005: "access violation",
    0xC000001D: "illegal instruction",
    0xC0000094: "integer divide by zero",
    0xC00000FD: "stack overflow",
    0xC0000135: "DLL not found",
    0xC0000139: "entry point not found",
    0xC0000142: "DLL initialisation failed",
    0xC0000374: "heap corruption",
    0xC0000409: "stack buffer overrun, or abort",
    0xE06D7363: "uncaught C++ exception",
}
# Without a symboliser:
# 0x00007FFA41C21D3E, C:\bin\amdhip64.dll(0x00007FFA41910000) + 0x311D3E byte(s), f() + 0x1
_UNNUMBERED_FRAME = regex(
    r" *0x[0-9A-F]{8,16}(?:, (?:.*[\\/])?(?P<module>[^\\/]+?)\(0x\w+\) \+ \w+ byte\(s\)"
    r"(?:, (?P<function>.+?)\(\) \+)?)?"
)


def _described(code: int) -> str:
    meaning = _MEANINGS.get(code)
    return f"Windows exception 0x{code:08X}" + (f" ({meaning})" if meaning else "")


@form(r"Exception Code: (?P<code>0x[0-9A-Fa-f]{8})\b", "xception")
def crash_report(match: Match, block: Block) -> None:
    """Read the exception code and the stack in LLVM's crash report.

    Exception Code: 0xC0000005
    """
    unnumbered = block.take_all(_UNNUMBERED_FRAME)
    frames = [Frame(each["function"] or f"?? in {each['module'] or 'no module'}") for each in unnumbered]
    report_crash(block, _described(int(match["code"], 16)), frames or take_frames(block))


@form(
    r"(?i)\b(?:exit|return|error|exception)[a-z ]{0,20}[:=]? ?\(?(?P<code>0xc0000[0-9a-f]{3}|-10737\d{5}"
    r"|32212\d{5})\b",
    "xc0000",
    "xC0000",
    "-10737",
    "32212",
)
def exit_status(match: Match, block: Block) -> None:
    """Read an exit status that is an exception code.

    Process finished with exit code -1073741819
    """
    code = int(match["code"], 0) & 0xFFFFFFFF
    if code not in _MEANINGS and not match["code"].startswith("0"):
        raise NotThisForm
    block.whole_line()
    block.report_consequence("crash", _described(code))
