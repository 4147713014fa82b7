"""The 64-byte kernel descriptor, which tells the hardware how to start a kernel."""

import re
import struct
from array import array
from collections.abc import Collection, Sequence
from functools import lru_cache

from triage.model.errors import Unreadable

SIZE = 64
ENTRY_OFFSET = slice(16, 24)  # from the descriptor to the code, so it moves with the layout
WORDS = struct.Struct("<16I")
RSRC1 = 12
VGPR_GRANULES, SGPR_GRANULES, WGP_MODE = 63, 15 << 6, 1 << 29
ALLOCATION = VGPR_GRANULES | SGPR_GRANULES | WGP_MODE
# gfx90a, gfx942, gfx950
UNIFIED_REGISTERS = re.compile(r"gfx(90a|9[45]\w|9-4)")

# The metadata shows the segment sizes and register counts, so only the other fields are named.
FIELDS = {
    0: {"group_segment_fixed_size": (0, 32)},
    1: {"private_segment_fixed_size": (0, 32)},
    2: {"kernarg_size": (0, 32)},
    11: {"compute_pgm_rsrc3": (0, 32)},
    RSRC1: {
        "granulated_vgpr_count": (0, 6),
        "granulated_sgpr_count": (6, 4),
        "float_round_mode": (12, 4),
        "float_denorm_mode_32": (16, 2),
        "float_denorm_mode_16_64": (18, 2),
    },
    13: {
        "private_segment": (0, 1),
        "user_sgpr_count": (1, 5),
        "workgroup_ids": (7, 3),
        "workitem_ids": (11, 2),
    },
    14: {
        "user_sgprs": (0, 7),
        "wavefront_size32": (10, 1),
        "dynamic_stack": (11, 1),
        "kernarg_preload": (16, 16),
    },
}
WORD_NAMES = {RSRC1: "compute_pgm_rsrc1", 13: "compute_pgm_rsrc2", 14: "kernel_code_properties"}


def entry_offsets(descriptors: dict[str, bytes]) -> Sequence[int]:
    """Return the distance from each kernel's descriptor to its code."""
    data = b"".join(descriptors.values())
    if len(data) != SIZE * len(descriptors):
        kernel = next(name for name, one in descriptors.items() if len(one) != SIZE)
        raise Unreadable(f"damaged: the descriptor of {kernel} has no contents")
    return array("q", data)[ENTRY_OFFSET.start // 8 :: SIZE // 8]


def without_entries(descriptors: Collection[bytes]) -> list[bytes]:
    """Return the descriptors with their entry offsets zeroed, since those move with the layout."""
    words = array("q", b"".join(descriptors))
    words[ENTRY_OFFSET.start // 8 :: SIZE // 8] = array("q", bytes(8 * len(descriptors)))
    data = words.tobytes()
    return [data[at : at + SIZE] for at in range(0, len(data), SIZE)]


def describe(data: bytes) -> list[str]:
    """Return a line for each field of a descriptor. Together they show every bit but the entry offset."""
    lines = []
    for index, word in enumerate(WORDS.unpack(*without_entries([data]))):
        for name, (shift, width) in FIELDS.get(index, {}).items():
            mask = (1 << width) - 1 << shift
            lines.append(f"descriptor.{name} {(word & mask) >> shift}")
            word &= ~mask
        if word:
            lines.append(f"descriptor.{WORD_NAMES.get(index, f'word_{index}')} {word:#010x}")
    return lines


def reserved_sgprs(rsrc1: int) -> int:
    """Return the SGPRs that the descriptor asks for. Since gfx10 the field is unused."""
    return (((rsrc1 & SGPR_GRANULES) >> 6) + 1) * 8


@lru_cache(maxsize=1 << 12)
def reserved_vgprs(rsrc1: int, target: str, wave_size: int) -> int:
    """Return the VGPRs that the descriptor asks for."""
    granule = 8 if wave_size == 32 or UNIFIED_REGISTERS.match(target) else 4
    return ((rsrc1 & VGPR_GRANULES) + 1) * (16 if target.startswith(("gfx125", "gfx12-5")) else granule)
