"""Explains a quiet result: the kernels that were edited may not be part of the build."""

from collections.abc import Iterator
from pathlib import Path

from triage.jobs.built import Built
from triage.model.document import Gap
from triage_bisect.git import printable
from triage_bisect.oversights import some
from triage_bisect.source import Edit, Source

# Not .cu: triage does not see nvcc's sources.
SUFFIXES = (".hip", ".cpp", ".cc", ".cxx", ".h", ".hpp")
MOST_FILES = 200


def unbuilt_changes(old: Built, new: Built) -> Iterator[Gap]:
    if old.manifest.failure or new.manifest.failure or not new.manifest.units:
        return
    before, after = _versions(old.order.source), _versions(new.order.source)
    read = {*old.build.local.read, *new.build.local.read}
    changed = [
        path
        for path, (_, version) in after.items()
        if (path not in before or before[path][1] != version) and printable(path) not in read
    ]
    if names := [path for path in changed[:MOST_FILES] if _defines_kernels(*after[path])]:
        yield Gap(f"kernel source changed, but triage saw no compiler read it: {some(names)}", "detail")


def _versions(source: Source) -> dict[str, tuple[Source, str | Edit]]:
    """Each C++ file, with the part that holds it and its blob or edit."""
    versions: dict[str, tuple[Source, str | Edit]] = {}
    for prefix, part in source.walk():
        versions |= {prefix + e.path: (part, e.hash) for e in part.repository.entries(part.commit)}
        versions |= {prefix + edit.path: (part, edit) for edit in part.edits}
    return {path: found for path, found in versions.items() if Path(path).suffix in SUFFIXES}


def _defines_kernels(part: Source, version: str | Edit) -> bool:
    if isinstance(version, Edit):
        return b"__global__" in (version.content or b"")
    return "__global__" in (part.repository.ask("cat-file", "blob", version) or "")
