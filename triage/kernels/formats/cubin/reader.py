"""Reads the kernels of a cubin."""

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property

from msgspec.structs import replace

from triage.containers import elf
from triage.containers.member import Member
from triage.kernels.canonical import exports
from triage.kernels.canonical.graph import REFERENCE, Definition, Graph, GraphStage, digest, literal
from triage.kernels.formats.cubin.definitions import Definitions
from triage.kernels.formats.cubin.image import STO_ENTRY, Image
from triage.kernels.formats.cubin.sass import NUMBERED, Disassembly
from triage.kernels.naming.nvidia import is_made_up
from triage.kernels.reader import Context
from triage.model.kernel import Kernel, Part, Snapshot, Unreached

SHARED_BY_KERNELS = (".nv.constant3", ".nv.global")


class CubinReader:
    """Reads one cubin. `graph` gives its fingerprints, and `shown` its text, which needs nvdisasm."""

    def __init__(self, member: Member, context: Context) -> None:
        self._member = member
        self._image = Image(member.blob)
        self._definitions = Definitions(self._image, context)
        self._disassembly = Disassembly(member.blob, context)
        self.graph = Graph(self._definitions.define)
        self.shown = Graph(self._show)
        functions = [
            (index, symbol)
            for index, symbol in enumerate(self._image.symbols)
            if symbol.type == elf.STT_FUNC and self._image.is_code(symbol.section)
        ]
        self._exported = [index for index, symbol in functions if symbol.binding != elf.STB_LOCAL]
        self._kernels = [index for index, symbol in functions if symbol.other & STO_ENTRY] or self._exported

    def snapshot(self) -> Snapshot:
        """Return the cubin's kernels. In a cubin without any, its exported functions count as kernels."""
        unreached = Unreached(lambda: self.digest, self._unreached)
        return Snapshot(kernels=[*map(self._unit, self._kernels)], unreached=[unreached])

    @cached_property
    def digest(self) -> int:
        """Return a hash of the whole file."""
        return digest(self._member.blob.read())

    def possible_tables(self, kernel: Hashable) -> Mapping[str, int]:
        """Return the fingerprints of all __constant__ variables if the kernel might read any of them."""
        if len(self._definitions.banks.constants) < 2:
            return {}
        sections = {self._image.symbol(key).section for key in self._reached([kernel])}
        code = filter(self._image.is_code, sections)
        return self._constants if any(map(self._definitions.banks.is_doubtful, code)) else {}

    @cached_property
    def _constants(self) -> dict[str, int]:
        return {
            self.graph[key].label: self.graph.fingerprint(key) for key in self._definitions.banks.constants
        }

    def _unreached(self) -> list[Kernel]:
        """Return the exported functions and variables that no kernel reaches.

        Every variable is either listed or reached, so a misjudged computed address hides no change.
        """
        image = self._image
        variables = [
            index
            for section, indices in image.objects.items()
            if section < len(image.sections) and image.sections[section].name.startswith(SHARED_BY_KERNELS)
            for index in indices
            if not is_made_up(image.symbols[index].name)
        ]
        reached = set(map(self._address, self._reached(self._kernels)))
        others = [*self._exported, *variables]
        return [self._unit(index) for index in others if self._address(index) not in reached]

    def _address(self, index: int) -> tuple[int, int]:
        symbol = self._image.symbol(index)
        return symbol.section, symbol.value

    def _reached(self, roots: Iterable[Hashable]) -> list[int]:
        return [key for key in self.graph.reach(roots) if isinstance(key, int)]

    def _unit(self, index: int) -> Kernel:
        image, stage = self._image, SassStage("sass", self.graph, index, NUMBERED, reader=self)
        return exports.unit(
            image.symbols[index].name, image.target, self._member.origin, stage, image.resources(index)
        )

    def _show(self, key: Hashable) -> Definition:
        """Return a definition with a function's text in place of its hash."""
        assert isinstance(key, int)
        definition, symbol = self.graph[key], self._image.symbol(key)
        if not self._image.is_code(symbol.section):
            return definition
        _, uses = self._definitions.banks.resolve(symbol.section)
        names = {
            use.position: self.graph[use.symbol].label + use.note.removeprefix("+0x0")
            for use in uses
            if use.position is not None
        }
        section = self._image.sections[symbol.section].name
        lines, locations = self._disassembly.function(section, symbol.name, names)
        references = [other for other in dict.fromkeys(definition.references) if other != key]
        text = "\n".join([*map(literal, lines), *(f"// reaches {REFERENCE}" for _ in references)])
        known = [*locations, *(None for _ in references)] if any(locations) else []
        return replace(definition, text=text, references=references, locations=known)


class SassStage(GraphStage, kw_only=True):
    """The "sass" stage of one kernel."""

    reader: CubinReader

    def quick_hash(self) -> Hashable:
        """Return the fingerprint, with those of the tables that the kernel might read."""
        return self.fingerprint(), frozenset(self.possible_tables().items())

    def possible_tables(self) -> Mapping[str, int]:
        """Return every __constant__ variable if the kernel has an offset that could mean any."""
        return self.reader.possible_tables(self.root)

    def parts(self) -> list[Part]:
        """Return the disassembly of the kernel and of all that it reaches."""
        return self.reader.shown.parts(self.root)


def read(member: Member, context: Context) -> Snapshot:
    """Return the kernels of a cubin."""
    return CubinReader(member, context).snapshot()
