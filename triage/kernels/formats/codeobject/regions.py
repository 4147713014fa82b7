"""Splits a code object's sections into regions: functions, tables and variables."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import lru_cache
from itertools import compress, repeat
from operator import attrgetter, gt, lt

from msgspec import Struct

from triage.containers import elf
from triage.containers.elf import Section, Symbol
from triage.kernels.formats.codeobject.memory import Memory

# s_nop 0, s_code_end on gfx10 and later, and zeros
PADDING = (b"\x00\x00\x80\xbf", b"\x00\x00\x9f\xbf", bytes(4))
ALIGNMENT = 256
NAMED_TYPES = (elf.STT_FUNC, elf.STT_OBJECT)


class Region(Struct, frozen=True, gc=False):
    """A range of addresses that holds one function, table or variable."""

    start: int
    end: int
    section: Section
    symbol: Symbol | None  # private data and the functions of a stripped file have none
    is_code: bool


def without_padding(code: bytes) -> bytes:
    """Return the code without the no-ops and zeros after its last instruction."""
    end = len(code)
    for word in PADDING * 2:
        run = word * 16
        while code.endswith(run, 0, end):
            end -= len(run)
        while code.endswith(word, 0, end):
            end -= 4
    return code[:end]


@lru_cache(maxsize=1024)
def _is_short_padding(data: bytes) -> bool:
    return not without_padding(data)


def _preference(alias: Symbol) -> tuple[int, bool, str]:
    return alias.size, alias.binding != elf.STB_LOCAL, alias.name


def _by_address(symbols: list[Symbol]) -> dict[int, Symbol]:
    symbols = [symbol for symbol in symbols if symbol.type in NAMED_TYPES]
    named = {symbol.value: symbol for symbol in symbols}
    if len(named) < len(symbols):
        for symbol in symbols:
            if named[symbol.value] is not symbol:
                named[symbol.value] = max(named[symbol.value], symbol, key=_preference)
    return named


def _without_nested(regions: list[Region]) -> list[Region]:
    """Drop the regions that lie inside an earlier one."""
    kept = regions[:1]
    for region in regions[1:]:
        if region.start >= kept[-1].end:
            kept.append(region)
    return kept


def _named(section: Section, starts: list[int], symbols: list[Symbol | None]) -> list[Region]:
    end = section.address + section.size
    followers = [*starts[1:], end]
    ends = [
        start + symbol.size if symbol and symbol.size else following
        for start, symbol, following in zip(starts, symbols, followers, strict=False)
    ]
    if max(ends, default=0) > end:
        ends = [min(one, end) for one in ends]
    is_code: Iterable[bool] = repeat(False)
    if section.flags & elf.SHF_EXECINSTR:
        is_code = [not symbol or symbol.type != elf.STT_OBJECT for symbol in symbols]
    regions = list(map(Region, starts, ends, repeat(section), symbols, is_code))
    return _without_nested(regions) if any(map(gt, ends, followers)) else regions


def _between(section: Section, named: list[Region], memory: Memory) -> list[Region]:
    base, code = section.address, bool(section.flags & elf.SHF_EXECINSTR)
    starts = [base, *map(attrgetter("end"), named)]
    ends = [*map(attrgetter("start"), named), base + section.size]
    data = memory.contents(section) if code else b""
    data = bytes(data) if isinstance(data, bytearray) else data
    last = ends[-1]
    return [
        Region(start, end, section, None, code)
        for start, end in compress(zip(starts, ends, strict=True), map(lt, starts, ends))
        if not code
        or end - start > ALIGNMENT
        or end == last
        or not _is_short_padding(data[start - base : end - base])
    ]


def split_into_regions(memory: Memory, entries: Iterable[int]) -> list[Region]:
    """Return the regions in order of address.

    Every byte lies in exactly one, except the padding after functions.
    """
    symbols = _by_address(memory.symbols)
    starts = sorted({*symbols, *entries})
    regions: list[Region] = []
    for section in memory.sections:
        first, last = (bisect_left(starts, at) for at in (section.address, section.address + section.size))
        inside = starts[first:last]
        named = _named(section, inside, list(map(symbols.get, inside)))
        regions += sorted(named + _between(section, named, memory), key=attrgetter("start"))
    return regions
