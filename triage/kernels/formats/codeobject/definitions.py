"""States a code object's pieces as a graph, for fingerprints."""

import weakref
from collections.abc import Hashable
from functools import cached_property, partial
from itertools import repeat
from operator import xor
from typing import NamedTuple

from msgspec.structs import replace
from xxhash import xxh3_128_intdigest

from triage.containers import elf
from triage.kernels.formats.codeobject import descriptor
from triage.kernels.formats.codeobject.attributes import Attributes
from triage.kernels.formats.codeobject.image import EVERYTHING, Image, Link
from triage.kernels.formats.codeobject.pieces import Piece
from triage.kernels.formats.codeobject.referents import Referents
from triage.kernels.formats.codeobject.stage import Key
from triage.kernels.names import UNNAMEABLE, VIRTUAL_TABLE, demangle, without_hashes
from triage.kernels.reach import REFERENCE, Definition, Graph, digest
from triage.kernels.reader import Context
from triage.model.errors import Unreadable
from triage.model.kernel import PartKind

NO_FUNCTION = "damaged: the descriptor of {} points to no function"


class Target(NamedTuple):
    """A link as text: `text` holds a REFERENCE for each of `keys`."""

    text: str
    keys: tuple[Key, ...]


class Definitions:
    def __init__(self, image: Image, context: Context) -> None:
        self.image = image
        self.context = context
        self.attributes = Attributes(image.memory.file)
        self._referents = Referents(image)
        # A cycle would keep every code object's bytes until the collector next runs.
        self.graph = Graph(partial(Definitions._define, weakref.proxy(self)))

    def piece(self, key: Hashable) -> Piece:
        if isinstance(key, str):
            entry = self.image.entries.get(key)
            if entry is None or (piece := self.image.piece_at(entry)).start != entry or not piece.is_code:
                raise Unreadable(NO_FUNCTION.format(key))
            return piece
        assert isinstance(key, int)
        return self.image.piece_at(key)

    def target(self, link: Link) -> Target:
        if link.address is None:
            return Target(without_hashes(link.note), ())
        if link.address == EVERYTHING:
            keys = tuple(piece.start for piece in self.image.others)
            return Target("one of " + ", ".join([REFERENCE] * len(keys)), keys)
        pieces = self._referents.of(link.address)
        offset = link.address - pieces[0].start
        text = (
            REFERENCE + (f"{offset:+}" if offset else "") + link.note + f" or {REFERENCE}" * (len(pieces) - 1)
        )
        return Target(text, tuple(piece.start for piece in pieces))

    def kind_and_label(self, piece: Piece) -> tuple[PartKind, str]:
        kind: PartKind = "variable" if piece.section.flags & elf.SHF_WRITE else "table"
        kind = "callee" if piece.is_code else kind
        if piece.symbol:
            return kind, demangle(piece.symbol.name)
        if piece.section.name == ".got":
            return "table", "<got>"
        return kind, f"<{piece.section.name.removeprefix('.').partition('.')[0]}>"

    def identity(self, piece: Piece) -> str:
        """The host and other kernels write variables, so two of equal content are not the same."""
        symbol = piece.symbol
        if piece.is_code or symbol is None:
            return ""
        is_constant = not piece.section.flags & elf.SHF_WRITE or piece.section.name.startswith(".data.rel.ro")
        if is_constant and (symbol.binding == elf.STB_LOCAL or symbol.name.startswith(UNNAMEABLE)):
            return ""
        return f"{demangle(symbol.name)}: {piece.end - piece.start} bytes"

    def segments(self, piece: Piece, links: list[Link]) -> list[bytes]:
        """The bytes of a table or variable before, between and after its pointers."""
        data = self.image.memory.read(piece.start, piece.end - piece.start)
        position = 0
        segments = []
        for link in links:
            offset, size = link.fields[0]
            segments.append(data[position:offset])
            position = offset + size
        segments.append(data[position:].rstrip(b"\0"))
        for root, stand_in in self.context.roots:
            old, new = root.encode(errors="surrogateescape"), stand_in.encode()
            segments = [segment.replace(old, new) for segment in segments]
        return segments

    def _masked(self, piece: Piece, links: list[Link]) -> bytes | bytearray:
        code = self.image.contents(piece)
        if not links:
            return code
        masked = bytearray(code)
        for link in links:
            for offset, size in link.fields:
                masked[offset : offset + size] = bytes(size)
        return masked

    @cached_property
    def _launches(self) -> dict[str, int]:
        """For each kernel, a hash of its descriptor and metadata."""
        kernels = self.image.launches
        descriptors = map(xxh3_128_intdigest, descriptor.without_entries(kernels.values()))
        attributes = map(self.attributes.digests.get, kernels, repeat(0))
        return dict(zip(kernels, map(xor, descriptors, attributes), strict=True))

    def _define(self, key: Hashable) -> Definition:
        piece = self.piece(key)
        links = self.image.links(piece)
        if piece.is_code:
            text = f"code {digest(memoryview(self._masked(piece, links)))}"
        else:
            text = f"data {self.identity(piece)} {[digest(data) for data in self.segments(piece, links)]}"
        targets = [self.target(link) for link in links]
        places = (f" {link.fields[0][0]}:" if piece.is_code else " " for link in links)
        text += "".join(place + target.text for place, target in zip(places, targets, strict=True))
        attributes = str(self._launches[key]) if isinstance(key, str) else ""
        keys = [key for target in targets for key in target.keys]
        return Definition("body", "", text, keys, attributes=attributes)

    @cached_property
    def _reaching(self) -> list[str]:
        """The kernels that refer to anything."""
        starts = {piece.start for piece in self.image.linking() if self.image.links(piece)}
        return [name for name, entry in self.image.entries.items() if entry in starts] if starts else []

    def _code_digests(self) -> dict[int, int]:
        """Of each function, by its address."""
        digests = {}
        section, base, data = None, 0, memoryview(b"")
        for piece in self.image.pieces:
            if not piece.is_code:
                continue
            if piece.section is not section:
                section, base = piece.section, piece.section.address
                data = memoryview(self.image.memory.contents(section))
            sized = piece.symbol and piece.symbol.size
            code = data[piece.start - base : piece.end - base] if sized else self.image.contents(piece)
            digests[piece.start] = xxh3_128_intdigest(code)
        return digests

    def kernel_fingerprints(self) -> dict[str, int]:
        # Most kernels reach nothing and need no graph, and a large library has 100,000 of them.
        entries, digests = self.image.entries, self._code_digests()
        if not digests.keys() >= set(entries.values()):
            kernel = next(name for name, entry in entries.items() if entry not in digests)
            raise Unreadable(NO_FUNCTION.format(kernel))
        plain = map(xor, map(digests.__getitem__, entries.values()), self._launches.values())
        fingerprints = dict(zip(entries, plain, strict=True))
        fingerprints.update({name: self.graph.fingerprint(name) for name in self._reaching})
        return fingerprints

    def doubtful_kernels(self) -> list[str]:
        """Return the kernels that reach an address which may be meant for any table."""
        holders = {
            piece.start
            for piece in self.image.linking()
            for link in self.image.links(piece)
            if link.address not in (None, EVERYTHING) and self._referents.is_doubtful(link.address or 0)
        }
        return [
            name
            for name in (self._reaching if holders else ())
            if self.image.entries[name] in holders or not holders.isdisjoint(self.graph.reach([name]))
        ]

    def table_fingerprints(self) -> dict[str, int]:
        """Return the fingerprint of every table and variable by its name. An unnamed one goes by its hash."""
        tables = {}
        for pieces in self._referents.tables():
            first, last = pieces[0], pieces[-1]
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

    def unreached(self) -> list[Piece]:
        """Exported functions, and what else no kernel and none of those reaches."""
        if not self.image.others:
            return []
        by_kernels = self.graph.reach(self._reaching)
        rest = [piece for piece in self.image.others if piece.start not in by_kernels]
        units = [piece for piece in rest if piece.is_code and _is_global(piece)]
        reached = set(self.graph.reach(piece.start for piece in units))
        # Named data first, so that what a table of pointers reaches is listed with it and not alone.
        for piece in sorted(rest, key=lambda piece: not _is_global(piece)):
            if piece.start not in reached and (self.image.contents(piece) or self.image.links(piece)):
                units.append(piece)
                reached.update(self.graph.reach([piece.start]))
        return units


def _is_global(piece: Piece) -> bool:
    return piece.symbol is not None and piece.symbol.binding != elf.STB_LOCAL
