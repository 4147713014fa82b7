"""Reads the messages of ggml, the library under llama.cpp and Ollama."""

from triage.findings.parsing.backtraces import take_backtrace
from triage.findings.parsing.form import Block, Match, form
from triage.findings.parsing.stacks import Frame, report_crash
from triage.text.regex import regex

# ggml attaches gdb to itself for the backtrace, and gdb first lists every thread.
_GDB_STARTS = regex(r"\[New LWP |\[Thread debugging|Using host libthread_db|0x[0-9a-f]+ in |warning: \d+\s")
_REPORTING = regex(r"(?:__GI_)?_*wait(?:4|pid)|__(?:internal_)?syscall_cancel|ggml_(?:print_backtrace|abort)")
# Without gdb, glibc prints it: /lib64/libllama.so.0(llama_decode+0xe) [0x7f957bd32ab0]
_GLIBC_FRAME = regex(
    r"(?:\S*/)?(?P<module>[^\s/(]+)\((?P<function>\w*)(?:\+0x[0-9a-f]+)?\) ?\[0x[0-9a-f]+\]$"
)
# /src/ggml-rpc.cpp:690: Remote RPC server crashed
_ABORT_MESSAGE = regex(
    r"(?P<file>(?:[A-Z]:)?[^\s:]+\.(?:c|cpp|cu|cuh|h|m)):(?P<line>\d{1,9}): (?P<message>.+)"
)


def _report(block: Block, message: str, place: Frame) -> None:
    block.take_all(_GDB_STARTS)
    frames = [Frame(each["function"] or f"?? in {each['module']}") for each in block.take_all(_GLIBC_FRAME)]
    frames = frames or take_backtrace(block, None)
    reporting = [at for at, frame in enumerate(frames) if _REPORTING.match(frame.function)]
    report_crash(block, message, frames[reporting[-1] + 1 :] if reporting else frames, place)


@form(
    r":(?P<line>\d{1,9}): (?P<message>GGML_ASSERT\(.*|(?:ROCm|CUDA) error$|fatal error$)",
    having=("ggml", "GGML", "llama"),
)
def abort(match: Match, block: Block) -> None:
    """Read an abort that names its place.

    /src/ggml-cuda/softmax.cu:214: GGML_ASSERT(src0->type == GGML_TYPE_F32) failed
    """
    _report(block, match["message"], Frame("", block.path_before(match), match["line"]))


@form(r"GGML_ASSERT: (?P<file>.+?):(?P<line>\d{1,9}): (?P<condition>.+)", "GGML_ASSERT")
def older_assertion(match: Match, block: Block) -> None:
    """Read a failed assertion of an older release.

    GGML_ASSERT: ggml-cuda.cu:101: !"CUDA error"
    """
    _report(block, f"GGML_ASSERT({match['condition']}) failed", Frame("", match["file"], match["line"]))


@form(r"\(ggml_abort\+0x[0-9a-f]+\) ?\[0x", having=("ggml_abort",))
def abort_with_any_message(match: Match, block: Block) -> None:
    """Read an abort that only its backtrace identifies.

    /lib64/libggml-base.so.0(ggml_abort+0x11f) [0x7f9578900aef]
    """
    block.whole_line()
    above = next((line.text for line in block.before(10) if not _GLIBC_FRAME.search(line.text)), "")
    block.lines[:1] = [above, match.string]
    if words := _ABORT_MESSAGE.search(above):
        _report(block, words["message"], Frame("", words["file"], words["line"]))
    else:
        _report(block, "ggml_abort was called", Frame(""))
