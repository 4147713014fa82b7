"""Runs llvm-objdump on the functions that are to be shown."""

import re
import struct
from collections.abc import Sequence
from typing import NamedTuple

from triage.containers import elf
from triage.containers.elf import Elf
from triage.kernels.programs import ProgramFailed, first_output
from triage.kernels.reader import Context
from triage.model.errors import NoDetail

# "	s_cbranch_scc1 90      // 000000001C10: BF85005A <kernel+0x17c>"
INSTRUCTION = re.compile(r"^\t(.*?)// ([0-9A-F]{12}):", re.MULTILINE)
# "Disassembly of section .text:"
SECTION_HEADING = re.compile(r"^Disassembly of section .*$", re.MULTILINE)


class Instruction(NamedTuple):
    """The text of an instruction, and its offset in its function."""

    offset: int
    text: str


def _object_file(like: Elf, functions: Sequence[bytes]) -> bytes:
    """An object with a section for each function, so that only these are disassembled.

    This also spares us the original's symbols, which can be missing, empty or labels in mid-function.
    """
    names = b"\0.text\0"
    body = b"".join(functions) + names
    body += bytes(-len(body) % 8)
    headers = [bytes(64)]
    position = 64
    for code in functions:
        flags = elf.SHF_ALLOC | elf.SHF_EXECINSTR
        headers.append(struct.pack("<IIQQQQIIQQ", 1, 1, flags, 0, position, len(code), 0, 0, 4, 0))
        position += len(code)
    headers.append(struct.pack("<IIQQQQIIQQ", 0, 3, 0, 0, position, len(names), 0, 0, 1, 0))
    count = len(headers)
    fields = elf.ET_REL, elf.EM_AMDGPU, 1, 0, 0, 64 + len(body), like.flags, 64, 0, 0, 64, count, count - 1
    return like.blob.read(0, 16) + struct.pack("<HHIQQQIHHHHHH", *fields) + body + b"".join(headers)


def disassemble(
    file: Elf, functions: Sequence[bytes], target: str, context: Context
) -> list[list[Instruction]]:
    """Return the instructions of each function, or raise NoDetail. No function may be empty."""
    programs = context.programs("llvm-objdump")
    if not programs:
        raise NoDetail("no ISA diffs: llvm-objdump was not found (`triage doctor` says where it is sought)")
    image = _object_file(file, functions)
    reasons = []
    for program in programs:
        try:
            output = first_output("llvm-objdump", [program], ["-d", "-z", "{file}"], file=[(0, image)])
        except ProgramFailed as error:
            reasons.append(f": {error}")
            continue
        listings = [
            [Instruction(int(offset, 16), text.strip()) for text, offset in INSTRUCTION.findall(section)]
            for section in SECTION_HEADING.split(output)[1:]
        ]
        if len(listings) == len(functions) and all(listings):
            return listings
    raise NoDetail(
        f"no ISA diffs for {target}: no llvm-objdump here can disassemble it{''.join(reasons[:1])}"
    )
