"""Reads the GPU that code is for from a target triple, in LLVM's old form and in that of LLVM 24."""

import re

# The processor and its features: amdgcn-amd-amdhsa--gfx90a:xnack-, hip-spirv64-amd-amdhsa--amdgcnspirv
TARGET_ID = re.compile(r"(?<=-)(?:(?:gfx|sm_)\S+|amdgcnspirv)")
# A triple whose architecture is the processor: amdgpu9.42-amd-amdhsa, amdgpu12.50s-, amdgpu9.4-, amdgpu11-
SUBARCHITECTURE = re.compile(r"(?<![^-])amdgpu(\d++)(?:\.(?:(\d[0-9a-f])(s?)|(\d)))?(?![^-])")


def target_in(triple: str) -> str | None:
    """Return the target, such as "gfx90a:xnack-", that a triple or a bundle entry's id names."""
    if named := TARGET_ID.search(triple):
        return named[0]
    subarchitecture = SUBARCHITECTURE.search(triple)
    if subarchitecture is None:
        return None
    major, model, strict, family = subarchitecture.groups()
    if model:
        return f"gfx{major}{model}" + ("-strict" if strict else "")
    return f"gfx{major}-{family}-generic" if family else f"gfx{major}-generic"


def processor_of(target: str | None) -> str:
    """Return the processor of a target: gfx90a for gfx90a:xnack-, sm_90 for sm_90a, and "" for None."""
    processor = (target or "").partition(":")[0]
    return processor.rstrip("af") if processor.startswith("sm_") else processor
