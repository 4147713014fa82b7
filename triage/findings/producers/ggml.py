"""ggml, the library under llama.cpp and Ollama."""

from triage.findings.backtraces import take_backtrace
from triage.findings.form import Block, Match, form
from triage.findings.paths import path_start
from triage.findings.regex import regex
from triage.findings.stacks import Frame, report_crash

# ggml attaches gdb to itself for the backtrace, and gdb first lists every thread.
_GDB_STARTS = regex(r"\[New LWP |\[Thread debugging|Using host libthread_db|0x[0-9a-f]+ in |warning: \d+\s")
_REPORTING = regex(r"(?:__GI_)?_*wait(?:4|pid)|__(?:internal_)?syscall_cancel|ggml_(?:print_backtrace|abort)")


def _report(block: Block, message: str, place: Frame) -> None:
    block.take_all(_GDB_STARTS)
    frames = [frame for frame in take_backtrace(block, None) if not _REPORTING.match(frame.function)]
    report_crash(block, message, frames, place)


@form(
    r":(?P<line>\d{1,9}): (?P<message>GGML_ASSERT\(.*|(?:ROCm|CUDA) error$|fatal error$)",
    "GGML_ASSERT",
    "ROCm error",
    "CUDA error",
    "fatal",
    having=("ggml", "GGML", "llama"),
)
def abort(match: Match, block: Block) -> None:
    """/src/ggml-cuda/softmax.cu:214: GGML_ASSERT(src0->type == GGML_TYPE_F32) failed"""
    start = path_start(match.string[: match.start()])
    block.starts_at(start)
    _report(block, match["message"], Frame("", match.string[start : match.start()], match["line"]))


@form(r"GGML_ASSERT: (?P<file>.+?):(?P<line>\d{1,9}): (?P<condition>.+)", "GGML_ASSERT")
def older_assertion(match: Match, block: Block) -> None:
    """GGML_ASSERT: ggml-cuda.cu:101: !"CUDA error" """
    _report(block, f"GGML_ASSERT({match['condition']}) failed", Frame("", match["file"], match["line"]))
