"""The files of a revision, and which of them hold GPU code."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from triage_bisect.git import GITLINK, printable
from triage_bisect.source import Edit, Source

# These hold GPU code whatever is in them.
GPU_SUFFIXES = (
    *(".hip", ".cu", ".cuh", ".cl", ".ptx", ".ttir", ".ttgir", ".amdgcn"),
    *(".hsaco", ".co", ".cubin", ".fatbin", ".hipfb", ".spv", ".vmfb"),
)
CODE_SUFFIXES = (
    ".c",
    ".cc",
    ".cpp",
    ".cxx",
    ".c++",
    ".h",
    ".hh",
    ".hpp",
    ".hxx",
    ".inc",
    ".inl",
    ".ipp",
    ".tcc",
)
# "__global__ void", "__attribute__((device))", "CK_TILE_HOST_DEVICE", "threadIdx.x"
DEVICE_CXX = re.compile(
    rb"\b__(?:global|device|constant|shared|kernel|launch_bounds)(?:__)?\b|__attribute__\(\((?:global|device)\b"
    rb"|\b[A-Z_]{0,40}_(?:DEVICE(?:_INLINE)?|KERNEL|QUALIFIERS)[ \t\r\n]+[A-Za-z_]|\b(?:threadIdx|blockIdx)\."
    rb"|__builtin_amdgcn_|#\s{0,20}pragma\s{1,20}omp\s{1,20}(?:declare )?target"
)
# 'target triple = "amdgcn-amd-amdhsa"', ".amdhsa_kernel k", "s_endpgm", "gpu.func @k"
DEVICE_IR = re.compile(
    rb"amdgcn|amdgpu|amdhsa|nvptx|s_endpgm|s_waitcnt|v_mov_b32|\b(?:gpu\.(?:func|launch)|tt\.func|hal\.executable)"
)
# "@triton.jit", "pl.pallas_call(...)"
DEVICE_PYTHON = re.compile(rb"@(?:triton|gluon|cuda)\.jit\b|\bpallas_call\(")
# A code object, or a file that holds a bundle of them.
DEVICE_BINARY = re.compile(rb"amdgcn-amd-amdhsa|-amd-amdhsa-|\.hip_fatbin|\.nv_fatbin|\ACCOB|AMDGPU")
# These hold GPU code if their pattern is found in them.
DEVICE_CODE = {
    **dict.fromkeys((*CODE_SUFFIXES, ".in"), DEVICE_CXX),
    **dict.fromkeys((".ll", ".mlir", ".s", ".asm"), DEVICE_IR),
    **dict.fromkeys((".bc", ".o", ".a", ".so", ".bin"), DEVICE_BINARY),
    ".py": DEVICE_PYTHON,
}


def suffix_of(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


class SourceFiles:
    """The files of a source with its submodules and uncommitted edits, by their paths from the top."""

    def __init__(self, source: Source) -> None:
        self._files: dict[str, tuple[Source, str | Edit]] = {}
        for prefix, part in source.walk():
            entries = (entry for entry in part.repository.entries(part.commit) if entry.mode != GITLINK)
            self._files |= {printable(prefix + entry.path): (part, entry.hash) for entry in entries}
            for edit in part.edits:
                self._files[printable(prefix + edit.path)] = part, edit
                if edit == Edit(path=edit.path):
                    del self._files[printable(prefix + edit.path)]

    def versions(self) -> dict[str, str]:
        """Return the hash that git gives the content of each file."""
        return {
            path: version if isinstance(version, str) else _blob_hash(_content_of(version), part.commit)
            for path, (part, version) in self._files.items()
        }

    def gpu_code(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Yield the path and content of each of these files that holds GPU code."""
        for path, content in self._contents(
            p for p in paths if suffix_of(p) in (*GPU_SUFFIXES, *DEVICE_CODE)
        ):
            pattern = DEVICE_CODE.get(suffix_of(path))
            if (
                pattern is None
                or pattern.search(content)
                or (pattern is DEVICE_CXX and _is_assembly(content))
            ):
                yield path, content

    def _contents(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        committed: dict[str, tuple[Source, dict[str, str]]] = {}
        for path in paths:
            part, version = self._files[path]
            if isinstance(version, Edit):
                yield path, _content_of(version)
            else:
                committed.setdefault(part.repository.git_folder, (part, {}))[1][path] = version
        for part, hashes in committed.values():
            yield from zip(hashes, part.repository.blobs(list(hashes.values())), strict=True)


def _is_assembly(content: bytes) -> bool:
    """Assembly is often included from a file named *.inc."""
    return b"s_waitcnt" in content or b"v_mov_b32" in content or b".amdhsa_" in content


def _content_of(edit: Edit) -> bytes:
    if edit.original:
        return Path(edit.original[0]).read_bytes()
    return edit.content if edit.content is not None else printable(edit.link or "").encode()


def _blob_hash(content: bytes, commit: str) -> str:
    algorithm = "sha1" if len(commit) == hashlib.sha1().digest_size * 2 else "sha256"
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content)).hexdigest()
