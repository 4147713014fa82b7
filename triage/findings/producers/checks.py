"""Reads an application's own report of a failed HIP, CUDA, HSA or library call.

These have no fixed form. A status name alone is no sign, as tests and sources are full of them.
"""

from triage.findings.parsing.form import Block, Match, NotThisForm, form
from triage.text.regex import regex

_RUNTIME_STATUS = r"(?:hip|cuda)Error[A-Z][A-Za-z]+|(?:HSA_STATUS|CUDA|HIP)_ERROR\w*"
_LIBRARY_STATUS = (
    r"(?:CU|HIP|ROC|MIOPEN)[A-Z]*_STATUS_(?!SUCCESS)[A-Z_]+|miopenStatus(?!Success)[A-Z]\w+"
    r"|roc[a-z]+_status_(?!success|continue|size_)\w+"
)
# What hipGetErrorString and cudaGetErrorString say, where nothing else would say the same.
_DESCRIPTION = (
    r"invalid (?:device (?:function|ordinal|pointer|symbol)|configuration argument|kernel file)"
    r"|an illegal memory access was|no (?:ROCm|CUDA)-capable device|no kernel image is available"
    r"|unspecified launch failure|device kernel image is invalid|too many resources requested for launch"
    r"|shared object initialization failed"
)
_LIBRARY = regex(_LIBRARY_STATUS)
_HARMLESS = regex(
    r"(?i)\bno error\b|(?:hip|cuda)Success|ErrorNotReady|"
    r"(?:error|code|status)[:=]? ?0\b(?!x)"
    r"|: (?:none|ok|success)\b"
    r"|error ?[:=] ?-?(?:\d*\.\d|\de-\d)"  # a measurement
)
# Source code, a shell's trace, a diff, a commit's subject, or a test's name.
_QUOTATION = regex(r" *(?:\d+ \||[+$>] |//|# |\[ +(?:RUN|OK) )|.*(?:(?<! );$|<<|%[sd]|print\w*\(|raise )")
# A test may say this of an error that it provoked, but so may a real error of its cause.
_DOUBTFUL = regex(r"(?i)\bexpect(?:ed|ing|s)?\b|\bpassed\b")
_CONTEXT = regex(
    r" *(?:current device: \d|HIP kernel errors might|CUDA kernel errors might"
    r"|For debugging consider|Compile with `)"
)


def _report(block: Block) -> None:
    text = block.whole_line()
    if _HARMLESS.search(text):
        return
    if _QUOTATION.match(text) or _DOUBTFUL.search(text):
        raise NotThisForm  # the safety net looks at where in the line these words stand
    block.take_all(_CONTEXT)
    block.report("library" if _LIBRARY.search(text) else "runtime", "error", text)


@form(
    r"(?:HIP|Hip|hip|ROCm|CUDA|Cuda|GPU)(?: runtime| API| driver| kernel| call)? (?:[Ee]rror|ERROR|failure)"
    r"(?: ?: | (?:at|in) \S+(?::\d|\(\d| line)| ?\([\w./:-]+\) ?(?::|at )| (?:code:? )?\d+(?::| at | \()| '"
    r"| [\w./-]+:\d).+"
    r"|GPUassert: .+|(?:HIP|CUDA) out of memory\. Tried",
    "ssert: ",
    "memory. Tried",
    having=("HIP ", "Hip ", "hip ", "ROCm ", "CUDA ", "Cuda ", "GPU"),
)
def labelled(match: Match, block: Block) -> None:
    """Read an error that is labelled with the runtime's name.

    ROCm error: invalid device function
    """
    _report(block)


@form(
    r"\b(?:[Ee]rror|ERROR|[Ff]ail(?:ed|ure)|FAILED|returned)\b"
    r"(?:.{0,200}?(?:[:=] ?|['\"(]|with |error |code |returned ))?"
    rf" ?(?:{_RUNTIME_STATUS}|{_LIBRARY_STATUS})\b|\bHSA_STATUS_ERROR\w*: [A-Z]\w* .+"
    rf"|^ *(?:{_RUNTIME_STATUS}) at \S+:\d",
    "hipError",
    "cudaError",
    "CUDA_ERROR",
    "HIP_ERROR",
    "_STATUS_",
    "_status_",
    "miopenStatus",
    having=("Error", "ERROR"),
)
def with_status(match: Match, block: Block) -> None:
    """Read an error that names a status code.

    error: 'hipErrorInvalidValue'(1) at saxpy.cpp:31
    """
    _report(block)


@form(
    rf"\b(?:[Ee]rror|ERROR|[Ff]ail(?:ed|ure))\b.{{0,200}}?[:'\"(] ?(?:{_DESCRIPTION})",
    "invalid device ",
    "invalid config",
    "invalid kernel",
    "illegal memory",
    "-capable d",
    "kernel image",
    "for launch",
    having=("invalid ", " launch", "object initialization"),
)
def with_description(match: Match, block: Block) -> None:
    """Read an error that quotes the runtime's description of a status.

    An error encountered: "invalid device function" at main.hip:204
    """
    _report(block)


@form(r"\b(?:hip|cuda)[A-Z]\w+(?:\(.{0,200}?\))? failed(?:: | with error\b| at \S+:\d).+", " fail")
def failed_call(match: Match, block: Block) -> None:
    """Read an error that names the call that failed.

    hipMalloc(&tiles, bytes) failed: out of memory
    """
    _report(block)
