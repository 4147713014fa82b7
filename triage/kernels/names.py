"""Demangling, and the hashes that C++ compilers put into symbols."""

import re
from functools import lru_cache

import pycxxfilt

# _ZL4tablev.static.5f3a9c0d1e2b4a67, _Z1kv.intern.5f3a9c0d1e2b4a67, _Z1kv__intern__5f3a9c0d1e2b4a67
UNIT_SUFFIX = re.compile(r"(?:\.(?:intern|static|anon|llvm)\.|__(?:intern|static|anon)__)[0-9a-f]+")
# __hip_cuid_5f3a9c0d1e2b4a67
HIP_CUID = re.compile(r"(?<=__hip_cuid_)[0-9a-f]+")
# _ZN37_GLOBAL__N__a1b2c3d4_6_dsp_cu_e5f6a7b81kEv: the number in front is the length of the whole name
NVCC_NAMESPACE = re.compile(r"(\d\d+)(_GLOBAL__N__|_INTERNAL_)(?=[0-9a-f]{8}_)")


def without_hashes(symbol: str) -> str:
    """The symbol less the parts that depend on the folder or moment of the build."""
    if "." in symbol or "__" in symbol:
        symbol = HIP_CUID.sub("", UNIT_SUFFIX.sub("", symbol))
    if "_GLOBAL__N__" in symbol or "_INTERNAL_" in symbol:
        for match in reversed(list(NVCC_NAMESPACE.finditer(symbol))):
            # The digits can begin with the end of the previous name.
            digits = match[1][-3:] if match[1][-3:-2] == "1" else match[1][-2:]
            start, end = match.start(2) - len(digits), match.start(2) + int(digits)
            symbol = symbol[:start] + "12_GLOBAL__N_1" + symbol[end:]
    return symbol


def stem_of(symbol: str) -> str | None:
    """The value for Kernel.stem."""
    stem = without_hashes(symbol)
    return stem if stem != symbol else None


@lru_cache(maxsize=1 << 17)
def demangle(symbol: str) -> str:
    plain = without_hashes(symbol)
    if not plain.startswith("_Z"):
        return plain
    try:
        return pycxxfilt.demangle(plain) or plain
    except ValueError:
        return plain
