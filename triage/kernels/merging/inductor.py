"""Holds Inductor's rule for merging: its source is the first stage of the kernels that Triton compiles."""

from msgspec.structs import replace

from triage.model.groups import by_key
from triage.model.kernel import Kernel

# The first stage in a folder of Triton's cache, with and without a .source file.
TRITON_INPUTS = ("source", "ttir")


def with_inductor_sources(kernels: list[Kernel]) -> list[Kernel]:
    """Put Inductor's source in front of each kernel that Triton compiled from it.

    Triton compiles one source once for each configuration that Inductor tries.
    """
    compiled = {
        kernel.symbol for kernel in kernels if kernel.stages and kernel.stages[0].name in TRITON_INPUTS
    }
    sources = [
        kernel for kernel in kernels if kernel.symbol in compiled and kernel.stages[0].name == "inductor"
    ]
    by_symbol = by_key(sources, lambda kernel: kernel.symbol)
    unique = {symbol: found[0] for symbol, found in by_symbol.items() if len(found) == 1}
    result = []
    for kernel in kernels:
        source = unique.get(kernel.symbol)
        if source and kernel.stages[0].name in TRITON_INPUTS:
            result.append(replace(kernel, stages=source.stages + kernel.stages, stem=source.stem))
        elif kernel is not source:
            result.append(kernel)
    return result
