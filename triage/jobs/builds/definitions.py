"""Finds the source line on which a kernel is defined, for builds that have no debug information."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from triage.model.effect import SourceLine
from triage.text.decoding import decode

# __global__ __launch_bounds__(256) void gemm(const float* a) {
GPU_DEFINITION = re.compile(r"\b(?:__global__|__kernel|[A-Z_]+_KERNEL)\b[^;{}#]{0,2000}\{")
# @triton.jit\ndef matmul(
PYTHON_DEFINITION = re.compile(r"^[ \t]*@(?:\w+\.)*jit\b[^\n]*\n[ \t]*def (\w+)\(", re.MULTILINE)
# "gemm(" and "gemm<16>("
FUNCTION_NAME = re.compile(r"\b(\w+)\s*(?:<[^()]{0,200}>\s*)?\(")
# "gemm" in "void ck::gemm<16>(float*)" and in "(anonymous namespace)::gemm(float*)"; all of XLA's "fusion.2"
KERNEL_NAME = re.compile(r"([\w.-]+)(?:[<(]|$)")


def plain_name(kernel: str) -> str:
    """Return the function's own name in a demangled kernel name."""
    return match[1] if (match := KERNEL_NAME.search(kernel)) else kernel


def kernel_definitions(files: Iterable[tuple[str, bytes]]) -> dict[str, list[SourceLine]]:
    """Return the places in these files that define a kernel, by the function's own name."""
    places = defaultdict(list)
    for path, content in files:
        text = decode(content)
        for name, offset in _definitions(text):
            places[name].append(SourceLine(path, text.count("\n", 0, offset) + 1))
    return places


def _definitions(text: str) -> Iterator[tuple[str, int]]:
    for head in GPU_DEFINITION.finditer(text):
        # Attributes such as __launch_bounds__(256) are among these, but no kernel has their names.
        yield from ((name[1], name.start()) for name in FUNCTION_NAME.finditer(text, *head.span()))
    yield from ((match[1], match.start(1)) for match in PYTHON_DEFINITION.finditer(text))
