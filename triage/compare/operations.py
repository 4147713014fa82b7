"""What one AMDGPU instruction reads and writes."""

import re
from functools import lru_cache
from typing import NamedTuple

# v7, s[4:5], a[0:15], vcc
REGISTER = re.compile(r"(?<![\w.])(?:([vsa])(?:(\d+)|\[(\d+):(\d+)\])|(vcc|exec)(_lo|_hi)?|(m0))(?!\w)")
# The encoding follows from the registers, or from the neighbour: v_dual_add_f32, v_add_f32_e64
ENCODING = re.compile(r"(?<=^v_)dual_|_e(?:32|64)$")
# The first operand of `v_mov_b32 v1, v2` becomes the second, and nothing is computed.
MOVE = re.compile(r"[sv]_mov_b(?:32|64)$|v_accvgpr_(?:read|write|mov)")
# v_fmac_f32 v1, v2, v3 is v_fma_f32 v1, v2, v3, v1
FUSED_IN_PLACE = re.compile(r"v_fmac_f(?:32|64)$")
# These write no register operand.
NO_RESULT = re.compile(
    r"(?!v_)\w*_(?:store|write)|s_(?:cmp|bitcmp|cbranch|set_?pc|setreg|barrier)|v_cmpx|\w*load_lds"
    r"|ds_(?!read|load|b?permute|swizzle|\w*_rtn)"
)
# These write their second operand too.
TWO_RESULTS = re.compile(r"v_(?:\w+_co_|div_scale|mad_[iu]64_[iu]32|swap|permlane\d+_swap)")
# These also read the register that they write.
ACCUMULATES = re.compile(
    r"v_(?:pk_)?(?:f?mac|dot\d+a?c|writelane|s?mfmac|swmmac|swap|permlane|fma_mix[lh]|movrel)"
    r"|s_(?:addk|mulk|cmov|bitset)|\w*(?:d16|_dpp)"
)
# The same for a part of a register: v_add_f16 v1.h, v2.l, v3.l
KEEPS_PART = re.compile(r"^\S+ v\d+\.[lh]|UNUSED_PRESERVE")
# global_atomic_add v1, v0, v2, s[0:1] glc
RETURNS_OLD_VALUE = re.compile(r" (?:glc|sc0|th:TH_ATOMIC_\w*R\w*T)")
WRITES_SCC = re.compile(
    r"s_(?:cmp|bitcmp|(?:add|sub|min|max|abs)\w*_[iu]32|n?and|[nx]?or|xnor|not|lsh|ashr|bfe|bcnt|wqm|quad)"
)
# Registers that an instruction reads without naming them, by the start of its opcode.
IMPLICIT = {
    r"s_(?:cbranch_scc|cselect|cmov|addc|subb|(?:add|sub)_co_ci)": ("scc",),
    r"s_cbranch_vcc|v_div_fmas": ("vcc_lo",),
    r"\w*(?:movrel|sendmsg|_lds|gws|addtid)": ("m0",),
    r"(?!s_)|\w*exec": ("exec_lo",),
}
MAX_REGISTER = 1024

Registers = tuple[str, ...]


class Operation(NamedTuple):
    opcode: str
    shape: str  # its text without registers and results
    results: tuple[Registers, ...]
    sources: tuple[Registers, ...]
    is_move: bool = False  # of its first source, or else of the constant in `shape`


def _registers(text: str) -> list[Registers]:
    found: list[Registers] = []
    for bank, single, first, last, pair, half, m0 in REGISTER.findall(text):
        if bank:
            numbers = range(int((single or first)[:9]), min(int((single or last)[:9]), MAX_REGISTER) + 1)
            found.append(tuple(f"{bank}{number}" for number in numbers))
        else:
            found.append((m0 or pair + half,) if m0 or half else (f"{pair}_lo", f"{pair}_hi"))
    return found


def _result_count(opcode: str, text: str) -> int:
    if NO_RESULT.match(opcode) or ("atomic" in opcode and not RETURNS_OLD_VALUE.search(text)):
        return 0
    first = text.partition(" ")[2]
    return 1 + bool(TWO_RESULTS.match(opcode)) if REGISTER.match(first) or first.startswith("null") else 0


@lru_cache(maxsize=4096)
def _implicit(opcode: str) -> tuple[list[Registers], list[Registers]]:
    """The results and the sources."""
    results: list[Registers] = [("scc",)] if WRITES_SCC.match(opcode) else []
    if "saveexec" in opcode or opcode.startswith("v_cmpx"):
        results.append(("exec_lo", "exec_hi"))
    return results, [names for pattern, names in IMPLICIT.items() if re.match(pattern, opcode)]


@lru_cache(maxsize=1 << 14)  # the two sides have most lines in common
def parse(text: str) -> Operation:
    written, _, rest = text.partition(" ")
    opcode = ENCODING.sub("", written)
    operands = rest.split(", ")
    if written.startswith("v_dual_cndmask"):
        operands.append("vcc_lo")
    if FUSED_IN_PLACE.match(opcode):
        opcode, operands = opcode.replace("fmac", "fma"), [*operands, operands[0]]
    count = _result_count(opcode, text)
    results = [name for operand in operands[:count] for name in _registers(operand) or [()]]
    reads_result = ACCUMULATES.match(opcode) or KEEPS_PART.search(text) or opcode.startswith("buffer_atomic")
    inputs = ", ".join(operands if reads_result or len(operands) == 1 else operands[count:])
    if len(operands) == count == 1 and not reads_result:
        inputs = REGISTER.sub("", inputs)
    sources = _registers(inputs)
    if MOVE.match(opcode) and count and not operands[0].startswith("exec") and " " not in inputs:
        return Operation(opcode, "" if sources else inputs, tuple(results), tuple(sources), is_move=True)
    more_results, more_sources = _implicit(opcode)
    shape = f"{opcode} {REGISTER.sub('%', inputs)}"
    return Operation(opcode, shape, (*results, *more_results), (*sources, *more_sources))
