"""Finds a code object's kernels and other regions, and what each refers to."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from operator import add, attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from triage.containers import elf
from triage.containers.elf import Elf
from triage.kernels.formats.codeobject import addresses, branches, descriptor
from triage.kernels.formats.codeobject.memory import Memory
from triage.kernels.formats.codeobject.regions import Region, split_into_regions, without_padding
from triage.model.errors import Unreadable

EVERYTHING = -1  # the target of an address whose form is not known
RUNS_ON = "@next"  # the note of a link from the end of a function to the code after it


class Link(NamedTuple):
    """A place in a region that holds an address."""

    fields: tuple[tuple[int, int], ...]  # the offset and size of the bytes that move with the layout
    address: int | None  # None for an undefined symbol
    note: str = ""


class Image:
    """A code object split into regions, with the links between them."""

    def __init__(self, file: Elf, target: str, is_hand_written: bool = False) -> None:
        self.memory = Memory(file)
        self.target = target
        descriptors = {
            symbol.name[:-3]: symbol.value
            for symbol in self.memory.symbols
            if symbol.type == elf.STT_OBJECT
            and symbol.size == descriptor.SIZE
            and symbol.name.endswith(".kd")
        }
        places = list(descriptors.values())
        self.descriptors = dict(zip(descriptors, self.memory.read_each(places, descriptor.SIZE), strict=True))
        self.entries = dict(zip(descriptors, self._entries(places), strict=True))
        self._links: dict[int, list[Link]] = {}
        self._set_regions(split_into_regions(self.memory, self.entries.values()))
        kernels = {*self.entries.values(), *places}
        self.others = self._others(kernels)
        # In a file of nothing but kernels there is nothing to refer to, and no need to search the code.
        self._self_contained = not self.others and not self.memory.relocated
        # A compiler gives every kernel a size.
        sized = {region.start for region in self.regions if region.symbol and region.symbol.size}
        self._is_hand_written = is_hand_written or not sized.issuperset(self.entries.values())
        self._self_contained &= not self._is_hand_written or len(self.entries) == 1
        if any(region.symbol is None for region in self.others):
            self._split_unnamed()
            self.others = self._others(kernels)

    def _entries(self, descriptors: list[int]) -> list[int]:
        offsets = descriptor.entry_offsets(self.descriptors)
        entries = list(map(add, descriptors, offsets))
        for index, start in enumerate(descriptors if self.memory.relocated else ()):
            field = start + descriptor.ENTRY_OFFSET.start
            for pointer in reversed(self.memory.pointers(field, field + 1)):
                if pointer.address is not None:  # not linked yet
                    entries[index] = pointer.address - descriptor.ENTRY_OFFSET.start
        return entries

    def _set_regions(self, regions: list[Region]) -> None:
        self.regions = regions
        self._starts = list(map(attrgetter("start"), regions))

    @cached_property
    def _sites(self) -> list[int]:
        """Return every place that may hold an address. One search of each section is quicker than many."""
        code = (section for section in self.memory.sections if section.flags & elf.SHF_EXECINSTR)
        return self.memory.relocated + [
            section.address + at
            for section in code
            for at in addresses.candidates(self.memory.contents(section), self.target)
        ]

    def linking(self) -> list[Region]:
        """Return the regions that may have links."""
        if self._self_contained:
            return []
        indices = {bisect_right(self._starts, site) - 1 for site in self._sites} - {-1}
        if self._is_hand_written:
            indices |= {index for index, region in enumerate(self.regions) if region.is_code}
        return [self.regions[index] for index in sorted(indices)]

    def _others(self, kernels: set[int]) -> list[Region]:
        """Return all regions but kernels, descriptors, padding, and the byte that clang names after
        the source's path.
        """
        return [
            region
            for region in self.regions
            if region.start not in kernels
            and not (
                region.symbol.name.startswith("__hip_cuid_") if region.symbol else self._is_padding(region)
            )
        ]

    def _is_padding(self, region: Region) -> bool:
        if region.section.type == elf.SHT_NOBITS or self.memory.pointers(region.start, region.end):
            return False
        return not self.contents(region)

    def _split_unnamed(self) -> None:
        """Split the regions that have no symbol at each address that is referred to."""
        cuts = set()
        for region in self.linking():
            cuts |= {link.address for link in self._find_links(region) if link.address is not None}
        for region in self.regions:
            if region.section.name == ".got":
                cuts |= set(range(region.start, region.end, 8))
        ordered = sorted(cuts)
        entries = set(self.entries.values())
        regions = []
        for region in self.regions:
            if region.symbol or region.start in entries:
                regions.append(region)
                continue
            inside = ordered[bisect_right(ordered, region.start) : bisect_right(ordered, region.end - 1)]
            if inside:
                self._links.pop(region.start, None)
            regions += [
                replace(region, start=a, end=b) for a, b in pairwise([region.start, *inside, region.end])
            ]
        self._set_regions(regions)

    def region_at(self, address: int) -> Region:
        """Return the region that holds the address, or else the next one, since an index can be
        folded into it.
        """
        index = bisect_right(self._starts, address) - 1
        if not self.regions:
            raise Unreadable("damaged: it has no code")
        if index < 0 or address >= self.regions[index].end:
            index += 1
        return self.regions[min(index, len(self.regions) - 1)]

    def contents(self, region: Region) -> bytes:
        """Return a region's bytes, without any alignment padding after them."""
        base = region.section.address
        data = bytes(self.memory.contents(region.section)[region.start - base : region.end - base])
        if not region.is_code:
            return data.rstrip(b"\0")
        return data if region.symbol and region.symbol.size else without_padding(data)

    def links(self, region: Region) -> list[Link]:
        """Return a region's references to other regions. A long branch within a function is not one."""
        if self._self_contained:
            return []
        return [
            link
            for link in self._find_links(region)
            if link.address is None or not region.is_code or not region.start < link.address < region.end
        ]

    def _ends_a_string(self, address: int) -> bool:
        section = self.memory.section_at(address - 1)
        is_data = section is not None and not section.flags & elf.SHF_EXECINSTR
        return is_data and self.memory.read(address - 1, 1) == b"\0"

    def _exits(self, region: Region, code: bytes) -> Iterator[Link]:
        """Yield a link for each way in which code that was written by hand can get into other code."""
        section_end = region.section.address + region.section.size
        runs_on = branches.runs_on(code, self.target)
        for at, destination in branches.leaving(code, self.target):
            runs_on |= len(code) <= destination < region.end - region.start  # through the padding
            if region.section.address <= region.start + destination < section_end:
                yield Link(((at, 2),), region.start + destination)
        following = self.region_at(region.end)
        is_followed = region.end <= following.start < section_end and following.is_code
        if is_followed and runs_on and self.contents(following):
            yield Link(((len(code), 0),), following.start, RUNS_ON)

    def _find_links(self, region: Region) -> list[Link]:
        if region.start not in self._links:
            links = [
                Link(((pointer.at - region.start, pointer.size),), pointer.address, pointer.note)
                for pointer in self.memory.pointers(region.start, region.end)
            ]
            relocated = {link.fields[0][0] for link in links}
            code = self.contents(region) if region.is_code else b""
            if self._is_hand_written and code:
                links += (link for link in self._exits(region, code) if link.fields[0][0] not in relocated)
            for found in addresses.find(code, self.target):
                if found.distance is None:
                    links.append(Link(((found.at, 0),), EVERYTHING))
                elif found.literals[0][0] not in relocated:
                    address = region.start + found.distance
                    if addresses.is_subtracted_from(code, found) and self._ends_a_string(address):
                        # What follows a string depends on the linker's hash of it, so on __FILE__.
                        links.append(Link(found.literals, address - 1, "@end"))
                    else:
                        links.append(Link(found.literals, address))
            self._links[region.start] = sorted(links, key=lambda link: link.fields)
        return self._links[region.start]
