"""Makes the text of a code object's regions, with labels for branch offsets and names for addresses."""

import re
from bisect import bisect_right
from collections.abc import Hashable, Iterable

from triage.kernels.canonical.graph import Definition, Graph, digest
from triage.kernels.formats.codeobject import addresses, descriptor, disassembler, source_lines
from triage.kernels.formats.codeobject.attributes import describe
from triage.kernels.formats.codeobject.definitions import Definitions, Key
from triage.kernels.formats.codeobject.disassembler import Instruction
from triage.kernels.formats.codeobject.image import EVERYTHING, RUNS_ON, Link
from triage.kernels.formats.codeobject.regions import Region
from triage.model.kernel import Part

# "s_cbranch_scc1 90", "s_call_b64 s[30:31], 65530"
BRANCH = re.compile(
    r"(s_(?:branch|cbranch_(?!g_fork|join)\w+|call_[bi]64|subvector_loop_\w+) (?:.*, )?)-?\d+"
)
PRINTABLE = re.compile(rb"[\t\n\r -~]{2,}")
LISTED_BYTES = 1 << 20  # of one table; the rest is shown as a hash for each block
ROW_BYTES, BLOCK_BYTES = 16, 4096


def data_lines(data: bytes) -> list[str]:
    """Return the lines that show a table's bytes: strings if it holds only text, or else words."""
    strings = [string for string in data.split(b"\0") if string]
    is_text = strings and len(data) <= LISTED_BYTES and all(map(PRINTABLE.fullmatch, strings))
    if is_text and b"\0\0" not in data:
        return [f".string {string.decode()!r}" for string in data.split(b"\0")]
    data += bytes(-len(data) % 4)
    lines = []
    for at in range(0, min(len(data), LISTED_BYTES), ROW_BYTES):
        row = data[at : at + ROW_BYTES]
        words = (f"0x{row[word : word + 4][::-1].hex()}" for word in range(0, len(row), 4))
        lines.append(f"+{at:#06x}: .long {', '.join(words)}")
    blocks = range(LISTED_BYTES, len(data), BLOCK_BYTES)
    return lines + [
        f"+{at:#06x}: block with hash {digest(data[at : at + BLOCK_BYTES]):032x}" for at in blocks
    ]


class IsaText:
    """The text of some kernels and all that they reach, from one run of the disassembler."""

    def __init__(self, definitions: Definitions, roots: Iterable[Key]) -> None:
        self._definitions = definitions
        image, context = definitions.image, definitions.context
        regions = {definitions.region(key) for key in definitions.graph.reach(roots)}
        code = {
            region.start: data
            for region in sorted(regions, key=lambda region: region.start)
            if region.is_code and (data := image.contents(region))
        }
        file = image.memory.file
        listings = disassembler.disassemble(file, list(code.values()), image.target, context) if code else []
        self._code = dict(zip(code, listings, strict=True))
        every = [
            start + instruction.offset for start, listing in self._code.items() for instruction in listing
        ]
        self._locations = source_lines.locate(file, every, context)

    def parts(self, root: Key) -> list[Part]:
        """Return the text of a kernel and of all that it reaches."""
        self._labels = 0  # numbered through the whole text, so that no two functions share one
        return Graph(self._define).parts(root)

    def _define(self, key: Hashable) -> Definition:
        definitions = self._definitions
        region = definitions.region(key)
        links = definitions.image.links(region)
        lines = self._function(region, links) if region.is_code else self._data(region, links)
        attributes = []
        if isinstance(key, str):
            attributes = [*describe(definitions.attributes.fields.get(key, b""))]
            attributes += descriptor.describe(definitions.image.descriptors[key])
        return Definition(
            *definitions.kind_and_label(region),
            text="\n".join(text for text, _ in lines),
            references=[key for link in links for key in definitions.target(link).keys],
            locations=[location for _, location in lines] if self._locations else (),
            attributes="\n".join(attributes),
        )

    def _data(self, region: Region, links: list[Link]) -> list[tuple[str, str | None]]:
        identity = self._definitions.identity(region)
        lines = [f"; {identity}"] if identity else []
        first, *rest = self._definitions.segments(region, links)
        lines += data_lines(first)
        for link, segment in zip(links, rest, strict=True):
            lines += [f".quad {self._definitions.target(link).text}", *data_lines(segment)]
        return [(f"  {line}", None) for line in lines]

    def _function(self, region: Region, links: list[Link]) -> list[tuple[str, str | None]]:
        instructions = self._code.get(region.start, [])
        offsets = [instruction.offset for instruction in instructions]
        texts = [instruction.text for instruction in instructions]
        code = self._definitions.image.contents(region)
        jumps = _jumps(code, instructions, self._definitions.image.target)
        destinations = sorted({destination for destination, _ in jumps.values()} & set(offsets))
        labels = {offset: f".L{self._labels + number}" for number, offset in enumerate(destinations)}
        self._labels += len(labels)

        def replace_operand(offset: int, operand: str) -> None:
            index = max(bisect_right(offsets, offset) - 1, 0)
            if texts[index] == instructions[index].text:
                texts[index] = f"{texts[index].rpartition(' ')[0]} {operand}"
            else:
                texts[index] += f" ; {operand}"

        for offset, (destination, suffix) in jumps.items():
            if destination in labels:
                replace_operand(offset, labels[destination] + suffix)
        for link in links:
            target = self._definitions.target(link).text
            if link.address == EVERYTHING or link.note == RUNS_ON:
                texts[bisect_right(offsets, link.fields[0][0]) - 1] += f" ; reaches {target}"
                continue
            replace_operand(link.fields[0][0], target)
            for offset, _ in link.fields[1:]:
                replace_operand(offset, "@hi")
        lines: list[tuple[str, str | None]] = []
        for offset, text in zip(offsets, texts, strict=True):
            lines += [(f"{labels[offset]}:", None)] if offset in labels else []
            lines.append((f"  {text}", self._locations.get(region.start + offset)))
        return lines


def _jumps(code: bytes, instructions: list[Instruction], target: str) -> dict[int, tuple[int, str]]:
    """Return the destination of each branch operand, and which half of the address it is, by its offset."""
    jumps = {}
    for offset, text in instructions:
        if text.startswith("s_") and BRANCH.fullmatch(text):
            words = int.from_bytes(code[offset : offset + 2], "little", signed=True)
            jumps[offset] = offset + 4 + 4 * words, ""
    for found in addresses.find(code, target):
        # An address that is still to be relocated has a distance of zero from its s_getpc_b64.
        if found.distance is not None and 0 < found.distance < len(code) and found.distance != found.at + 4:
            for (offset, _), suffix in zip(found.literals, ("", "@hi"), strict=False):
                jumps[offset] = found.distance, suffix
    return jumps
