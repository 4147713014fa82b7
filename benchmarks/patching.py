"""Debian's ROCm libraries, and copies of them with kernels patched."""

import mmap
import sys
from pathlib import Path

from triage.containers import elf, walk
from triage.containers.blob import Blob, File, Slice
from triage.containers.member import Member


def installed(name: str) -> Path:
    """Return the path of a system library, or exit if it is not installed."""
    found = sorted(Path("/usr/lib").glob(f"*/{name}.so.*.*"))
    return found[0] if found else sys.exit(f"{name} is missing; `make bench` installs it")


def _position(blob: Blob) -> int:
    return blob.start if isinstance(blob, Slice) else 0


def kernel_starts(library: Path) -> list[int]:
    """Return the file offset of each kernel's first instruction."""
    starts = []
    for member in walk.leaves(Member(library.name, File(library))):
        assert isinstance(member, Member), member
        file = elf.Elf(member.blob)
        table = file.symbol_table()
        symbols = {symbol.name: symbol for symbol in file.symbols(table)} if table else {}
        for symbol in (symbols[name[:-3]] for name in symbols if name.endswith(".kd")):
            section = file.section(symbol.section)
            starts.append(_position(member.blob) + section.offset + symbol.value - section.address)
    return starts


def flip_low_bits(path: Path, offsets: list[int]) -> None:
    """Flip the low bit of the byte at each offset.

    In a kernel's first instruction, that changes an operand.
    """
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        for offset in offsets:
            data[offset] ^= 1
