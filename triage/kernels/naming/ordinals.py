"""Removes the ordinals that compilers put into kernel names.

Each function gives the value for Kernel.stem.
"""

import re

# main_dispatch_12_matmul_8x8x8_f32, _initializer_3_dispatch_0_pack_f32, _encoding_1_encode_8x8xf32
IREE_ORDINAL = re.compile(r"(?:(?<=_dispatch)|(?<=_initializer)|(?<=^_encoding))_\d+(?![^_])")
# fused_computation.3.clone.1, gemm_fusion_dot.2_computation
XLA_ORDINAL = re.compile(r"\.(?:\d+|clone)(?![^._])")
# triton_poi_fused_add_12; loop_add_fusion_2, as XLA spells loop_add_fusion.2 in LLVM IR for a GPU
LAST_ORDINAL = re.compile(r"_\d+$")


def _without(ordinal: re.Pattern[str], symbol: str) -> str | None:
    stem = ordinal.sub("", symbol)
    return stem if stem != symbol else None


def iree_stem(symbol: str) -> str | None:
    """Return the symbol without IREE's dispatch numbers, or None if it has none."""
    return _without(IREE_ORDINAL, symbol)


def xla_stem(symbol: str) -> str | None:
    """Return the symbol without XLA's ".3" and ".clone", or None if it has neither."""
    return _without(XLA_ORDINAL, symbol)


def counted_stem(symbol: str) -> str | None:
    """Return the symbol without a last "_12", or None if it has none."""
    return _without(LAST_ORDINAL, symbol)
