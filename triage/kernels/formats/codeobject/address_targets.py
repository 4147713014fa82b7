"""Works out which table or variable an address in machine code stands for.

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
from triage.kernels.formats.codeobject.regions import Region
from triage.kernels.naming.mangling import MANAGED_SUFFIX

FOLDED_BYTES = 4096  # how far before its table such an address is looked for
NEAR_BYTES = 512  # the same, where the address makes sense as it is
SHORTEST_TEXT = 4  # fewer printable bytes may well be a number
TABLE_ALIGNMENT = VTABLE_HEADER_BYTES = 16
# "index < size\0"
STRINGS = re.compile(rb"(?:(?>[\t\n\r -~]++\0?))++")


def _are_adjacent_unnamed(before: Region, after: Region) -> bool:
    return not before.symbol and not after.symbol and before.end == after.start


class AddressTargets:
    """Maps the addresses in one code object to the regions that they may mean."""

    def __init__(self, image: Image) -> None:
        self._image = image
        self._data = [
            region for region in image.others if not region.is_code and region.section.name != ".got"
        ]
        self._starts = [region.start for region in self._data]

    @cached_property
    def _addresses(self) -> set[int]:
        links = (link for region in self._image.linking() for link in self._image.links(region))
        return {link.address for link in links if link.address is not None}

    @cached_property
    def _string_ends(self) -> set[int | None]:
        links = (link for region in self._image.linking() for link in self._image.links(region))
        return {link.address for link in links if link.note == "@end"}

    @cached_property
    def _storage(self) -> dict[str, Region]:
        """Return the value of each __managed__ variable, by the name of the pointer that code uses."""
        return {
            region.symbol.name.removesuffix(MANAGED_SUFFIX): region
            for region in self._data
            if region.symbol and region.symbol.name.endswith(MANAGED_SUFFIX)
        }

    @cached_property
    def _unreferenced(self) -> set[int]:
        """Return the start of each data region that no address points into."""
        holders = ((address, self._image.region_at(address).start) for address in self._addresses)
        used = {start for address, start in holders if start <= address}
        return set(self._starts) - used - {region.start for region in self._storage.values()}

    @cached_property
    def _claims(self) -> Counter[int]:
        """Count for each unreferenced region the addresses that it is the nearest candidate for."""
        doubtful = (address for address in self._addresses if address != self._image.region_at(address).start)
        return Counter(
            region.start for address in doubtful for region in self._unreferenced_after(address)[:1]
        )

    def _after(self, address: int) -> list[Region]:
        return self._data[
            bisect_right(self._starts, address) : bisect_right(self._starts, address + FOLDED_BYTES)
        ]

    def _unreferenced_after(self, address: int) -> list[Region]:
        return [region for region in self._after(address) if region.start in self._unreferenced]

    def _unreferenced_near(self, address: int) -> list[Region]:
        unreferenced = self._unreferenced_after(address)
        return [region for region in unreferenced if region.symbol and region.start - address <= NEAR_BYTES]

    def _unaligned_split(self, index: int) -> Region | None:
        """Return this region if it is unnamed, unaligned and right after other unnamed data."""
        if not 0 < index < len(self._data):
            return None
        before, region = self._data[index - 1 : index + 1]
        return region if _are_adjacent_unnamed(before, region) and region.start % TABLE_ALIGNMENT else None

    def _is_false_start(self, index: int) -> bool:
        """Return whether this region starts only because an address that is meant for the next
        table points here.
        """
        region = self._unaligned_split(index)
        return bool(region and self._unreferenced_near(region.start) and not self._is_text(region))

    def is_doubtful(self, address: int) -> bool:
        """Return whether the address may be meant for any table, because it is not the start of one."""
        holder = self._image.region_at(address)
        if holder.section.name == ".got" or address in self._string_ends:
            return False
        if holder.is_code:
            return address != holder.start
        if holder.symbol and holder.symbol.name.endswith(".kd"):
            return not self._only_claimed(address)
        if holder.symbol:
            header = VTABLE_HEADER_BYTES if holder.symbol.name.startswith("_ZTV") else 0
            return address not in (holder.start, holder.start + header) and not self._only_claimed(address)
        index = bisect_right(self._starts, address) - 1
        if index < 0 or address != self._starts[index]:
            return not self._only_claimed(address) and not self._ends_a_text(index, address)
        # A cut that is meant for the next table also takes the end off this one.
        return self._may_continue_a_table(index) or self._may_continue_a_table(index + 1)

    def _ends_a_text(self, index: int, address: int) -> bool:
        """Return whether the address is at the end of a string.

        printf copies a string in steps, and the last step can hold nothing but its terminator.
        """
        return index >= 0 and address == self._data[index].end and self._is_text(self._data[index])

    def _is_text(self, region: Region) -> bool:
        return region.symbol is None and STRINGS.fullmatch(self._image.contents(region)) is not None

    def _may_continue_a_table(self, index: int) -> bool:
        """Return whether this region may be the rest of the table before it."""
        region = self._unaligned_split(index)
        return bool(
            region and (not self._is_text(region) or len(self._image.contents(region)) < SHORTEST_TEXT)
        )

    def _only_claimed(self, address: int) -> Region | None:
        """Return the unreferenced local table after the address, if no other address can mean it.

        A compiler never emits unused local data, so the table belongs to this address.
        """
        for table in self._unreferenced_after(address)[:1]:
            if table.symbol and table.symbol.binding == elf.STB_LOCAL and self._claims[table.start] == 1:
                return table
        return None

    def tables(self) -> list[list[Region]]:
        """Return every table and variable, each as its regions. Only unnamed data has more than one."""
        tables: list[list[Region]] = []
        for region in self._data:
            before = tables[-1][-1] if tables else None
            if before and self._continues(before, region):
                tables[-1].append(region)
            else:
                tables.append([region])
        return tables

    def _continues(self, before: Region, region: Region) -> bool:
        if not _are_adjacent_unnamed(before, region) or before.section != region.section:
            return False
        if self._is_text(before):
            return len(self._image.contents(before)) == before.end - before.start  # it has no terminator
        return region.start % TABLE_ALIGNMENT != 0 and not self._is_text(region)

    def of(self, address: int) -> list[Region]:
        """Return every region that the address may mean, the likeliest first."""
        regions = self._candidates(address)
        symbol, index = regions[0].symbol, bisect_right(self._starts, address) - 1
        if symbol:
            return [*regions, self._storage[symbol.name]] if symbol.name in self._storage else regions
        if regions[0].is_code:
            return regions
        if self._is_false_start(index):
            regions += self._unreferenced_near(address)
        while self._is_false_start(index := index + 1):
            regions.append(self._data[index])
        return regions

    def _candidates(self, address: int) -> list[Region]:
        holder = self._image.region_at(address)
        index = bisect_right(self._starts, address) - 1
        in_data = index >= 0 and address < self._data[index].end
        if address == holder.start and (in_data or holder.is_code or holder.section.name == ".got"):
            return [holder]
        is_vtable = in_data and holder.symbol is not None and holder.symbol.name.startswith("_ZTV")
        if address in self._string_ends or (is_vtable and address == holder.start + VTABLE_HEADER_BYTES):
            return [holder]
        unreferenced = self._unreferenced_after(address)
        if not in_data:  # in a descriptor, or between sections
            if holder.is_code and holder.start <= address:
                return [holder]
            after = self._after(address)
            nearby = [region for region in after if region.section == after[0].section]
            return [region for region in nearby if region in unreferenced] or nearby or [holder]
        if table := self._only_claimed(address):
            return [table]
        # Unnamed data may be dead, and most addresses into a variable mean one of its fields.
        return [holder, *self._unreferenced_near(address)]
