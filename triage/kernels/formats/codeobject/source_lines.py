"""Finds the source line of each instruction, with llvm-symbolizer."""

import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from triage.containers import elf
from triage.containers.elf import Elf
from triage.kernels.canonical.graph import digest
from triage.kernels.programs import ProgramFailed, first_output
from triage.kernels.reader import Context

# "/src/dsp.hip:12:7"
LOCATION = re.compile(r"(.+:[1-9]\d*):\d+")
NOT_NEEDED = (".text", ".note", ".debug_loc", ".debug_loclists")
# The first abbreviation: number 1, DW_TAG_compile_unit, and whether it has children.
UNIT_WITH_CHILDREN, UNIT_ALONE = b"\x01\x11\x01", b"\x01\x11\x00"
CHUNK = 256 << 10

_latest: dict[Hashable, list[str]] = {}  # an edited constant leaves both sides the same line table


class Frame(NamedTuple):
    """A line of a function that an instruction came from, directly or through inlining."""

    function: str
    file: str
    line: int


def _line_tables_only(file: Elf) -> Iterator[tuple[int, bytes]]:
    """Yield the chunks of a copy whose compile unit has no children, on which the symbolizer spends
    most of its time.
    """
    for start, stretch in file.without(lambda section: section.name in NOT_NEEDED):
        yield from zip(range(start, start + stretch.size, CHUNK), stretch.chunks(CHUNK), strict=True)
    for section in file.sections:
        if section.name == ".debug_abbrev" and file.contents(section).peek(0, 3) == UNIT_WITH_CHILDREN:
            yield section.offset, UNIT_ALONE


def locate(file: Elf, addresses: Sequence[int], context: Context) -> dict[int, str]:
    """Return "file:line" for each address that the debug info has a line for."""
    tables = [section for section in file.sections if section.name.startswith(".debug_line")]
    programs = context.programs("llvm-symbolizer") if tables and file.type != elf.ET_REL else ()
    if not programs:
        return {}
    if context.with_inlined_frames:
        return _with_frames(file, addresses, programs[0], context)
    # Before DWARF 5, the folder of the compilation is not in the line table.
    tables += [section for section in file.sections if section.name == ".debug_str"]
    key = (tuple(addresses), *(digest(file.contents(table).read()) for table in tables))
    if key not in _latest:
        arguments = ["--obj={file}", "--no-inlines", "--functions=none"]
        answers = ""
        with suppress(ProgramFailed):  # the diff is worth having without its lines
            answers = first_output(
                "llvm-symbolizer", programs[:1], arguments, _questions(addresses), _line_tables_only(file)
            )
        _latest.clear()
        _latest[key] = answers.split("\n\n")
    matches = zip(addresses, map(LOCATION.fullmatch, _latest[key]), strict=False)
    return {address: context.without_roots(match[1]) for address, match in matches if match}


def _questions(addresses: Sequence[int]) -> bytes:
    return "".join(f"{address:#x}\n" for address in addresses).encode()


def _with_frames(file: Elf, addresses: Sequence[int], program: Path, context: Context) -> dict[int, str]:
    """Return a location for each address that has a line of text for each frame: "function\\tfile:line"."""
    arguments = ["--obj={file}", "--inlines", "--functions=short"]
    try:
        answers = first_output(
            "llvm-symbolizer", [program], arguments, _questions(addresses), [(0, file.blob.read())]
        )
    except ProgramFailed:
        return {}
    locations = {}
    for address, answer in zip(addresses, answers.split("\n\n"), strict=False):
        lines = answer.split("\n")  # a function's name and a place, for each frame
        frames = zip(lines[::2], map(LOCATION.fullmatch, lines[1::2]), strict=False)
        if text := "\n".join(f"{function}\t{place[1]}" for function, place in frames if place):
            locations[address] = context.without_roots(text)
    return locations


def frames_of(location: str) -> list[Frame]:
    """Return the frames of an instruction's location, the innermost first."""
    frames = []
    for text in location.split("\n"):
        function, _, place = text.rpartition("\t")
        file, _, line = place.rpartition(":")
        frames.append(Frame(function, file, int(line)))
    return frames
