"""Decodes the number formats of GPU kernels. Needs no debugger."""

from __future__ import annotations

import math
import struct
from enum import Enum
from functools import lru_cache
from typing import Callable, NamedTuple, Sequence

# The formats that both `struct` and NumPy have, with the code of each in `struct`.
NATIVE_CODES = {
    "f64": "d",
    "f32": "f",
    "f16": "e",
    "bool": "?",
    **dict(zip(("i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"), "bhiqBHIQ")),
}


class Specials(Enum):
    """How a floating-point format encodes infinity and NaN."""

    IEEE = "the top exponent is Inf or NaN"
    TOP_IS_NAN = "no Inf; all ones is NaN"
    NEGATIVE_ZERO_IS_NAN = "no Inf, no negative zero"
    NONE = "every pattern is finite"


class Format(NamedTuple):
    """A number format. `bits` is the width of one number, and `decode` takes those bits."""

    name: str
    bits: int
    decode: Callable[[int], float]

    @property
    def width(self) -> int:
        """The bytes that one number takes when it is not packed."""
        return (self.bits + 7) // 8

    @property
    def native(self) -> Format:
        """This format if NumPy has it, or else one that NumPy has and that holds all its numbers exactly."""
        if self.name in NATIVE_CODES:
            return self
        return FORMATS[{"i4": "i8", "u4": "u8"}.get(self.name, "f32")]

    def to_native(self, data: bytes) -> bytes:
        """Convert numbers of `width` bytes each to the `native` format."""
        if self.name in NATIVE_CODES:
            return data
        wide = bytearray(len(data) // self.width * self.native.width)
        if self.name == "bf16":
            wide[2::4], wide[3::4] = data[0::2], data[1::2]
        else:
            for index, table in enumerate(_widening_tables(self)):
                wide[index :: self.native.width] = data.translate(table)
        return bytes(wide)

    def decode_all(self, data: bytes) -> Sequence[float]:
        """Decode many numbers of `width` bytes each, far quicker than `unpack` does."""
        return struct.unpack(
            f"<{len(data) // self.width}{NATIVE_CODES[self.native.name]}", self.to_native(data)
        )

    def unpack(self, data: bytes, count: int, stride: int = 0) -> list[float]:
        """Decode `count` numbers, from the lowest bits up.

        They lie `stride` bits apart, by default with no gap.
        """
        stride = stride or self.bits
        mask = (1 << self.bits) - 1
        numbers = []
        for start in range(0, count * stride, stride):
            window = int.from_bytes(data[start // 8 : (start + self.bits + 7) // 8], "little")
            numbers.append(self.decode(window >> start % 8 & mask))
        return numbers

    def exact(self, number: float) -> str:
        """Print every digit of a narrow format, and enough of f32 and f64 to give the same bits back."""
        if self.name == "f32" and math.isfinite(number):
            texts = (f"{number:.{digits}g}" for digits in range(6, 10))
            return next(text for text in texts if _is_f32(text, number))
        if self.name == "bool":
            return "true" if number else "false"
        text = repr(number)
        return text[:-2] if text.endswith(".0") else text

    def brief(self, number: float) -> str:
        """Print a number for a table. Six digits still tell any two 16-bit numbers apart."""
        return f"{number:.6g}" if isinstance(number, float) and self.bits < 32 else self.exact(number)


@lru_cache(maxsize=None)
def _widening_tables(format: Format) -> list[bytes]:
    """Return a table for each byte of the native format, which gives that byte from a one-byte number."""
    numbers = [format.decode(byte % (1 << format.bits)) for byte in range(256)]
    wide = struct.pack(f"<256{NATIVE_CODES[format.native.name]}", *numbers)
    return [wide[index :: format.native.width] for index in range(format.native.width)]


def _is_f32(text: str, number: float) -> bool:
    try:
        return struct.pack("<f", float(text)) == struct.pack("<f", number)
    except OverflowError:
        return False


def _float(name: str, exponent_bits: int, mantissa_bits: int, bias: int, specials: Specials) -> Format:
    sign_bit = 1 << (exponent_bits + mantissa_bits)

    def decode(pattern: int) -> float:
        magnitude = pattern & (sign_bit - 1)
        exponent, mantissa = divmod(magnitude, 1 << mantissa_bits)
        if specials is Specials.IEEE and exponent == (1 << exponent_bits) - 1:
            number = math.nan if mantissa else math.inf
        elif (specials is Specials.TOP_IS_NAN and magnitude == sign_bit - 1) or (
            specials is Specials.NEGATIVE_ZERO_IS_NAN and pattern == sign_bit
        ):
            number = math.nan
        else:
            significand = mantissa + (1 << mantissa_bits if exponent else 0)
            number = math.ldexp(significand, max(exponent, 1) - bias - mantissa_bits)
        return -number if pattern & sign_bit else number

    return Format(name, 1 + exponent_bits + mantissa_bits, decode)


def integer_format(bits: int, signed: bool) -> Format:
    """Return the format of a two's complement or unsigned integer."""
    sign_bit = 1 << (bits - 1) if signed else 0
    return Format(f"{'i' if signed else 'u'}{bits}", bits, lambda pattern: (pattern ^ sign_bit) - sign_bit)


_ALL = [
    _float("f64", 11, 52, 1023, Specials.IEEE),
    _float("f32", 8, 23, 127, Specials.IEEE),
    _float("f16", 5, 10, 15, Specials.IEEE),
    _float("bf16", 8, 7, 127, Specials.IEEE),
    _float("e4m3", 4, 3, 7, Specials.TOP_IS_NAN),
    _float("e5m2", 5, 2, 15, Specials.IEEE),
    _float("e4m3fnuz", 4, 3, 8, Specials.NEGATIVE_ZERO_IS_NAN),
    _float("e5m2fnuz", 5, 2, 16, Specials.NEGATIVE_ZERO_IS_NAN),
    _float("e2m3", 2, 3, 1, Specials.NONE),
    _float("e3m2", 3, 2, 3, Specials.NONE),
    _float("e2m1", 2, 1, 1, Specials.NONE),
    Format("e8m0", 8, lambda pattern: math.nan if pattern == 0xFF else math.ldexp(1, pattern - 127)),
    Format("bool", 8, bool),
    *(integer_format(bits, signed) for signed in (True, False) for bits in (4, 8, 16, 32, 64)),
]
FORMATS = {each.name: each for each in _ALL}

# As c10, ml_dtypes, MLIR and C spell them, after `find_format` has dropped case, underscores and a prefix.
ALIASES = {
    "double": "f64",
    "float": "f32",
    "half": "f16",
    "bfloat16": "bf16",
    "bhalf": "bf16",
    "e4m3fn": "e4m3",
    "e2m3fn": "e2m3",
    "e3m2fn": "e3m2",
    "e2m1fn": "e2m1",
    "fp4": "e2m1",
    "e8m0fnu": "e8m0",
    "int": "i32",
    **{f"{prefix}{bits}": f"f{bits}" for prefix in ("fp", "float") for bits in (16, 32, 64)},
    **{f"{sign}int{bits}": f"{sign or 'i'}{bits}" for sign in ("", "u") for bits in (4, 8, 16, 32, 64)},
}
WIDTH_PREFIXES = ("", *(f"{word}{bits}" for word in ("f", "fp", "float") for bits in (4, 6, 8)))


def find_format(spelling: str) -> Format | None:
    """Return the format with this name in any library's spelling.

    `fp8` alone is none: it may be OCP or FNUZ.
    """
    name = (spelling[:-2] if spelling.endswith("_t") else spelling).lower().replace("_", "")
    for prefix in WIDTH_PREFIXES:
        rest = name[len(prefix) :]
        if name.startswith(prefix) and ALIASES.get(rest, rest) in FORMATS:
            return FORMATS[ALIASES.get(rest, rest)]
    return None
