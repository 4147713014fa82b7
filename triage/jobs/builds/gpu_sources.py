"""Tells which files of a revision hold GPU code."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from triage_bisect.api.revisions import SourceFiles

# These hold GPU code whatever is in them.
GPU_SUFFIXES = (
    *(".hip", ".cu", ".cuh", ".cl", ".ptx", ".ttir", ".ttgir", ".amdgcn"),
    *(".hsaco", ".co", ".cubin", ".fatbin", ".hipfb", ".spv", ".vmfb"),
)
CODE_SUFFIXES = (
    *(".c", ".cc", ".cpp", ".cxx", ".c++"),
    *(".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".tcc"),
)
# "__global__ void", "__attribute__((device))", "CK_TILE_HOST_DEVICE", "threadIdx.x"
DEVICE_CXX = re.compile(
    rb"\b__(?:global|device|constant|shared|kernel|launch_bounds)(?:__)?\b|__attribute__\(\((?:global|device)\b"
    rb"|\b[A-Z_]{0,40}_(?:DEVICE(?:_INLINE)?|KERNEL|QUALIFIERS)[ \t\r\n]+[A-Za-z_]|\b(?:threadIdx|blockIdx)\."
    rb"|__builtin_amdgcn_|#\s{0,20}pragma\s{1,20}omp\s{1,20}(?:declare )?target"
)
# 'target triple = "amdgcn-amd-amdhsa"', ".amdhsa_kernel k", "s_endpgm", "gpu.func @k"
DEVICE_IR = re.compile(
    rb"amdgcn|amdgpu|amdhsa|nvptx|s_endpgm|s_waitcnt|v_mov_b32|\b(?:gpu\.(?:func|launch)|tt\.func|hal\.executable)"
)
# "@triton.jit", "pl.pallas_call(...)"
DEVICE_PYTHON = re.compile(rb"@(?:triton|gluon|cuda)\.jit\b|\bpallas_call\(")
# A code object, or a file that holds a bundle of them.
DEVICE_BINARY = re.compile(rb"amdgcn-amd-amdhsa|-amd-amdhsa-|\.hip_fatbin|\.nv_fatbin|\ACCOB|AMDGPU")
# These hold GPU code if their pattern is found in them.
DEVICE_CODE = {
    **dict.fromkeys((*CODE_SUFFIXES, ".in"), DEVICE_CXX),
    **dict.fromkeys((".ll", ".mlir", ".s", ".asm"), DEVICE_IR),
    **dict.fromkeys((".bc", ".o", ".a", ".so", ".bin"), DEVICE_BINARY),
    ".py": DEVICE_PYTHON,
}


def suffix_of(path: str) -> str:
    """Return the suffix of a path, in lower case."""
    return PurePosixPath(path).suffix.lower()


def gpu_code(files: SourceFiles, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """Yield the path and content of each of these files that holds GPU code."""
    for path, content in files.contents(p for p in paths if suffix_of(p) in (*GPU_SUFFIXES, *DEVICE_CODE)):
        pattern = DEVICE_CODE.get(suffix_of(path))
        if pattern is None or pattern.search(content) or (pattern is DEVICE_CXX and _is_assembly(content)):
            yield path, content


def _is_assembly(content: bytes) -> bool:
    """Assembly is often included from a file named *.inc."""
    return b"s_waitcnt" in content or b"v_mov_b32" in content or b".amdhsa_" in content
