"""The code objects and PTX that late phases hold as constants."""

import re
from collections.abc import Iterator

from triage.containers.blob import Bytes
from triage.containers.member import Member
from triage.kernels.brackets import STRING
from triage.kernels.formats.mlir.outline import Operation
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
SHORTEST_IMAGE = 200


def is_binary(operation: Operation) -> bool:
    if operation.name == "vm.rodata":
        return bool(EXECUTABLE_TYPE.search(operation.text))
    return operation.name in ("hal.executable.binary", "gpu.binary")


def _literals(operation: Operation) -> list[str]:
    return [literal for literal in LITERAL.findall(operation.text) if len(literal) >= SHORTEST_IMAGE]


def data_of(operation: Operation) -> Operation:
    """A binary's bytes alone, which are the same in each phase that holds it."""
    literals = _literals(operation)
    return Operation(operation.name, "\n".join(literals), operation.parent) if literals else operation


def read_binary(operation: Operation, member: Member, name: str, context: Context) -> Snapshot | None:
    """None unless all that it holds is understood; the caller then compares it as it is."""
    from triage.kernels.snapshot import read_members  # which finds this format, so it cannot come first

    whole = Snapshot()
    for literal in _literals(operation):
        images = [member.child(name, Bytes(image)) for image in _images(_decoded(literal[1:-1]))]
        snapshots = [read_members([image], context) for image in images]
        if not snapshots or not all(snapshot.kernels for snapshot in snapshots):
            return None
        for snapshot in snapshots:
            whole.extend(snapshot)
    return whole if whole.kernels else None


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
