"""Connects each changed kernel with the edited files that its compile read, and with its changed flags."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache

from msgspec import Struct

from triage.compare.pairing.pairs import Pair
from triage.jobs.builds.artifacts import file_of
from triage.jobs.builds.definitions import kernel_definitions, plain_name
from triage.jobs.builds.file_edits import SourceDifference
from triage.jobs.builds.ir import IrIndex
from triage.jobs.builds.revision import BuiltRevision
from triage.model.comparison import Comparison, KernelRow
from triage.model.kernel import Kernel
from triage_bisect.api.builds import compile_flags

# CMakeLists.txt, cmake/flags.cmake, Makefile, setup.py, build.sh
BUILD_SCRIPT = re.compile(
    r"(?:^|/)(?:CMakeLists\.txt|CMakePresets\.json|(?:GNU)?[Mm]akefile|meson\.build|BUILD(?:\.bazel)?|setup\.py"
    r"|pyproject\.toml|[^/]*\.(?:cmake|mk|bzl|sh|ninja))$"
)


class Compile(Struct, frozen=True):
    """What is known of the compile that made a kernel."""

    files: frozenset[str]  # those of the checkout that it read
    is_exact: bool  # if not, `files` are all that the build read
    flags: tuple[str, ...] | None  # None unless one known command made the kernel


class Compiles:
    """Finds the compile of each kernel of one build."""

    def __init__(self, built: BuiltRevision) -> None:
        self._built = built
        self._index = IrIndex(built.contents())
        self._files: dict[int, set[str]] = defaultdict(set)
        for path, units in built.build.details.readers.items():
            for unit in units:
                self._files[unit].add(path)
        self._of_units = cache(self._combined)

    def of(self, kernel: Kernel) -> Compile:
        """Return the compile of a kernel. For an inline kernel that is every source that instantiates it."""
        return self._of_units(frozenset(unit for unit, _ in self._index.modules(kernel)))

    def _combined(self, units: frozenset[int]) -> Compile:
        manifest = self._built.manifest
        flags = {tuple(compile_flags(manifest.units[unit], manifest.root)) for unit in units}
        is_exact = bool(units) and all(unit in self._files for unit in units)
        read = [self._files[unit] for unit in units] if is_exact else [set(self._built.build.details.read)]
        return Compile(frozenset().union(*read), is_exact, flags.pop() if len(flags) == 1 else None)


def add_source_changes(
    comparison: Comparison,
    pairs: Iterable[Pair],
    old: BuiltRevision,
    new: BuiltRevision,
    difference: SourceDifference,
) -> None:
    """Give each row that differs its edited files, flags and definition, and the comparison their hunks."""
    before, after = Compiles(old), Compiles(new)
    by_identity = {(pair.latest.symbol, pair.latest.target, file_of(pair.latest)): pair for pair in pairs}
    edited_files = cache(difference.among)
    read: dict[int, frozenset[str]] = {}
    rows = []
    for row in comparison.kernels:
        if pair := by_identity.get((row.symbol, row.target, row.origin.partition("!")[0])):
            first, second = pair.old and before.of(pair.old), pair.new and after.of(pair.new)
            row.edited_files = edited_files(
                *(side.files if side else frozenset() for side in (first, second))
            )
            row.edited_files_are_exact = all(side.is_exact for side in (first, second) if side)
            if first and second and first.flags is not None and second.flags is not None:
                row.removed_flags = list((Counter(first.flags) - Counter(second.flags)).elements())
                row.added_flags = list((Counter(second.flags) - Counter(first.flags)).elements())
            read[id(row)] = second.files if second else frozenset()
            rows.append(row)
    _add_definitions(rows, read, difference)

    paths = list(dict.fromkeys(path for row in rows for path in row.edited_files))
    scripts = []
    if any(row.added_flags or row.removed_flags or not row.edited_files for row in rows):
        scripts = sorted(filter(BUILD_SCRIPT.search, difference.paths.difference(paths)))
    comparison.source_changes, comparison.more_source_changes = difference.first_edits([*paths, *scripts])
    for edit in comparison.source_changes:
        edit.is_build_script = edit.path in scripts


def _add_definitions(
    rows: list[KernelRow], read: dict[int, frozenset[str]], source: SourceDifference
) -> None:
    """Place each kernel on its definition, if the files that its compile read have exactly one."""
    paths = set().union(*set(read.values()))
    definitions = kernel_definitions(source.new_files.contents(filter(source.new_files.has, paths)))
    for row in rows:
        places = [place for place in definitions.get(plain_name(row.name), ()) if place.file in read[id(row)]]
        row.definition = places[0] if len(places) == 1 else None
