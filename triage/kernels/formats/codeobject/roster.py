"""Lists a code object's kernels and their resources from its metadata, symbols and descriptors.

A library can hold 100,000 kernels, so this works on whole columns and reads no code.
"""

from array import array
from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

from triage.containers import elf
from triage.containers.elf import Elf
from triage.kernels.formats.codeobject import descriptor, metadata
from triage.kernels.formats.codeobject.metadata import Entry
from triage.kernels.formats.codeobject.stage import CodeObject, MachineCode
from triage.kernels.names import demangle, stem_of
from triage.kernels.occupancy import occupancy
from triage.kernels.reach import digest
from triage.model.errors import Unreadable
from triage.model.kernel import Kernel, Resources

REMEMBERED = 1 << 14
NEARBY = 1 << 20  # descriptors this close are fetched in one read


class Names(NamedTuple):
    symbol: str
    name: str
    stem: str | None
    descriptor: int  # the indices of its two symbols; 0 is the null symbol
    function: int


@lru_cache(maxsize=256)  # the targets of a bundle, and mostly both sides, have the same names
def _names(strings: bytes, offsets: bytes) -> dict[str, Names]:
    """By the name of each kernel's descriptor."""
    indices = {name: index for index, name in enumerate(elf.strings_at(strings, tuple(array("I", offsets))))}
    return {
        name: Names(symbol := name[:-3], demangle(symbol), stem_of(symbol), index, indices.get(symbol, 0))
        for name, index in indices.items()
        if name.endswith(".kd")
    }


class Symbols:
    """The columns of the symbol table that the loader uses."""

    def __init__(self, file: Elf) -> None:
        tables = [section for section in file.sections if section.type in (elf.SHT_DYNSYM, elf.SHT_SYMTAB)]
        table = max(tables, key=lambda table: table.type, default=None)
        data = file.contents(table).read() if table else b""
        if len(data) % elf.SYMBOL.size:
            raise Unreadable("damaged: its symbol table ends in mid-entry")
        strings = file.contents(file.section(table.link)).read() if table else b""
        self.names = _names(strings, array("I", data)[0::6].tobytes())
        self.digest = digest(data), digest(strings)
        self.sections = array("H", data)[3::12]
        self.values, self.sizes = array("Q", data)[1::3], array("Q", data)[2::3]


def _descriptor_words(file: Elf, symbols: Symbols, indices: list[int]) -> list[int]:
    """The word of each descriptor that holds its register allocation."""
    shifts = {}
    for number in {symbols.sections[index] for index in indices}:
        section = file.section(number)
        shifts[number] = (
            section.offset - (0 if file.type == elf.ET_REL else section.address) + 4 * descriptor.RSRC1
        )
    places = [shifts[symbols.sections[index]] + symbols.values[index] for index in indices]
    first, last = min(places, default=0), max(places, default=0)
    if last - first > NEARBY + descriptor.SIZE * len(places) or any((at - first) % 4 for at in places):
        return [int.from_bytes(file.blob.read(at, 4), "little") for at in places]
    words = array("I", file.blob.read(first, last + 4 - first))
    return [words[at - first >> 2] for at in places]


@lru_cache(maxsize=1 << 14)
def _occupancy(
    target: str, word: int, vgpr: int, sgpr: int, lds: int, workgroup: int, wave: int
) -> tuple[int | None, str | None]:
    # The descriptor can reserve more than the code uses, to hold occupancy down on purpose.
    vgpr = max(vgpr, descriptor.reserved_vgprs(word, target, wave))
    return occupancy(target, vgpr, sgpr, lds, workgroup, wave, cu_mode=not word & descriptor.WGP_MODE)


def _resources(entry: Entry, target: str, word: int, size: int) -> Resources:
    vgpr, sgpr, lds = entry.vgpr, entry.sgpr, entry.lds
    waves = limit = None
    if vgpr is not None and sgpr is not None and lds is not None:
        # Every limit is a multiple of four, and rounding up makes the cache hit.
        waves, limit = _occupancy(
            target,
            word & descriptor.ALLOCATION,
            vgpr + 3 & ~3,
            sgpr + 3 & ~3,
            lds,
            entry.workgroup,
            entry.wave,
        )
    return Resources(
        vgpr,
        entry.agpr,
        sgpr,
        lds,
        entry.scratch,
        entry.vgpr_spills,
        entry.sgpr_spills,
        waves,
        size or None,
        limit,
    )


class Roster(NamedTuple):
    target: str
    names: list[Names]
    resources: list[Resources]

    def kernels(self, code: CodeObject) -> list[Kernel]:
        target, origin = self.target, code.origin
        return [
            Kernel(symbol, name, target, origin, resources, (MachineCode(code, symbol),), stem)
            for (symbol, name, stem, _, _), resources in zip(self.names, self.resources, strict=True)
        ]


def _make(file: Elf, notes: list[metadata.Note], symbols: Symbols, words: dict[int, int]) -> Roster:
    target = metadata.target(file, notes)
    entries = [entry for note in notes for entry in note.kernels]
    if len(entries) != len(symbols.names):  # hand-written assembly can leave the metadata out
        listed = {entry.symbol for entry in entries}
        entries += [
            Entry(name)
            for name, row in symbols.names.items()
            if name not in listed and row.descriptor in words
        ]
    try:
        names = [symbols.names[entry.symbol] for entry in entries]
        sizes = symbols.sizes
        resources = [
            _resources(entry, target, words[row.descriptor], sizes[row.function])
            for entry, row in zip(entries, names, strict=True)
        ]
    except KeyError as error:
        raise Unreadable("damaged: its metadata lists a kernel that has no descriptor") from error
    return Roster(target, names, resources)


_recent: dict[Hashable, Roster] = {}  # most code objects of the new side list what the old side's did


def read_roster(file: Elf) -> Roster:
    notes, symbols = metadata.raw_notes(file), Symbols(file)
    indices = [
        row.descriptor for row in symbols.names.values() if symbols.sizes[row.descriptor] == descriptor.SIZE
    ]
    words = _descriptor_words(file, symbols, indices)
    key = (
        file.flags,
        file.abi_version,
        symbols.digest,
        digest(array("I", words).tobytes()),
        *map(digest, notes),
    )
    if key not in _recent:
        if len(_recent) >= REMEMBERED:
            _recent.clear()
        _recent[key] = _make(file, metadata.decode(notes), symbols, dict(zip(indices, words, strict=True)))
    return _recent[key]
