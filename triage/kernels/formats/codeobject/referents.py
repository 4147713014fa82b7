"""Which table or variable an address stands for.

That is usually the one it points into. But the compiler turns `table[i - 9]` into an address before the
table, inside whatever the linker put there, and a linked file keeps no record of what was meant.
"""

from bisect import bisect_right
from collections import Counter
from functools import cached_property

from triage.containers import elf
from triage.kernels.formats.codeobject.image import Image, Piece

FOLDED_BYTES = 4096  # how far before its table such an address is looked for
NEAR_BYTES = 512  # the same, where the address makes sense as it is


class Referents:
    def __init__(self, image: Image) -> None:
        self._image = image
        self._data = [piece for piece in image.others if not piece.is_code and piece.section.name != ".got"]
        self._starts = [piece.start for piece in self._data]

    @cached_property
    def _addresses(self) -> set[int]:
        links = (link for piece in self._image.pieces for link in self._image.links(piece))
        return {link.address for link in links if link.address is not None}

    @cached_property
    def _orphans(self) -> set[int]:
        """The data that no address points into."""
        return set(self._starts) - {self._image.piece_at(address).start for address in self._addresses}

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

    def of(self, address: int) -> list[Piece]:
        """Every piece that the address may mean, the likeliest first."""
        holder = self._image.piece_at(address)
        index = bisect_right(self._starts, address) - 1
        in_data = index >= 0 and address < self._data[index].end
        if address == holder.start and (in_data or holder.is_code or holder.section.name == ".got"):
            return [holder]
        orphans = self._orphans_after(address)
        if not in_data:  # in a descriptor, or between sections
            return (
                [holder]
                if holder.is_code and holder.start <= address
                else orphans or self._after(address) or [holder]
            )
        # Unused local data is never emitted, so an orphan of that kind belongs to the one address before it.
        symbol = orphans[0].symbol if orphans else None
        if symbol and symbol.binding == elf.STB_LOCAL and self._claims[symbol.value] == 1:
            return orphans[:1]
        # Unnamed data may be dead, and most addresses into a variable mean one of its fields.
        return [holder, *(piece for piece in orphans if piece.symbol and piece.start - address <= NEAR_BYTES)]
