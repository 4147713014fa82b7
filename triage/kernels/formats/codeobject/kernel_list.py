"""Lists a code object's kernels and their resources from its metadata, symbols and descriptors.

A library can hold 100,000 kernels, so this works on whole columns and reads no code.
"""

from array import array
from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import chain, repeat
from operator import itemgetter
from typing import NamedTuple

from triage.containers import elf
from triage.containers.elf import Elf, SymbolColumns
from triage.containers.targets import processor_of
from triage.kernels.canonical.graph import digest
from triage.kernels.formats.codeobject import descriptor, metadata
from triage.kernels.formats.codeobject.metadata import Entry
from triage.kernels.formats.codeobject.stage import CodeObject, MachineCode
from triage.kernels.naming.mangling import name_and_stem
from triage.kernels.occupancy import Occupancy, occupancy, rounded_sgprs
from triage.model.errors import Unreadable
from triage.model.kernel import Kernel, Resources

REMEMBERED = 1 << 14
NO_DESCRIPTOR = "damaged: its metadata lists a kernel that has no descriptor"


class Names(NamedTuple):
    """The names and symbol indices of a code object's kernels, as columns with a row for each kernel."""

    symbols: Sequence[str]
    names: Sequence[str]
    stems: Sequence[str | None]
    descriptors: Sequence[int]  # the indices of its two symbols; 0 is the null symbol
    functions: Sequence[int]


class _SymbolIndex:
    """Looks up kernels and their descriptors in a symbol table."""

    def __init__(self, strings: elf.Strings) -> None:
        self._indices = {name: index for index, name in enumerate(strings.decoded())}
        self.descriptors = {name: index for name, index in self._indices.items() if name.endswith(".kd")}
        self._latest: tuple[list[str], Names] = [], Names((), (), (), (), ())

    def names(self, listed: list[str]) -> Names:
        """Return the names of the kernels that have these descriptors."""
        if listed != self._latest[0]:
            if not self.descriptors.keys() >= set(listed):
                raise Unreadable(NO_DESCRIPTOR)
            symbols = [name[:-3] for name in listed]
            spellings = list(map(name_and_stem, symbols))
            self._latest = (
                listed,
                Names(
                    symbols,
                    [name for name, _ in spellings],
                    [stem for _, stem in spellings],
                    [self.descriptors[name] for name in listed],
                    [self._indices.get(symbol, 0) for symbol in symbols],
                ),
            )
        return self._latest[1]


_symbol_index = lru_cache(maxsize=4)(_SymbolIndex)  # the targets of a bundle have the same names


def _picked(column: Sequence[int], indices: Sequence[int]) -> tuple[int, ...]:
    return itemgetter(*indices)(column) if len(indices) > 1 else tuple(column[index] for index in indices)


def _descriptor_words(file: Elf, symbols: SymbolColumns, indices: Sequence[int]) -> "array[int]":
    """Return the word of each descriptor that holds its register allocation."""
    numbers, values = _picked(symbols.sections, indices), _picked(symbols.values, indices)
    shifts = {}
    for number in set(numbers):
        section = file.section(number)
        shifts[number] = (
            section.offset - (0 if file.type == elf.ET_REL else section.address) + 4 * descriptor.RSRC1
        )
    size = descriptor.SIZE * len(values)
    if len(shifts) == 1 and values == tuple(range(values[0], values[0] + size, descriptor.SIZE)):
        data = file.blob.read(shifts[numbers[0]] + values[0], size - descriptor.SIZE + 4)
        return array("I", data)[:: descriptor.SIZE // 4]
    places = (shifts[number] + value for number, value in zip(numbers, values, strict=True))
    return array("I", b"".join(file.blob.read(at, 4) for at in places))


@lru_cache(maxsize=1 << 14)
def _occupancy(
    target: str, word: int, vgpr: int, sgpr: int, lds: int, workgroup: int, wave: int
) -> Occupancy:
    # The descriptor can reserve more than the code uses, to hold occupancy down on purpose.
    reserved = descriptor.reserved_vgprs(word, target, wave), descriptor.reserved_sgprs(word)
    return occupancy(target, vgpr, sgpr, lds, workgroup, wave, not word & descriptor.WGP_MODE, reserved)


def _resources(
    entries: list[Entry], target: str, words: Sequence[int], sizes: Sequence[int]
) -> list[Resources]:
    # Rounding makes the cache hit. Every limit on VGPRs is a multiple of four.
    sgprs = {n: rounded_sgprs(target, n) for n in {entry.sgpr for entry in entries} if n is not None}
    allocation, processor = descriptor.ALLOCATION, processor_of(target)
    found = []
    for e, word, size in zip(entries, words, sizes, strict=True):
        vgpr, sgpr, lds = e.vgpr, e.sgpr, e.lds
        if vgpr is None or sgpr is None or lds is None:
            waves, limit, limits, headroom, problem = Occupancy()
        else:
            waves, limit, limits, headroom, problem = _occupancy(
                processor, word & allocation, vgpr + 3 & ~3, sgprs[sgpr], lds, e.workgroup, e.wave
            )
        # By position, which is far quicker than by name.
        found.append(
            Resources(
                vgpr, e.agpr, sgpr, lds, e.scratch, e.vgpr_spills, e.sgpr_spills,
                waves, size or None, limit, limits, headroom, problem,
            )
        )  # fmt: skip
    return found


class KernelList(NamedTuple):
    """The kernels that a code object lists. Code objects with equal tables share one."""

    target: str
    names: Names
    words: "array[int]"
    resources: list[Resources]
    notes_digest: Hashable

    def kernels(self, code: CodeObject) -> list[Kernel]:
        """Return the kernels, each with a stage that reads its code from this code object on demand."""
        symbols, names, stems, *_ = self.names
        where = repeat(self.target), repeat(code.origin)
        stages = zip(map(MachineCode, repeat(code), symbols))
        return list(map(Kernel, symbols, names, *where, self.resources, stages, stems))


def _make(
    file: Elf, notes: list[metadata.Note], notes_digest: Hashable, symbols: SymbolColumns
) -> KernelList:
    target = metadata.target(file, notes)
    symbol_index, sizes = _symbol_index(symbols.names), symbols.sizes
    entries = [*chain.from_iterable(note.kernels for note in notes)]
    if len(entries) != len(symbol_index.descriptors):  # hand-written assembly can leave the metadata out
        listed = {entry.symbol for entry in entries}
        entries += [
            Entry(symbol=name)
            for name, index in symbol_index.descriptors.items()
            if name not in listed and sizes[index] == descriptor.SIZE
        ]
    names = symbol_index.names([entry.symbol for entry in entries])
    if set(_picked(sizes, names.descriptors)) - {descriptor.SIZE}:
        raise Unreadable(NO_DESCRIPTOR)
    words = _descriptor_words(file, symbols, names.descriptors)
    resources = _resources(entries, target, words, _picked(sizes, names.functions))
    return KernelList(target, names, words, resources, notes_digest)


_recent: dict[Hashable, KernelList] = {}  # most code objects of the new side list what the old side's did


def read_kernel_list(file: Elf) -> KernelList:
    """Return the target of a code object, and the name and resources of each of its kernels."""
    notes = metadata.raw_notes(file)
    notes_digest = tuple(map(digest, notes))
    # The table that the loader uses, if there are two.
    tables = [section for section in file.sections if section.type in (elf.SHT_DYNSYM, elf.SHT_SYMTAB)]
    symbols = file.symbol_columns(max(tables, key=lambda table: table.type, default=None))
    key = file.flags, file.abi_version, digest(symbols.data), digest(symbols.names.table), notes_digest
    kernel_list = _recent.get(key)
    if kernel_list is None or kernel_list.words != _descriptor_words(
        file, symbols, kernel_list.names.descriptors
    ):
        if len(_recent) >= REMEMBERED:
            _recent.clear()
        kernel_list = _recent[key] = _make(file, metadata.decode(notes), notes_digest, symbols)
    return kernel_list
