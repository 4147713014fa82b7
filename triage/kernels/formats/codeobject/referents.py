"""Which table or variable an address stands for.

That is usually the one it points into. But the compiler turns `table[i - 9]` into an address before the
table, inside whatever the linker put there, and a linked file keeps no record of what was meant. The likely
tables count as reached. Where the address is in doubt, an edit to any other table counts too.
"""

import re
from bisect import bisect_right
from collections import Counter
from functools import cached_property

from triage.containers import elf
from triage.kernels.formats.codeobject.image import Image
from triage.kernels.formats.codeobject.pieces import Piece
from triage.kernels.names import MANAGED_SUFFIX

FOLDED_BYTES = 4096  # how far before its table such an address is looked for
NEAR_BYTES = 512  # the same, where the address makes sense as it is
SHORTEST_TEXT = 4  # fewer printable bytes may well be a number
TABLE_ALIGNMENT = VTABLE_HEADER_BYTES = 16
# "index < size\0"
STRINGS = re.compile(rb"(?:(?>[\t\n\r -~]++\0?))++")


class Referents:
    def __init__(self, image: Image) -> None:
        self._image = image
        self._data = [piece for piece in image.others if not piece.is_code and piece.section.name != ".got"]
        self._starts = [piece.start for piece in self._data]

    @cached_property
    def _addresses(self) -> set[int]:
        links = (link for piece in self._image.linking() for link in self._image.links(piece))
        return {link.address for link in links if link.address is not None}

    @cached_property
    def _string_ends(self) -> set[int | None]:
        links = (link for piece in self._image.linking() for link in self._image.links(piece))
        return {link.address for link in links if link.note == "@end"}

    @cached_property
    def _storage(self) -> dict[str, Piece]:
        """The value of each __managed__ variable, by the name of the pointer that code uses."""
        return {
            piece.symbol.name.removesuffix(MANAGED_SUFFIX): piece
            for piece in self._data
            if piece.symbol and piece.symbol.name.endswith(MANAGED_SUFFIX)
        }

    @cached_property
    def _orphans(self) -> set[int]:
        """The data that no address points into."""
        holders = ((address, self._image.piece_at(address).start) for address in self._addresses)
        used = {start for address, start in holders if start <= address}
        return set(self._starts) - used - {piece.start for piece in self._storage.values()}

    @cached_property
    def _claims(self) -> Counter[int]:
        """For each orphan, the number of addresses that it is the nearest candidate for."""
        doubtful = (address for address in self._addresses if address != self._image.piece_at(address).start)
        return Counter(piece.start for address in doubtful for piece in self._orphans_after(address)[:1])

    def _after(self, address: int) -> list[Piece]:
        return self._data[
            bisect_right(self._starts, address) : bisect_right(self._starts, address + FOLDED_BYTES)
        ]

    def _orphans_after(self, address: int) -> list[Piece]:
        return [piece for piece in self._after(address) if piece.start in self._orphans]

    def _near_orphans(self, address: int) -> list[Piece]:
        orphans = self._orphans_after(address)
        return [piece for piece in orphans if piece.symbol and piece.start - address <= NEAR_BYTES]

    def _is_false_start(self, index: int) -> bool:
        """Unnamed data is cut at each address into it, even at one that is meant for the next table."""
        if not 0 < index < len(self._data):
            return False
        before, piece = self._data[index - 1 : index + 1]
        if before.symbol or piece.symbol or before.end != piece.start or piece.start % TABLE_ALIGNMENT == 0:
            return False
        return bool(self._near_orphans(piece.start)) and not STRINGS.fullmatch(self._image.contents(piece))

    def is_doubtful(self, address: int) -> bool:
        """Return whether the address may be meant for any table, because it is not the start of one."""
        holder = self._image.piece_at(address)
        if holder.section.name == ".got" or address in self._string_ends:
            return False
        if holder.is_code:
            return address != holder.start
        if holder.symbol and holder.symbol.name.endswith(".kd"):
            return not self._sole_orphan(address)
        if holder.symbol:
            header = VTABLE_HEADER_BYTES if holder.symbol.name.startswith("_ZTV") else 0
            return address not in (holder.start, holder.start + header) and not self._sole_orphan(address)
        index = bisect_right(self._starts, address) - 1
        if index < 0 or address != self._starts[index]:
            return not self._sole_orphan(address) and not self._ends_a_text(index, address)
        # A cut that is meant for the next table also takes the end off this one.
        return self._may_be_a_cut(index) or self._may_be_a_cut(index + 1)

    def _ends_a_text(self, index: int, address: int) -> bool:
        """printf copies a string in steps, and the last step can hold nothing but its terminator."""
        return index >= 0 and address == self._data[index].end and self._is_text(self._data[index])

    def _is_text(self, piece: Piece) -> bool:
        return piece.symbol is None and STRINGS.fullmatch(self._image.contents(piece)) is not None

    def _may_be_a_cut(self, index: int) -> bool:
        """Return whether unnamed data starts where no table would: unaligned, and right after other data."""
        if not 0 < index < len(self._data):
            return False
        before, piece = self._data[index - 1 : index + 1]
        if before.symbol or piece.symbol or before.end != piece.start or piece.start % TABLE_ALIGNMENT == 0:
            return False
        return not self._is_text(piece) or len(self._image.contents(piece)) < SHORTEST_TEXT

    def _sole_orphan(self, address: int) -> Piece | None:
        """Unused local data is never emitted, so such an orphan belongs to the one address before it."""
        for orphan in self._orphans_after(address)[:1]:
            if orphan.symbol and orphan.symbol.binding == elf.STB_LOCAL and self._claims[orphan.start] == 1:
                return orphan
        return None

    def tables(self) -> list[list[Piece]]:
        """Return every table and variable, each as its pieces. Only unnamed data has more than one."""
        tables: list[list[Piece]] = []
        for piece in self._data:
            before = tables[-1][-1] if tables else None
            if before and self._continues(before, piece):
                tables[-1].append(piece)
            else:
                tables.append([piece])
        return tables

    def _continues(self, before: Piece, piece: Piece) -> bool:
        if before.symbol or piece.symbol or before.end != piece.start or before.section != piece.section:
            return False
        if self._is_text(before):
            return len(self._image.contents(before)) == before.end - before.start  # it has no terminator
        return piece.start % TABLE_ALIGNMENT != 0 and not self._is_text(piece)

    def of(self, address: int) -> list[Piece]:
        """Every piece that the address may mean, the likeliest first."""
        pieces = self._candidates(address)
        symbol, index = pieces[0].symbol, bisect_right(self._starts, address) - 1
        if symbol:
            return [*pieces, self._storage[symbol.name]] if symbol.name in self._storage else pieces
        if pieces[0].is_code:
            return pieces
        if self._is_false_start(index):
            pieces += self._near_orphans(address)
        while self._is_false_start(index := index + 1):
            pieces.append(self._data[index])
        return pieces

    def _candidates(self, address: int) -> list[Piece]:
        holder = self._image.piece_at(address)
        index = bisect_right(self._starts, address) - 1
        in_data = index >= 0 and address < self._data[index].end
        if address == holder.start and (in_data or holder.is_code or holder.section.name == ".got"):
            return [holder]
        is_vtable = in_data and holder.symbol is not None and holder.symbol.name.startswith("_ZTV")
        if address in self._string_ends or (is_vtable and address == holder.start + VTABLE_HEADER_BYTES):
            return [holder]
        orphans = self._orphans_after(address)
        if not in_data:  # in a descriptor, or between sections
            if holder.is_code and holder.start <= address:
                return [holder]
            after = self._after(address)
            nearby = [piece for piece in after if piece.section == after[0].section]
            return [piece for piece in nearby if piece in orphans] or nearby or [holder]
        if orphan := self._sole_orphan(address):
            return [orphan]
        # Unnamed data may be dead, and most addresses into a variable mean one of its fields.
        return [holder, *self._near_orphans(address)]
