"""Reads MIOpen's messages, its exceptions, and its trace of calls and driver commands."""

from triage.findings.parsing.arguments import parse_options, stable_arguments
from triage.findings.parsing.form import Block, Match, NotThisForm, form, severity_of
from triage.text.regex import regex

# Recent releases name no back end. The elapsed time, or the date, may stand before the colon.
_HEAD = r"MIOpen(?:\((?:HIP|OpenCL)\))? *[\d.]*(?: \([^()]{1,40}\))?:"
# Warning [IsEnoughWorkspace] Solver <GemmFwdRest>, workspace required: 18874368
_MESSAGE = regex(r"(?P<level>Warning|Error|Fatal|Info2?|Trace|Command) (?P<text>\[(?P<function>.*?)\].*)")
# MIOpen prints its compiler's output as a warning: [BuildHip] /tmp/comgr-41ab07/k.cpp:12:10: fatal error:
# text
_COMPILER_ERROR = regex(r"\S:\d+:\d+: (?:fatal )?error: |\b(?:lld|clang\S*): error: ")
# miopenStatus_t miopenSetTensorDescriptor(miopenTensorDescriptor_t, int *){
_CALL = regex(r"\b(?P<function>miopen\w+)\(.*\{$")
_ARGUMENT = regex(rf"{_HEAD}\s*(?:(?P<name>[^\s=]+) = ?(?P<value>.*)|\}}$)")
# ./bin/MIOpenDriver conv -n 2 -c 64
_DRIVER = regex(r"MIOpenDriver(?:\.exe)? (?P<operation>\w+)(?P<options>.*)")
# FW Chosen Algorithm: GemmFwdRest , 5898240, 0.82742
_CHOICE = regex(r"\b(?P<direction>\w+) Chosen Algorithm: (?P<solver>[^\s,]+) ?, (?P<workspace>\d+)")
# [ConvolutionForward] algo = 3, workspace = 0   [ConvolutionForwardImmediate] solver_id = GemmFwdRest, ...
_RUN = regex(r"\[Convolution\w+\] (?P<name>algo|solver_id) = (?P<value>\w+), workspace = (?P<workspace>\d+)")


def _take_arguments(block: Block, writer: str) -> dict[str, str]:
    arguments = []
    for line in block.after(200):
        found = _ARGUMENT.search(line.text)
        if not found or not line.text.startswith(writer):
            continue
        block.take(line, show=False)
        if not found["name"]:
            break
        arguments.append((found["name"], found["value"].strip()))
    return stable_arguments(arguments)


def _trace(block: Block, function: str, text: str) -> None:
    if driver := _DRIVER.search(text):
        block.add_call("MIOpen", f"MIOpenDriver {driver['operation']}", parse_options(driver["options"]))
    elif choice := _CHOICE.search(text):
        block.add_call("MIOpen", "chosen algorithm", choice.groupdict())
    elif run := _RUN.match(text):
        block.add_call("MIOpen", function, {run["name"]: run["value"], "workspace": run["workspace"]})


# "4821 " before the name, with MIOPEN_ENABLE_LOGGING_MPMT, tells threads apart.
@form(rf"(?P<writer>(?<![\w.])\d{{1,10}} )?{_HEAD} (?P<rest>.*)", "MIOpen(", "MIOpen:", "MIOpen ")
def logged(match: Match, block: Block) -> None:
    """Read a line of MIOpen's log, which is a message or a traced call.

    MIOpen(HIP): Warning [SQLiteBase] Missing system database file: gfx1030_30.kdb
    """
    if message := _MESSAGE.match(match["rest"]):
        if _COMPILER_ERROR.search(message["text"]):
            raise NotThisForm
        if message["level"] in ("Warning", "Error", "Fatal"):
            block.report("library", severity_of(message["level"]), message["text"])
        else:
            _trace(block, message["function"], message["text"])
    elif call := _CALL.search(match["rest"]):
        block.add_call("MIOpen", call["function"], _take_arguments(block, match["writer"] or ""))
    elif not match[0].startswith("MIOpen(", len(match["writer"] or "")):
        raise NotThisForm


@form(r"MIOpen Error: (?:(?:[\w.-]+:)??(?:[A-Z]:)?[^\s:]+:\d+: ?)?(?P<message>.*)", "MIOpen Error:")
def exception(match: Match, block: Block) -> None:
    """Read the text of an exception.

    MIOpen Error: node7:/src/sqlite_db.cpp:229: Internal error while accessing SQLite database
    """
    block.report("library", "error", match["message"] or match[0])
