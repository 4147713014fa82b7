"""Cuts a code object into pieces (functions, tables, variables) and finds what each refers to."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from triage.containers import elf
from triage.containers.elf import Elf, Section, Symbol
from triage.kernels.formats.codeobject import addresses, descriptor
from triage.kernels.formats.codeobject.memory import Memory
from triage.model.errors import Unreadable

# s_nop 0, s_code_end on gfx10 and later, and zeros
PADDING = (b"\x00\x00\x80\xbf", b"\x00\x00\x9f\xbf", bytes(4))
ALIGNMENT = 256
EVERYTHING = -1  # the target of an address whose form is not known


class Piece(Struct, frozen=True, gc=False):
    start: int
    end: int
    section: Section
    symbol: Symbol | None  # private data and the functions of a stripped file have none
    is_code: bool


class Link(NamedTuple):
    """A place in a piece that holds an address."""

    fields: tuple[tuple[int, int], ...]  # the offset and size of the bytes that move with the layout
    address: int | None  # None for an undefined symbol
    note: str = ""


def without_padding(code: bytes) -> bytes:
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


class Image:
    def __init__(self, file: Elf, target: str) -> None:
        self.memory = Memory(file)
        self.target = target
        self.descriptors = {
            symbol.name[:-3]: symbol
            for symbol in self.memory.symbols
            if symbol.type == elf.STT_OBJECT
            and symbol.size == descriptor.SIZE
            and symbol.name.endswith(".kd")
        }
        self.launches = {name: self.memory.read(s.value, s.size) for name, s in self.descriptors.items()}
        self.entries = {name: self._entry(name) for name in self.descriptors}
        self._links: dict[int, list[Link]] = {}
        self._set_pieces(list(self._cut()))
        kernels = {*self.entries.values(), *(symbol.value for symbol in self.descriptors.values())}
        self.others = self._others(kernels)
        # In a file of nothing but kernels there is nothing to refer to, and no need to search the code.
        self._self_contained = not self.others and not self.memory.pointers(0, 1 << 64)
        if any(piece.symbol is None for piece in self.others):
            self._cut_unnamed()
            self.others = self._others(kernels)

    def _entry(self, kernel: str) -> int:
        start = self.descriptors[kernel].value
        field = start + descriptor.ENTRY_OFFSET.start
        for pointer in self.memory.pointers(field, field + 1):
            if pointer.address is not None:  # not linked yet
                return pointer.address - descriptor.ENTRY_OFFSET.start
        if len(self.launches[kernel]) != descriptor.SIZE:
            raise Unreadable(f"damaged: the descriptor of {kernel} has no contents")
        return start + int.from_bytes(self.launches[kernel][descriptor.ENTRY_OFFSET], "little", signed=True)

    def _set_pieces(self, pieces: list[Piece]) -> None:
        self.pieces = pieces
        self._starts = [piece.start for piece in pieces]

    def _others(self, kernels: set[int]) -> list[Piece]:
        """All but kernels, descriptors, padding, and the byte that clang names after the source's path."""
        return [
            piece
            for piece in self.pieces
            if piece.start not in kernels
            and not (piece.symbol.name.startswith("__hip_cuid_") if piece.symbol else self._is_padding(piece))
        ]

    def _is_padding(self, piece: Piece) -> bool:
        if piece.section.type == elf.SHT_NOBITS or self.memory.pointers(piece.start, piece.end):
            return False
        return not self.contents(piece)

    def _cut(self) -> Iterator[Piece]:
        """Every byte of every section lies in exactly one piece, but for the padding after functions."""
        named: dict[int, Symbol | None] = dict.fromkeys(self.entries.values())
        for symbol in self.memory.symbols:
            if symbol.type in (elf.STT_FUNC, elf.STT_OBJECT):
                alias = named.get(symbol.value)
                named[symbol.value] = max(alias, symbol, key=_preference) if alias else symbol
        starts = sorted(named)
        for section in self.memory.sections:
            base, end = section.address, section.address + section.size
            code = bool(section.flags & elf.SHF_EXECINSTR)
            data = self.memory.contents(section)
            position = base
            inside = starts[bisect_right(starts, base - 1) : bisect_right(starts, end - 1)]
            for start, following in pairwise([*inside, end]):
                if start < position:  # a name for part of the previous piece
                    continue
                if position < start:
                    short = code and start - position <= ALIGNMENT
                    if not (short and _is_short_padding(bytes(data[position - base : start - base]))):
                        yield Piece(position, start, section, None, code)
                name = named[start]
                position = min(start + name.size, end) if name and name.size else following
                yield Piece(
                    start, position, section, name, code and not (name and name.type == elf.STT_OBJECT)
                )
            if position < end:
                yield Piece(position, end, section, None, code)

    def _cut_unnamed(self) -> None:
        """Where there are no symbols, a piece runs from one address that is referred to up to the next."""
        cuts = set()
        for piece in self.pieces:
            cuts |= {link.address for link in self._find_links(piece) if link.address is not None}
            if piece.section.name == ".got":
                cuts |= set(range(piece.start, piece.end, 8))
        ordered = sorted(cuts)
        entries = set(self.entries.values())
        pieces = []
        for piece in self.pieces:
            whole = piece.symbol or piece.start in entries
            inside = ordered[bisect_right(ordered, piece.start) : bisect_right(ordered, piece.end - 1)]
            if whole or not inside:
                pieces.append(piece)
            else:
                self._links.pop(piece.start, None)
                pieces += [
                    replace(piece, start=a, end=b) for a, b in pairwise([piece.start, *inside, piece.end])
                ]
        self._set_pieces(pieces)

    def piece_at(self, address: int) -> Piece:
        """The piece that holds the address; failing that the next, as an index can be folded into it."""
        index = bisect_right(self._starts, address) - 1
        if not self.pieces:
            raise Unreadable("damaged: it has no code")
        if index < 0 or address >= self.pieces[index].end:
            index += 1
        return self.pieces[min(index, len(self.pieces) - 1)]

    def contents(self, piece: Piece) -> bytes:
        """Its bytes, less any alignment padding after them."""
        base = piece.section.address
        data = bytes(self.memory.contents(piece.section)[piece.start - base : piece.end - base])
        if not piece.is_code:
            return data.rstrip(b"\0")
        return data if piece.symbol and piece.symbol.size else without_padding(data)

    def links(self, piece: Piece) -> list[Link]:
        """Its references to other pieces. A long branch within a function is just code."""
        if self._self_contained:
            return []
        return [
            link
            for link in self._find_links(piece)
            if link.address is None or not piece.is_code or not piece.start < link.address < piece.end
        ]

    def _ends_a_string(self, address: int) -> bool:
        section = self.memory.section_at(address - 1)
        is_data = section is not None and not section.flags & elf.SHF_EXECINSTR
        return is_data and self.memory.read(address - 1, 1) == b"\0"

    def _find_links(self, piece: Piece) -> list[Link]:
        if piece.start not in self._links:
            links = [
                Link(((pointer.at - piece.start, pointer.size),), pointer.address, pointer.note)
                for pointer in self.memory.pointers(piece.start, piece.end)
            ]
            relocated = {link.fields[0][0] for link in links}
            code = self.contents(piece) if piece.is_code else b""
            for found in addresses.find(code, self.target):
                if found.distance is None:
                    links.append(Link(((found.at, 0),), EVERYTHING))
                elif found.literals[0][0] not in relocated:
                    address = piece.start + found.distance
                    if addresses.is_subtracted_from(code, found) and self._ends_a_string(address):
                        # What follows a string depends on the linker's hash of it, so on __FILE__.
                        links.append(Link(found.literals, address - 1, "@end"))
                    else:
                        links.append(Link(found.literals, address))
            self._links[piece.start] = sorted(links, key=lambda link: link.fields)
        return self._links[piece.start]
