"""The "isa" stage of a kernel. Its code is read only when a comparison asks for it."""

from __future__ import annotations

import re
import struct
from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, ClassVar

from msgspec import Struct

from triage.containers.elf import SHF_ALLOC, SHT_NOTE, Elf, Section
from triage.kernels.canonical.graph import digest, digest_chunks
from triage.kernels.naming.mangling import name_and_stem
from triage.kernels.reader import Context
from triage.model.errors import Unreadable
from triage.model.kernel import Kernel, Part, Resources, Stage

if TYPE_CHECKING:
    from triage.kernels.formats.codeobject.definitions import Definitions, Key

LABEL = re.compile(r"\.L\d+\b")
CHUNK = 256 << 10  # fits the processor's cache, which makes hashing a third faster
BATCH_BYTES = 2 << 20  # of kernel code for one run of the disassembler


@lru_cache(maxsize=4)
def _definitions(code: CodeObject) -> Definitions:
    """Return a code object's graph. It holds the object's bytes, so only the latest few are kept."""
    # Imported here, as the rest of the analysis is: a listing of kernels needs none of it.
    from triage.kernels.formats.codeobject.attributes import read_attributes
    from triage.kernels.formats.codeobject.definitions import Definitions
    from triage.kernels.formats.codeobject.image import Image

    image = Image(code.file, code.target, code.is_hand_written)
    return Definitions(image, read_attributes(code.file, code.notes_digest), code.context)


def _is_debug_info_or_note(section: Section) -> bool:
    """Debug info can be most of a file and never counts. The notes were hashed to list the kernels."""
    return section.type == SHT_NOTE or (section.name.startswith(".debug") and not section.flags & SHF_ALLOC)


class CodeObject:
    """The state that the kernels of one code object share. Each result is computed when first asked for."""

    def __init__(
        self,
        file: Elf,
        origin: str,
        target: str,
        notes_digest: Hashable,
        context: Context,
        is_hand_written: bool,
    ) -> None:
        self.file = file
        self.origin = origin
        self.target = target
        self.context = context
        self.is_hand_written = is_hand_written
        self.notes_digest = notes_digest
        self._digest: int | None = None
        self._fingerprints: dict[Key, int] = {}
        self.possible_tables: dict[Key, Mapping[str, int]] = {}  # filled with the fingerprints
        self._unreached: list[Kernel] | None = None
        self._expected: dict[Key, None] = {}
        self._parts: dict[Key, list[Part]] = {}

    def digest(self) -> int:
        """Return a hash of the whole file without its debug info."""
        if self._digest is None:
            stretches = self.file.without(_is_debug_info_or_note)
            chunks = (chunk for _, stretch in stretches for chunk in stretch.chunks(CHUNK))
            self._digest = digest(f"{digest_chunks(chunks)} {self.notes_digest}")
        return self._digest

    def unreached(self) -> list[Kernel]:
        """Return the units that no kernel reaches.

        This also computes every fingerprint, so that no code object is read twice.
        """
        if self._unreached is None:
            try:
                definitions = _definitions(self)
                fingerprints = definitions.kernel_fingerprints()
                if doubtful := definitions.doubtful_kernels():
                    self.possible_tables.update(dict.fromkeys(doubtful, definitions.table_fingerprints()))
                self._unreached = self._units(definitions)
                self._fingerprints.update(fingerprints)
            except Unreadable as error:
                raise Unreadable(f"{self.origin} ({self.target}): {error}") from error
        return self._unreached

    def _units(self, definitions: Definitions) -> list[Kernel]:
        units = []
        for region in definitions.unreached():
            self._fingerprints[region.start] = definitions.graph.fingerprint(region.start)
            _, label = definitions.kind_and_label(region)
            symbol = region.symbol.name if region.symbol else label
            size = region.end - region.start if region.symbol and region.is_code else None
            stages, (_, stem) = (MachineCode(self, region.start),), name_and_stem(symbol)
            units.append(
                Kernel(symbol, label, self.target, self.origin, Resources(code_bytes=size), stages, stem)
            )
        return units

    def fingerprint(self, key: Key) -> int:
        """Return the fingerprint of a kernel or of an unreached unit."""
        if key not in self._fingerprints:
            self.unreached()
            if key not in self._fingerprints:
                raise Unreadable(f"{self.origin} ({self.target}): damaged: {key} has no kernel descriptor")
        return self._fingerprints[key]

    def code(self, key: Key) -> bytes:
        """Return the machine code of a kernel."""
        definitions = _definitions(self)
        return definitions.image.contents(definitions.region(key))

    def expect(self, key: Key) -> None:
        """Add a kernel to the next run of the disassembler."""
        self._expected[key] = None

    def parts(self, key: Key) -> list[Part]:
        """Return a kernel's text. The kernels that are expected are disassembled in the same run."""
        from triage.kernels.formats.codeobject.isa_text import IsaText

        if key not in self._parts:
            batch = []
            size = 0
            for wanted in dict.fromkeys([key, *self._expected]):
                if size > BATCH_BYTES:
                    break
                batch.append(wanted)
                size += len(self.code(wanted))
                self._expected.pop(wanted, None)
            listing = IsaText(_definitions(self), batch)
            self._parts.update({wanted: listing.parts(wanted) for wanted in batch})
        return self._parts.pop(key)


class MachineCode(Struct, Stage, eq=False, gc=False):
    """The "isa" stage of one kernel. It is small, because a library can hold 100,000 kernels."""

    _code: CodeObject
    _key: Key
    name: ClassVar[str] = "isa"
    numbered: ClassVar[re.Pattern[str]] = LABEL

    def quick_hash(self) -> Hashable:
        """Return the hash of the whole code object, with the kernel's name."""
        return self._code.digest(), self._key

    def fingerprint(self) -> int:
        """Return a hash of the kernel's code, its descriptor, its metadata and all that it reaches."""
        return self._code.fingerprint(self._key)

    def possible_tables(self) -> Mapping[str, int]:
        """Return every table of the code object if the kernel has an address that could mean any."""
        self.fingerprint()
        return self._code.possible_tables.get(self._key, {})

    def expect_parts(self) -> None:
        """Add the kernel to the next run of the disassembler."""
        self._code.expect(self._key)

    def parts(self) -> list[Part]:
        """Return the disassembly of the kernel and of all that it reaches."""
        return self._code.parts(self._key)

    def sketch(self) -> Sequence[Hashable]:
        """Return the rough opcode of each word of the code, with no disassembler."""
        # The top seven bits of a word are most of an opcode, and none of a register.
        code = self._code.code(self._key)
        return [word >> 25 for (word,) in struct.iter_unpack("<I", code[: len(code) & ~3])]
