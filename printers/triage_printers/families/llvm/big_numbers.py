"""APInt and APFloat in raw memory, where LLVM's constants and MLIR's attributes keep them."""

from __future__ import annotations

import math

from triage_printers.errors import BadValue
from triage_printers.memory import Memory
from triage_printers.number_formats import FORMATS

# Python refuses to print an integer of more than 4,300 digits.
WIDEST_INTEGER = 8192
CATEGORIES = {0: "inf", 1: "nan", 3: "0.0"}


def apint_bits(memory: Memory, storage: int, width: int) -> int:
    """Return an APInt's bits. Up to 64 bits, `storage` is the number itself, and beyond that its address."""
    if width > WIDEST_INTEGER:
        raise BadValue(f"too wide: {width} bits")
    if width > 64:
        storage = int.from_bytes(memory.read(storage, (width + 63) // 64 * 8), "little")
    if storage >> width:
        raise BadValue("invalid APInt")
    return storage


def signed(bits: int, width: int) -> int:
    """Read the bits as a two's complement number. One bit stays 0 or 1."""
    return bits - (1 << width) if width > 1 and bits >> (width - 1) else bits


def float_text(memory: Memory, address: int) -> str:
    """Return the text of the APFloat at this address. Before LLVM 20, it began with 8 bytes of padding."""
    for start in (address + 8, address):
        precision = _precision(memory, memory.word(start))
        if precision:
            break
    else:
        raise BadValue("invalid APFloat")
    significand, exponent, flags = memory.unpack("QiB", start + 8)
    if precision >= 64:
        significand = int.from_bytes(memory.read(significand, 16), "little")
    text = CATEGORIES.get(flags & 7) or _finite_text(significand, exponent - precision + 1, precision)
    return f"-{text}" if flags & 8 and text != "nan" else text


def _precision(memory: Memory, semantics: int) -> int | None:
    try:
        largest, smallest, precision, bits = memory.unpack("iiII", semantics)
    except BadValue:
        return None
    return precision if -16382 <= smallest <= 0 < largest <= 16383 and 0 < precision <= bits <= 128 else None


def _finite_text(significand: int, exponent: int, precision: int) -> str:
    try:
        number = math.ldexp(significand, exponent)
    except OverflowError:
        number = 0
    if not number:  # beyond the range of a double
        return f"{significand:#x}p{exponent}"
    return repr(float(FORMATS["f32"].exact(number)) if precision == 24 else number)
