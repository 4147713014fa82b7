"""Bitcode: its target triple, read directly, and its text, through llvm-dis."""

from collections.abc import Sequence
from pathlib import Path

from triage.containers.blob import Blob, as_file
from triage.kernels.programs import ProgramFailed, first_output
from triage.model.errors import Unreadable

WRAPPER = b"\xde\xc0\x17\x0b"
MAGICS = (b"BC\xc0\xde", WRAPPER)

ENTER_BLOCK, PLAIN_RECORD = 1, 3
MODULE_BLOCK, TRIPLE_RECORD = 8, 2


def disassemble(blob: Blob, programs: Sequence[Path]) -> str:
    """Return the text of a bitcode module, or raise Unreadable if no llvm-dis can read it."""
    try:
        return first_output("llvm-dis", programs, ["-o", "-", "-"], blob.read())
    except ProgramFailed as error:
        raise Unreadable(f"cannot read LLVM bitcode: {error}") from error


class Bits:
    """The fields of a bitstream, lowest bit first."""

    def __init__(self, blob: Blob, position: int) -> None:
        self.position = position
        self._file = as_file(blob)

    def fixed(self, width: int) -> int:
        """Read a field of fixed width, or raise EOFError."""
        self._file.seek(self.position // 8)
        data = self._file.read((self.position % 8 + width + 7) // 8)
        if 8 * len(data) < self.position % 8 + width:
            raise EOFError
        value = int.from_bytes(data, "little") >> self.position % 8 & (1 << width) - 1
        self.position += width
        return value

    def variable(self, width: int) -> int:
        """Read a variable-width (VBR) field with chunks of this width, or raise EOFError."""
        value, more = 0, 1 << width - 1
        for shift in range(0, 64, width - 1):
            chunk = self.fixed(width)
            value |= (chunk & more - 1) << shift
            if not chunk & more:
                return value
        raise EOFError


def triple(blob: Blob) -> str | None:
    """Return the target triple of a bitcode module, or None if it cannot be found.

    LLVM writes it before the module's first abbreviation, so no abbreviation has to be understood.
    """
    start = int.from_bytes(blob.peek(8, 4), "little") if blob.peek(0, 4) == WRAPPER else 0
    bits, width = Bits(blob, 8 * (start + 4)), 2
    try:
        while (entry := bits.fixed(width)) in (ENTER_BLOCK, PLAIN_RECORD):
            if entry == ENTER_BLOCK:
                block, inner_width = bits.variable(8), bits.variable(4)
                bits.position += -bits.position % 32
                words = bits.fixed(32)
                if block == MODULE_BLOCK:
                    width = inner_width
                else:
                    bits.position += 32 * words
            else:
                code = bits.variable(6)
                operands = [bits.variable(6) for _ in range(bits.variable(6))]
                if code == TRIPLE_RECORD:
                    return bytes(operands).decode()
    except (EOFError, ValueError):
        return None
    return None
