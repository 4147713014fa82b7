"""The code objects and PTX that late phases hold as constants."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from triage.containers.blob import Bytes
from triage.containers.elf import SHF_ALLOC
from triage.containers.member import Member
from triage.kernels.canonical import exports
from triage.kernels.canonical.brackets import STRING
from triage.kernels.formats.mlir.outline import NAME, Operation
from triage.kernels.reader import Context
from triage.model.kernel import Snapshot

LITERAL = re.compile(STRING)
# \7F, \\, \", \n
ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|.)")
ESCAPED = {b"n": b"\n", b"t": b"\t"}
# The start of an ELF file, or of PTX: ".version 7.6"
IMAGE = re.compile(rb"\x7fELF|\.version \d+\.\d+\n")
# mime_type = "application/x-flatbuffers"
EXECUTABLE_TYPE = re.compile(r'mime_type = "application/x-(?:flatbuffers|elf)"')
# An ELF header whose type is ET_DYN
SHARED_OBJECT = re.compile(rb"\x7fELF.{12}\x03\x00", re.DOTALL)
# @kernels, sym_name = "kernels"
OWN_NAME = re.compile(rf"(?<=^gpu\.binary) @{NAME}|\bsym_name = {STRING}")
SHORTEST_IMAGE = 200


def is_binary(operation: Operation) -> bool:
    """Return whether an operation holds a compiled executable."""
    if operation.name == "vm.rodata":
        return bool(EXECUTABLE_TYPE.search(operation.text))
    return operation.name in ("hal.executable.binary", "gpu.binary")


def _literals(operation: Operation) -> list[str]:
    return [literal for literal in LITERAL.findall(operation.text) if len(literal) >= SHORTEST_IMAGE]


def data_of(operation: Operation, context: Context) -> Operation:
    """Return an operation that holds only a binary's bytes, which are the same in each phase that has it."""
    lines = []
    for literal in _literals(operation):
        data = _without_debug_info(_decoded(literal[1:-1]))
        data = context.bytes_without_roots(data)
        lines.append(f'"0x{data.hex().upper()}"' if data else literal)
    return Operation(operation.name, "\n".join(lines), operation.parent) if lines else operation


def options_of(operation: Operation) -> Operation:
    """Return a gpu.binary without its name and code.

    What is left says which object is chosen, and how it is compiled at run time.
    """
    text = LITERAL.sub(lambda match: match[0] if len(match[0]) < SHORTEST_IMAGE else "...", operation.text)
    return Operation(operation.name, OWN_NAME.sub("", text, count=1), operation.parent)


def _without_debug_info(data: bytes) -> bytes:
    """Return only the loaded sections of a shared object. The others change with the paths in them."""
    if SHARED_OBJECT.match(data):
        from elftools.common.exceptions import ELFError  # slow to import, and seldom needed
        from elftools.elf.elffile import ELFFile

        with suppress(ELFError, ValueError, OverflowError):
            headers = [section.header for section in ELFFile(io.BytesIO(data)).iter_sections()]
            loaded = [h for h in headers if h.sh_flags & SHF_ALLOC and h.sh_type != "SHT_NOBITS"]
            if 0 < sum(h.sh_size for h in loaded) <= len(data):
                return b"".join(data[h.sh_offset : h.sh_offset + h.sh_size] for h in loaded)
    return data


def read_binary(operation: Operation, member: Member, name: str, context: Context) -> Snapshot | None:
    """Return the kernels in a binary, or None unless all of it is understood.

    The caller then compares its bytes.
    """
    images = [list(_images(_decoded(literal[1:-1]))) for literal in _literals(operation)]
    members = [member.child(name, Bytes(image)) for image in chain.from_iterable(images)]
    snapshots = [context.read_members([each], context) for each in members]
    is_understood = images and all(images) and all(snapshot.kernels for snapshot in snapshots)
    return exports.combined(snapshots) if is_understood else None


def _decoded(literal: str) -> bytes:
    if not literal.startswith("0x"):
        return ESCAPE.sub(_unescaped, literal.encode(errors="replace"))
    try:
        return bytes.fromhex(literal[2:])
    except ValueError:
        return b""


def _unescaped(match: re.Match[bytes]) -> bytes:
    return bytes([int(match[1], 16)]) if len(match[1]) == 2 else ESCAPED.get(match[1], match[1])


def _images(data: bytes) -> Iterator[bytes]:
    at = 0
    while match := IMAGE.search(data, at):
        start = match.start()
        if match[0].startswith(b"."):
            end = data.find(b"\0", start)
        else:
            # In a flatbuffer, a vector follows its length.
            end = start + int.from_bytes(data[start - 4 : start], "little") if start >= 4 else -1
        at = end if end > start else len(data)
        yield data[start:at]
