"""Reads the messages of hipBLASLt, and cuBLASLt, whose log it is modelled on."""

from triage.findings.parsing.arguments import parse_options, parse_settings, profile_entry, stable_arguments
from triage.findings.parsing.form import Block, Match, form, severity_of
from triage.text.regex import regex

_NAMES = {"HIPBLASLT": "hipBLASLt", "cublasLt": "cuBLASLt"}
# After "Cannot read" comes "Could not load" for the same file.
_LOAD_FAILED = regex(r"^ *rocblaslt error: Could not load ")
_FALLS_BACK = "hipBlasLT failed, falling back to tensile"


def rocblas_falls_back(block: Block) -> bool:
    """Return whether the next lines say that rocBLAS, which tries hipBLASLt first, recovered from
    this error.
    """
    return "hipBLASLt" in block.line.text and any(_FALLS_BACK in line.text for line in block.after(3))


@form(
    r"(?:\[[\d :-]{19}\])?\[(?P<library>HIPBLASLT|cublasLt)\]\[\d+\]\[(?P<level>\w+)\]\["
    r"(?P<function>[^\]]*)\] ?"
    r"(?P<text>.*)",
    "LT][",
    "Lt][",
)
def logged(match: Match, block: Block) -> None:
    """Read a line of the library's log, which is an error or a traced call.

    [2026-03-09 08:31:17][HIPBLASLT][52210][Error][rocblaslt_matmul] invalid data pointer
    """
    level, function, text = match["level"], match["function"], match["text"]
    library = _NAMES[match["library"]]
    if level in ("Error", "Warning"):
        block.producer = library.lower()
        block.report("library", severity_of(level), f"{function}: {text}")
    elif level in ("Api", "Trace"):
        block.add_call(library, function, stable_arguments(parse_settings(text)))
    elif level == "Bench":
        block.add_call(library, "hipblaslt-bench", parse_options(text))


@form(
    r"(?:rocblaslt|hipBLASLt) (?P<severity>error|warning): (?P<message>.+)",
    having=("rocblaslt ", "hipBLASLt "),
)
def message(match: Match, block: Block) -> None:
    """Read an error or a warning that hipBLASLt prints with logging off.

    rocblaslt error: Cannot read "TensileLibrary_lazy_gfx1151.dat": No such file or directory
    """
    if match["message"].startswith("Cannot read"):
        block.take_next(_LOAD_FAILED, within=2)
    severity = "warning" if rocblas_falls_back(block) else severity_of(match["severity"])
    block.producer = "hipblaslt"
    block.report("library", severity, match["message"])


@form(r"hipblaslt-bench (?P<options>-.*)", "-bench -")
def bench(match: Match, block: Block) -> None:
    """Read a traced call in the form of a benchmark command.

    hipblaslt-bench --api_method c -m 16 -n 512 -k 4096 --solution_index 93338
    """
    block.add_call("hipBLASLt", "hipblaslt-bench", parse_options(match["options"]))


@form(r"- \{ ?function: (?P<function>matmul),(?P<fields>.*)\}", "function: ")
def profile(match: Match, block: Block) -> None:
    """Read a traced call in the form of a profile entry.

    - { function: matmul, M: 56, N: 131072, K: 233, call_count: 2 }
    """
    block.add_call("hipBLASLt", match["function"], *profile_entry(match["fields"]))
