"""Demangles C++ symbols, and removes the hashes that compilers put into them."""

import re
from functools import lru_cache

import pycxxfilt

# _ZL4tablev.static.5f3a9c0d1e2b4a67, _Z1kv.intern.5f3a9c0d1e2b4a67, _Z1kv__intern__5f3a9c0d1e2b4a67
UNIT_SUFFIX = re.compile(r"(?:\.(?:intern|static|anon|llvm)\.|__(?:intern|static|anon)__)[0-9a-f]+")
# __hip_cuid_5f3a9c0d1e2b4a67
HIP_CUID = re.compile(r"(?<=__hip_cuid_)[0-9a-f]+")
# _ZN37_GLOBAL__N__a1b2c3d4_6_dsp_cu_e5f6a7b81kEv: the number in front is the length of the whole name
NVCC_NAMESPACE = re.compile(r"(\d\d+)(_GLOBAL__N__|_INTERNAL_)(?=[0-9a-f]{8}_(\d{0,3}))")
# __nv_static_27__a1b2c3d4_6_dsp_cu_e5f6a7b8_table, with -rdc: the number is the length of the file's part
NVCC_STATIC = re.compile(r"__nv_static_(\d{1,4})_")
# A __managed__ variable is a pointer that the runtime aims at the variable with this suffix.
MANAGED_SUFFIX = ".managed"
# A function's own statics and the tables of virtual functions, which the host cannot name.
FUNCTION_STATIC, VIRTUAL_TABLE = "_ZZ", "_ZT"
UNNAMEABLE = (FUNCTION_STATIC, VIRTUAL_TABLE)


def without_hashes(symbol: str) -> str:
    """Return the symbol without the parts that depend on the folder or the time of the build."""
    if "__nv_static_" in symbol and (static := NVCC_STATIC.search(symbol)):
        symbol = symbol[: static.start()] + symbol[static.end() + int(static[1]) + 1 :]
    if "." in symbol or "__" in symbol:
        symbol = HIP_CUID.sub("", UNIT_SUFFIX.sub("", symbol))
    if "_GLOBAL__N__" in symbol or "_INTERNAL_" in symbol:
        for match in reversed(list(NVCC_NAMESPACE.finditer(symbol))):
            # The digits can begin with the end of the previous name.
            shortest = len(match[2]) + len("a1b2c3d4_6__") + int(match[3] or 0)
            digits = match[1][-2:] if int(match[1][-2:]) >= shortest else match[1][-3:]
            start, end = match.start(2) - len(digits), match.start(2) + int(digits)
            symbol = symbol[:start] + "12_GLOBAL__N_1" + symbol[end:]
    return symbol


@lru_cache(maxsize=1 << 17)
def name_and_stem(symbol: str) -> tuple[str, str | None]:
    """Return the demangled name, and the symbol without its hashes or None if it has none."""
    plain = without_hashes(symbol)
    stem = plain if plain != symbol else None
    try:
        return (plain.startswith("_Z") and pycxxfilt.demangle(plain)) or plain, stem
    except ValueError:
        return plain, stem


def demangle(symbol: str) -> str:
    """Return the demangled name without hashes. A symbol that is not mangled stays as it is."""
    return name_and_stem(symbol)[0]
