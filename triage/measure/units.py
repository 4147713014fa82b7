"""The units of time and of rates that benchmarks print, and how to convert between them."""

import re

NANOSECONDS = {"ns": 1, "us": 1e3, "µs": 1e3, "μs": 1e3, "ms": 1e6, "s": 1e9}
NANOSECONDS |= {f"{name}ec": size for name, size in NANOSECONDS.items()} | {"seconds": 1e9}
PREFIXES = "KMGTP"
# "GB/s", "Mi/s", "tokens/sec", "TFLOPS"; the groups are the prefix, the "i" of a binary one, and the rest.
# With no prefix, "ops" is a count.
RATE = re.compile(rf"(?:([k{PREFIXES}])(i?))?([A-Za-z]*/s(?:ec)?|(?<=[k{PREFIXES}])(?i:flops|ops))")
# " ms" or " GB/s" after a number
UNIT = re.compile(rf" ?({RATE.pattern}|{'|'.join(NANOSECONDS)})\b")


def is_rate(unit: str) -> bool:
    """Return whether a unit is that of a rate, so that a higher number is better."""
    return bool(RATE.fullmatch(unit))


def conversion(unit: str, to: str) -> float | None:
    """Return the factor that converts a number to another unit, or None if they measure different things."""
    (quantity, size), (wanted, wanted_size) = _quantity(unit), _quantity(to)
    return size / wanted_size if quantity == wanted else None


def _quantity(unit: str) -> tuple[str, float]:
    if rate := RATE.fullmatch(unit):
        power = PREFIXES.index(rate[1].upper()) + 1 if rate[1] else 0
        return rate[3].lower(), (1024 if rate[2] else 1000) ** power
    return ("time", NANOSECONDS[unit]) if unit else ("", 1)
