"""The 64-byte kernel descriptor, which tells the hardware how to start a kernel."""

import re
import struct

from triage.containers.elf import ET_REL, STT_OBJECT, Elf, Symbol
from triage.model.errors import Unreadable

SIZE = 64
ENTRY_OFFSET = slice(16, 24)  # from the descriptor to the code, so it moves with the layout
WORDS = struct.Struct("<16I")
RSRC1 = 12
WGP_MODE = 1 << 29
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


def is_descriptor(symbol: Symbol) -> bool:
    return symbol.type == STT_OBJECT and symbol.size == SIZE and symbol.name.endswith(".kd")


def without_entry(data: bytes) -> bytes:
    return data[: ENTRY_OFFSET.start] + bytes(8) + data[ENTRY_OFFSET.stop :]


def describe(data: bytes) -> list[str]:
    """Every bit of the descriptor but the entry offset, by field."""
    lines = []
    for index, word in enumerate(WORDS.unpack(without_entry(data))):
        for name, (shift, width) in FIELDS.get(index, {}).items():
            mask = (1 << width) - 1 << shift
            lines.append(f"descriptor.{name} {(word & mask) >> shift}")
            word &= ~mask
        if word:
            lines.append(f"descriptor.{WORD_NAMES.get(index, f'word_{index}')} {word:#010x}")
    return lines


class Descriptors:
    """Reads one word of each descriptor, and none of the large tables that can lie beside them."""

    WINDOW = 64 * 1024

    def __init__(self, file: Elf, target: str) -> None:
        self._file = file
        self._start = 0
        self._window = b""
        self._granule = 8 if UNIFIED_REGISTERS.match(target) else 4
        self._wave32_granule = 16 if target.startswith("gfx125") else 8

    def allocation(self, symbol: Symbol, wave_size: int) -> tuple[int, bool]:
        """The VGPRs that it reserves, and whether it runs in CU mode."""
        section = self._file.section(symbol.section)
        inside = symbol.value - (0 if self._file.type == ET_REL else section.address)
        if not 0 <= inside <= section.size - SIZE:
            raise Unreadable(f"damaged: {symbol.name} lies outside its section")
        at = section.offset + inside + 4 * RSRC1
        if not self._start <= at <= self._start + len(self._window) - 4:
            self._start, self._window = at, self._file.blob.peek(at, self.WINDOW)
        word = int.from_bytes(self._window[at - self._start : at - self._start + 4], "little")
        granule = self._wave32_granule if wave_size == 32 else self._granule
        return ((word & 63) + 1) * granule, not word & WGP_MODE
