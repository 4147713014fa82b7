"""Reads rocBLAS's errors, and the three kinds of trace that ROCBLAS_LAYER turns on."""

from triage.findings.parsing.arguments import parse_options, profile_entry, stable_arguments
from triage.findings.parsing.form import Block, Match, form, severity_of
from triage.findings.producers.blaslt import rocblas_falls_back
from triage.findings.results.hints import explain_missing_target, targets_in
from triage.text.regex import regex

_DETAIL = regex(
    r" *(?:List of available TensileLibrary|(?!roc)\S.{0,500}TensileLibrary_\w*gfx[\w.+-]+\"?$"
    r"|This message will be only)"
)
_NEXT_LINE = regex(r"\S.*")
# The trace gives no names. Those of the matrix products are worth knowing.
_GEMM = "transA transB m n k alpha A lda B ldb beta C ldc"
_GEMM_EX = "transA transB m n k alpha A a_type lda B b_type ldb beta C c_type ldc D d_type ldd"
_CHOICE = "compute_type algo solution_index flags"
_NAMES = {
    "gemm": _GEMM,
    "gemm_batched": f"{_GEMM} batch_count",
    "gemm_strided_batched": "transA transB m n k alpha A lda stride_a B ldb stride_b beta"
    " C ldc stride_c batch_count",
    "gemm_ex": f"{_GEMM_EX} {_CHOICE}",
    "gemm_batched_ex": f"{_GEMM_EX} batch_count {_CHOICE}",
    "gemm_strided_batched_ex": "transA transB m n k alpha A a_type lda stride_a B b_type ldb stride_b beta"
    f" C c_type ldc stride_c D d_type ldd stride_d batch_count {_CHOICE}",
    "gemv": "transA m n alpha A lda x incx beta y incy",
}


@form(
    r"rocBLAS (?P<severity>error|warning)(?:: ?| (?=from|during|retrieving))(?P<message>.*)",
    having=("rocBLAS ",),
)
def message(match: Match, block: Block) -> None:
    """Read an error or a warning.

    rocBLAS error: Cannot read /opt/rocm/.../TensileLibrary.dat: ... for GPU arch : gfx1150
    """
    text = match["message"]
    if text.endswith(":") and (reason := block.take_next(_NEXT_LINE)):
        text += f" {reason[0]}"
    if text == "Could not initialize Tensile library":
        block.report_consequence("library", text)
        return
    files = block.take_all(_DETAIL)
    severity = "warning" if rocblas_falls_back(block) else severity_of(match["severity"])
    finding = block.finding("library", severity, text or match[0])
    if wanted := targets_in(text.partition("for GPU arch")[2]):
        present = targets_in(" ".join(line.string.rpartition("TensileLibrary")[2] for line in files))
        explain_missing_target(finding, wanted, present, "Install or build a rocBLAS for it")
    block.add(finding)


# A build log names rocblas_ files on every line, so the trigger needs more than the name.
@form(
    r"(?<![\w/.-])rocblas_(?P<function>\w+)(?P<values>(?:,[^\s,]*)+)$", "\nrocblas_", " rocblas_", ",atomics_"
)
def trace(match: Match, block: Block) -> None:
    """Read a traced call of layer 1.

    rocblas_sgemm,N,T,512,128,64,1,0x7f20c4200000,512,0x7f20c4300000,128,0,0x7f20c4400000,512
    """
    function, values = match["function"], match["values"][1:].split(",")
    if values == [""]:
        return
    names = (_NAMES.get(function) or _NAMES.get(function[1:], "")).split()
    names += [f"arg{number + 1}" for number in range(len(names), len(values))]
    pairs = zip(names, values, strict=False)
    named = (("atomics" if value.startswith("atomics_") else name, value) for name, value in pairs)
    block.add_call("rocBLAS", f"rocblas_{function}", stable_arguments(named))


@form(r"rocblas-bench -f (?P<function>\w+)(?P<options>.*)", "-bench -")
def bench(match: Match, block: Block) -> None:
    """Read a traced call of layer 2, which is a benchmark command.

    ./rocblas-bench -f gemm -r f32_r --transposeA N --transposeB T -m 512 -n 128 -k 64
    """
    block.add_call("rocBLAS", f"rocblas-bench {match['function']}", parse_options(match["options"]))


@form(r'- \{ ?rocblas_function: "?(?P<function>\w+)"?,(?P<fields>.*)\}', "function: ")
def profile(match: Match, block: Block) -> None:
    """Read a traced call of layer 4, which is a profile entry.

    - { rocblas_function: "rocblas_sgemm", transA: 'N', M: 512, call_count: 3 }
    """
    block.add_call("rocBLAS", match["function"], *profile_entry(match["fields"]))
