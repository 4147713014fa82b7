"""rocBLAS tries hipBLASLt first. If that fails, both print an error, and then the call succeeds."""

from triage.findings.parsing.form import Block

_FALLS_BACK = "hipBlasLT failed, falling back to tensile"


def rocblas_falls_back(block: Block) -> bool:
    """Whether the next lines say that rocBLAS recovered from this error."""
    return "hipBLASLt" in block.line.text and any(_FALLS_BACK in line.text for line in block.after(3))
