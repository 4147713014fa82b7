"""Finds the edits between two builds that a comparison of their kernels does not cover."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator

from triage.compare.selection import Selection
from triage.jobs.builds.definitions import plain_name
from triage.jobs.builds.gpu_sources import CODE_SUFFIXES, gpu_code, suffix_of
from triage.jobs.builds.revision import BuiltRevision
from triage.model.comparison import Comparison
from triage.model.coverage import Coverage
from triage.model.document import Gap
from triage.model.kernel import Kernel
from triage.text.counting import some
from triage_bisect.api.revisions import SourceFiles, path_matches

HOST_SUFFIXES = (*CODE_SUFFIXES, ".hip", ".cu", ".cuh", ".py")
NAMES_SHOWN = 5
# gemm_kernel, _Z4gemmPf
IDENTIFIER = re.compile(r"[A-Za-z_]\w*")


def coverage_of(built: BuiltRevision) -> Coverage:
    """Return the coverage of all the files of a build, for a comparison with a side that is not known yet."""
    files = SourceFiles(built.spec.source)
    versions = _versions(built, files)
    return _coverage(built, files, versions, versions.keys(), lambda text: True)


def coverage_of_edits(
    old: BuiltRevision, new: BuiltRevision, selection: Selection, kernels: Iterable[Kernel]
) -> tuple[Coverage, Coverage]:
    """Return the coverage of both sides. Only the files that differ are looked at for GPU code."""
    old_files, new_files = SourceFiles(old.spec.source), SourceFiles(new.spec.source)
    before, after = _versions(old, old_files), _versions(new, new_files)
    edited = _edited(before, after)
    selected = (kernel.name for kernel in kernels if selection.kernel is not None and selection.keeps(kernel))
    names = set(map(plain_name, selected))

    def may_hold_selected(content: bytes) -> bool:
        if selection.kernel is None:
            return True
        words = set(IDENTIFIER.findall(content.decode(errors="replace")))
        return not names.isdisjoint(words) or any(map(selection.pattern.search, words))

    return (
        _coverage(old, old_files, before, edited & before.keys(), may_hold_selected),
        _coverage(new, new_files, after, edited & after.keys(), may_hold_selected),
    )


def add_uncovered_edits(comparison: Comparison, old: Coverage, new: Coverage) -> None:
    """Add a gap for each kind of edit that the builds did not see, and name the edited host code."""
    edited = _edited(old.versions, new.versions)
    comparison.add_gaps(
        [
            *_working_tree_gaps([*old.from_working_tree, *new.from_working_tree], edited),
            *_unread_gaps(old, new, edited),
        ]
    )
    if not comparison.outside_kernels and all(row.status == "unchanged" for row in comparison.kernels):
        code = (path for path in edited - {*old.unread, *new.unread} if suffix_of(path) in HOST_SUFFIXES)
        comparison.host_edits = sorted(code)


def working_tree_gaps(old: BuiltRevision, new: BuiltRevision) -> Iterator[Gap]:
    """Yield a gap if two builds were given the working tree's copy of a file in which they differ."""
    if used := [*old.build.details.working_tree_paths, *new.build.details.working_tree_paths]:
        before, after = (_versions(built, SourceFiles(built.spec.source)) for built in (old, new))
        yield from _working_tree_gaps(used, _edited(before, after))


def _working_tree_gaps(used: list[str], edited: set[str]) -> Iterator[Gap]:
    if names := sorted(path for path in edited if used and path_matches(path, used)):
        yield Gap(
            f"the revisions differ in {some(names, NAMES_SHOWN)}, but the build names the copy in your "
            "working tree; use a relative path or $TRIAGE_SOURCE",
            # Where only a folder above it is named, the build may never have read the file.
            "change" if set(used).isdisjoint(names) else "kernels",
        )


def _unread_gaps(old: Coverage, new: Coverage, edited: set[str]) -> Iterator[Gap]:
    # A file that only moved holds no new code.
    moved = {old.versions[path] for path in old.unread if path not in new.versions}
    moved &= {new.versions[path] for path in new.unread if path not in old.versions}
    names = {
        path
        for side in (old, new)
        for path in edited.intersection(side.unread)
        if side.versions[path] not in moved or (path in old.versions and path in new.versions)
    }
    if names:
        yield Gap(
            f"GPU code was edited that no compiler was seen to read: {some(sorted(names), NAMES_SHOWN)}; "
            "add it to the build or to --artifacts, leave it out with `paths` in triage.toml or with "
            "--kernel, or accept this with --allow-gap 'seen to read'",
            "change",
        )


def _edited(before: dict[str, str], after: dict[str, str]) -> set[str]:
    return {path for path, _ in before.items() ^ after.items()}


def _versions(built: BuiltRevision, files: SourceFiles) -> dict[str, str]:
    """Only the files in `paths` count, and only those that a sparse checkout has."""
    versions, paths = files.versions(), built.spec.settings.paths
    return {
        path: versions[path]
        for path in built.build.details.files
        if path in versions and path_matches(path, paths)
    }


def _coverage(
    built: BuiltRevision,
    files: SourceFiles,
    versions: dict[str, str],
    candidates: Collection[str],
    counts: Callable[[bytes], bool],
) -> Coverage:
    unread = gpu_code(files, sorted(set(candidates) - set(built.build.details.read)))
    return Coverage(
        versions=versions,
        unread=[path for path, content in unread if counts(content)],
        from_working_tree=built.build.details.working_tree_paths,
    )
