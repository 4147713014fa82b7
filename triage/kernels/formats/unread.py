"""GPU code in the formats that triage recognises and cannot read. Only its bytes are compared."""

import re
from collections.abc import Iterator
from functools import cache

from triage.containers import elf
from triage.containers.formats import fatbin, vmfb
from triage.containers.member import Member
from triage.kernels.canonical.graph import digest_chunks
from triage.kernels.naming.mangling import demangle
from triage.kernels.reader import Context, Format
from triage.model.kernel import Snapshot, UnreadCode

SPIRV = "SPIR-V", "compare the LLVM IR or MLIR that it was made from"
# By the first bytes of a file: the name of its format, and what can be compared in its place.
BY_MAGIC = {
    b"\x03\x02\x23\x07": SPIRV,
    b"\x07\x23\x02\x03": SPIRV,
    b"ML\xefR": ("MLIR bytecode", "print it as text with iree-opt or mlir-opt"),
    b"DXBC": ("a DirectX shader", "compare the LLVM IR that it was made from"),
    b"MTLB": ("a Metal library", "compare the .air files that it was made from"),
    b"HSA BRIG": ("HSAIL", "compare the code object that it is finalised to"),
    fatbin.NVVM_MAGIC: ("NVIDIA's LTO or OptiX IR", "compare its PTX, or the program after the device link"),
}
INTEL = "an Intel GPU binary", "compare the LLVM IR that it was made from"
IREE_MODULE = vmfb.PROGRAM, "compare the dumps of --dump-compilation-phases-to, as the iree recipe does"
# The header that spirv-dis writes, or without it the first instruction: OpCapability Kernel
SPIRV_TEXT = re.compile(r"\s*+(?:; SPIR-V\n|OpCapability \w)")
# A name as these formats store it: _Z5scalePf
NAME = re.compile(rb"[A-Za-z_$][\w$.]*+")
# __hip_cuid_5f3a9c0d1e2b4a67, which clang derives from the path of the source
UNIT_ID = re.compile(rb"__hip_cuid_[0-9a-f]*+")
CHUNK_BYTES = 64 << 20


def _kind(member: Member) -> tuple[str, str] | None:
    if isinstance(member.blob, vmfb.Program):
        return IREE_MODULE
    if isinstance(member.blob, fatbin.LinkTimeIr):
        return BY_MAGIC[fatbin.NVVM_MAGIC]
    if elf.machine(member.magic) == elf.EM_INTELGT:
        return INTEL
    known = next((kind for magic, kind in BY_MAGIC.items() if member.magic.startswith(magic)), None)
    return known or (SPIRV if SPIRV_TEXT.match(member.head) else None)


def _digest(member: Member, context: Context) -> int:
    chunks = map(context.bytes_without_roots, member.blob.chunks(CHUNK_BYTES))
    return digest_chunks(UNIT_ID.sub(b"", chunk) for chunk in chunks)


def _names(member: Member) -> Iterator[str]:
    """Yield every word in the bytes that could be the name of a kernel, mangled and demangled."""
    if isinstance(member.blob, vmfb.Program) and member.blob.kernels_are_apart:
        return
    for chunk in member.blob.chunks(CHUNK_BYTES):
        for word in map(bytes.decode, set(NAME.findall(chunk))):
            yield word
            if word.startswith("_Z"):
                yield demangle(word)


def read(member: Member, context: Context) -> Snapshot:
    """Return a snapshot that has no kernels, and records the member's bytes for comparison."""
    kind = _kind(member)
    assert kind
    digest = cache(lambda: _digest(member, context))
    return Snapshot(unread=[UnreadCode(member.origin, member.target, *kind, digest, lambda: _names(member))])


FORMAT = Format(
    "GPU code", lambda member: _kind(member) is not None, read, {}, (".spv", ".vmfb", ".metallib", ".mlirbc")
)
