"""Describes an address in an AMDGPU code object. The debugger and the command line both use it.

LLVM's own programs do the work, because plain gdb takes such code for i386 without a word.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
from typing import Callable, Iterator, NamedTuple, Sequence

from triage_printers import elf
from triage_printers.display import escaped

SECONDS = 120
SYMBOL_TABLES = (elf.SHT_SYMTAB, elf.SHT_DYNSYM)
INSTRUCTIONS_AROUND = 5
LONGEST_INSTRUCTION = 20
# "	s_cbranch_scc1 90      // 000000001C10: BF85005A <kernel+0x17c>"
INSTRUCTION = re.compile(r"^\s+(\S.*?)\s*// ([0-9A-F]{12,16}):", re.MULTILINE)

Programs = Callable[
    [str], Sequence["str | os.PathLike[str]"]
]  # every install of one of LLVM's programs, best first


class SourceLine(NamedTuple):
    """A line that an instruction came from. Code that the compiler made up has no `line`."""

    function: str
    file: str
    line: int | None


class Instruction(NamedTuple):
    """An instruction, and its address in the code object."""

    address: int
    text: str


class Place(NamedTuple):
    """What is at an address of a code object. `gaps` says what could not be found out."""

    address: int
    symbol: str | None
    offset: int | None  # from the start of the symbol
    is_kernel: bool
    source: list[SourceLine]  # the line itself, and then each call that it was inlined through
    instructions: list[Instruction]
    gaps: list[str]


def _function_before(file: elf.Elf, address: int) -> elf.Symbol | None:
    before = (each for each in file.symbols(*SYMBOL_TABLES) if each.is_function and each.address <= address)
    return max(before, key=lambda each: (each.address, each.size), default=None)


def function_at(file: elf.Elf, address: int) -> elf.Symbol | None:
    """Return the function that holds an address of the code. One written in assembly may have no size."""
    nearest = _function_before(file, address)
    return nearest if nearest and (not nearest.size or address < nearest.address + nearest.size) else None


def place_at(image: bytes, address: int, programs: Programs) -> Place | None:
    """Describe an address of a code object, or return None if no code is there. This may raise BadElf."""
    file = elf.from_bytes(image)
    section = next((each for each in file.code_sections() if 0 <= address - each.address < each.size), None)
    if section is None:
        return None
    function = function_at(file, address)
    # Instructions differ in length, so they can be told apart only from a known start.
    nearest = _function_before(file, address)
    start = function.address if function else nearest.address + nearest.size if nearest else section.address
    end = address + LONGEST_INSTRUCTION * (INSTRUCTIONS_AROUND + 1)
    if function and function.size:
        end = min(end, function.address + function.size)
    gaps: list[str] = []
    with tempfile.NamedTemporaryFile(prefix="triage-code-") as copy:
        copy.write(image)
        copy.flush()
        source = _source(copy.name, address, programs, gaps)
        instructions = _instructions(copy.name, start, address, end, programs, gaps)
    if function is None:
        return Place(address, None, None, False, source, instructions, gaps)
    is_kernel = any(each.name == f"{function.name}.kd" for each in file.symbols(*SYMBOL_TABLES))
    return Place(address, function.name, address - function.address, is_kernel, source, instructions, gaps)


def _outputs(installs: Sequence[str | os.PathLike[str]], *arguments: str) -> Iterator[str]:
    """Yield the output of each install that succeeds. An old one cannot read what a new compiler wrote."""
    for program in installs:
        try:
            done = subprocess.run(
                [program, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=SECONDS,
                env={**os.environ, "DEBUGINFOD_URLS": ""},
            )
        except (OSError, subprocess.TimeoutExpired):
            continue
        if not done.returncode:
            yield done.stdout.decode(errors="replace")


def _source(path: str, address: int, programs: Programs, gaps: list[str]) -> list[SourceLine]:
    arguments = (f"--obj={path}", "--inlines", "--functions=short", "--output-style=JSON", f"{address:#x}")
    for output in _outputs(programs("llvm-symbolizer"), *arguments):
        try:
            frames = json.loads(output)[0]["Symbol"]
        except (ValueError, LookupError):
            continue
        if not any(each["FileName"] for each in frames):
            gaps.append(
                "no source line: the code object has no line table; compile with -g or -gline-tables-only"
            )
            return []
        return [SourceLine(each["FunctionName"], each["FileName"], each["Line"] or None) for each in frames]
    gaps.append("no source line: found no llvm-symbolizer that can read the code object")
    return []


def _instructions(
    path: str, start: int, address: int, end: int, programs: Programs, gaps: list[str]
) -> list[Instruction]:
    arguments = ("-d", "-z", f"--start-address={start:#x}", f"--stop-address={end:#x}", path)
    for output in _outputs(programs("llvm-objdump"), *arguments):
        found = [Instruction(int(at, 16), " ".join(text.split())) for text, at in INSTRUCTION.findall(output)]
        index = sum(each.address <= address for each in found) - 1
        if index >= 0:
            if found[index].address != address:
                gaps.append("the address is inside an instruction, so it is no pc; check the offset")
            return found[max(index - INSTRUCTIONS_AROUND, 0) : index + INSTRUCTIONS_AROUND + 1]
    gaps.append("no instructions: found no llvm-objdump that can disassemble the code object")
    return []


def place_lines(place: Place, name: str | None, origin: str, shift: int = 0) -> list[str]:
    """Lay a place out as lines. `name` is its demangled symbol, and `shift` is where the code was loaded."""
    kind = "kernel" if place.is_kernel else "device function"
    inside = f"{kind} {name} + {place.offset:#x}" if name else "code that has no symbol"
    lines = [f"{place.address + shift:#x} is in {inside}"]
    for index, each in enumerate(place.source):
        line = f"{each.file}:{each.line}" if each.line else f"{each.file}, on no one line"
        lines.append(
            f"  {'inlined at' if index else 'at'} {line}" + (f" in {each.function}" if each.function else "")
        )
    lines.append(f"  at {place.address:#x} of {origin}")
    current = max(
        (each.address for each in place.instructions if each.address <= place.address), default=None
    )
    lines += [
        f"  {'=>' if each.address == current else '  '} {each.address + shift:#x}  {each.text}"
        for each in place.instructions
    ]
    return [
        escaped(line.encode(errors="replace")) for line in (*lines, *(f"  ({gap})" for gap in place.gaps))
    ]
