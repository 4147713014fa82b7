"""Makes the graph of a code object's regions, from which fingerprints come."""

import weakref
from collections.abc import Hashable
from functools import cached_property, partial
from itertools import repeat
from operator import xor
from typing import NamedTuple

from msgspec.structs import replace
from xxhash import xxh3_128_intdigest

from triage.containers import elf
from triage.kernels.canonical.graph import REFERENCE, Definition, Graph, digest
from triage.kernels.formats.codeobject import descriptor
from triage.kernels.formats.codeobject.address_targets import AddressTargets
from triage.kernels.formats.codeobject.attributes import Attributes
from triage.kernels.formats.codeobject.image import EVERYTHING, Image, Link
from triage.kernels.formats.codeobject.regions import Region
from triage.kernels.naming.mangling import UNNAMEABLE, VIRTUAL_TABLE, demangle, without_hashes
from triage.kernels.reader import Context
from triage.model.errors import Unreadable
from triage.model.kernel import PartKind

Key = str | int  # a kernel's name, or the address of any other region
NO_FUNCTION = "damaged: the descriptor of {} points to no function"


class Target(NamedTuple):
    """A link as text: `text` holds a REFERENCE for each of `keys`."""

    text: str
    keys: tuple[Key, ...]


class Definitions:
    """The graph of one code object. A definition holds a hash of the bytes, with their addresses masked."""

    def __init__(self, image: Image, attributes: Attributes, context: Context) -> None:
        self.image = image
        self.context = context
        self.attributes = attributes
        self._targets = AddressTargets(image)
        # A cycle would keep every code object's bytes until the collector next runs.
        self.graph = Graph(partial(Definitions._define, weakref.proxy(self)))

    def region(self, key: Hashable) -> Region:
        """Return the region of a kernel, given its name, or the region at an address."""
        if isinstance(key, str):
            entry = self.image.entries.get(key)
            if entry is None or (region := self.image.region_at(entry)).start != entry or not region.is_code:
                raise Unreadable(NO_FUNCTION.format(key))
            return region
        assert isinstance(key, int)
        return self.image.region_at(key)

    def target(self, link: Link) -> Target:
        """Return the text and the graph keys that stand for what a link points to."""
        if link.address is None:
            return Target(without_hashes(link.note), ())
        if link.address == EVERYTHING:
            keys = tuple(region.start for region in self.image.others)
            return Target("one of " + ", ".join([REFERENCE] * len(keys)), keys)
        regions = self._targets.of(link.address)
        offset = link.address - regions[0].start
        text = (
            REFERENCE
            + (f"{offset:+}" if offset else "")
            + link.note
            + f" or {REFERENCE}" * (len(regions) - 1)
        )
        return Target(text, tuple(region.start for region in regions))

    def kind_and_label(self, region: Region) -> tuple[PartKind, str]:
        """Return what kind of part a region is, and the name that a diff shows for it."""
        kind: PartKind = "variable" if region.section.flags & elf.SHF_WRITE else "table"
        kind = "callee" if region.is_code else kind
        if region.symbol:
            return kind, demangle(region.symbol.name)
        if region.section.name == ".got":
            return "table", "<got>"
        return kind, f"<{region.section.name.removeprefix('.').partition('.')[0]}>"

    def identity(self, region: Region) -> str:
        """Return the name and size of a variable that others can write, or "" where only the
        contents count.
        """
        symbol = region.symbol
        if region.is_code or symbol is None:
            return ""
        is_constant = not region.section.flags & elf.SHF_WRITE or region.section.name.startswith(
            ".data.rel.ro"
        )
        if is_constant and (symbol.binding == elf.STB_LOCAL or symbol.name.startswith(UNNAMEABLE)):
            return ""
        return f"{demangle(symbol.name)}: {region.end - region.start} bytes"

    def segments(self, region: Region, links: list[Link]) -> list[bytes]:
        """Return the bytes of a table or variable before, between and after its pointers."""
        data = self.image.memory.read(region.start, region.end - region.start)
        position = 0
        segments = []
        for link in links:
            offset, size = link.fields[0]
            segments.append(data[position:offset])
            position = offset + size
        segments.append(data[position:].rstrip(b"\0"))
        return list(map(self.context.bytes_without_roots, segments))

    def _masked(self, region: Region, links: list[Link]) -> bytes | bytearray:
        code = self.image.contents(region)
        if not links:
            return code
        masked = bytearray(code)
        for link in links:
            for offset, size in link.fields:
                masked[offset : offset + size] = bytes(size)
        return masked

    @cached_property
    def _descriptor_digests(self) -> dict[str, int]:
        """Return a hash of each kernel's descriptor and metadata."""
        kernels = self.image.descriptors
        descriptors = map(xxh3_128_intdigest, descriptor.without_entries(kernels.values()))
        attributes = map(self.attributes.digests.get, kernels, repeat(xxh3_128_intdigest(b"")))
        return dict(zip(kernels, map(xor, descriptors, attributes), strict=True))

    def _define(self, key: Hashable) -> Definition:
        region = self.region(key)
        links = self.image.links(region)
        if region.is_code:
            text = f"code {digest(memoryview(self._masked(region, links)))}"
        else:
            text = f"data {self.identity(region)} {[digest(data) for data in self.segments(region, links)]}"
        targets = [self.target(link) for link in links]
        places = (f" {link.fields[0][0]}:" if region.is_code else " " for link in links)
        text += "".join(place + target.text for place, target in zip(places, targets, strict=True))
        attributes = str(self._descriptor_digests[key]) if isinstance(key, str) else ""
        keys = [key for target in targets for key in target.keys]
        return Definition("body", "", text, keys, attributes=attributes)

    @cached_property
    def _reaching(self) -> list[str]:
        """Return the kernels that refer to any other region."""
        starts = {region.start for region in self.image.linking() if self.image.links(region)}
        return [name for name, entry in self.image.entries.items() if entry in starts] if starts else []

    def _code_digests(self) -> dict[int, int]:
        """Return a hash of each function's bytes, by its address."""
        digests = {}
        section, base, data = None, 0, memoryview(b"")
        for region in self.image.regions:
            if not region.is_code:
                continue
            if region.section is not section:
                section, base = region.section, region.section.address
                data = memoryview(self.image.memory.contents(section))
            sized = region.symbol and region.symbol.size
            code = data[region.start - base : region.end - base] if sized else self.image.contents(region)
            digests[region.start] = xxh3_128_intdigest(code)
        return digests

    def kernel_fingerprints(self) -> dict[str, int]:
        """Return the fingerprint of every kernel, by its symbol."""
        # Most kernels reach nothing and need no graph, and a large library has 100,000 of them.
        entries, digests = self.image.entries, self._code_digests()
        if not digests.keys() >= set(entries.values()):
            kernel = next(name for name, entry in entries.items() if entry not in digests)
            raise Unreadable(NO_FUNCTION.format(kernel))
        plain = map(xor, map(digests.__getitem__, entries.values()), self._descriptor_digests.values())
        fingerprints = dict(zip(entries, plain, strict=True))
        fingerprints.update({name: self.graph.fingerprint(name) for name in self._reaching})
        return fingerprints

    def doubtful_kernels(self) -> list[str]:
        """Return the kernels that reach an address which may be meant for any table."""
        holders = {
            region.start
            for region in self.image.linking()
            for link in self.image.links(region)
            if link.address not in (None, EVERYTHING) and self._targets.is_doubtful(link.address or 0)
        }
        return [
            name
            for name in (self._reaching if holders else ())
            if self.image.entries[name] in holders or not holders.isdisjoint(self.graph.reach([name]))
        ]

    def table_fingerprints(self) -> dict[str, int]:
        """Return the fingerprint of every table and variable by its name. An unnamed one goes by its hash."""
        tables = {}
        for regions in self._targets.tables():
            first, last = regions[0], regions[-1]
            label = self.kind_and_label(first)[1]
            if first.symbol and first.symbol.name.startswith(VIRTUAL_TABLE):
                continue
            if first.symbol:
                fingerprint = self.graph.fingerprint(first.start)
            else:
                data = b"".join(self.segments(replace(first, end=last.end), self.image.links(first)))
                if not data:
                    continue
                fingerprint = digest(data)
            if label.startswith("."):  # the compiler numbers these anew with each edit: .L.str.1
                label = "<rodata>"
            is_unique = not label.startswith("<") and label not in tables
            tables[label if is_unique else f"{label} {fingerprint >> 96:08x}"] = fingerprint
        return tables

    def unreached(self) -> list[Region]:
        """Return the exported functions that no kernel reaches, and whatever none of those reaches either."""
        if not self.image.others:
            return []
        by_kernels = self.graph.reach(self._reaching)
        rest = [region for region in self.image.others if region.start not in by_kernels]
        units = [region for region in rest if region.is_code and _is_global(region)]
        reached = set(self.graph.reach(region.start for region in units))
        # Named data first, so that what a table of pointers reaches is listed with it and not alone.
        for region in sorted(rest, key=lambda region: not _is_global(region)):
            if region.start not in reached and (self.image.contents(region) or self.image.links(region)):
                units.append(region)
                reached.update(self.graph.reach([region.start]))
        return units


def _is_global(region: Region) -> bool:
    return region.symbol is not None and region.symbol.binding != elf.STB_LOCAL
