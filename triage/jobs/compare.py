"""`triage compare`: two builds and a diff."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from msgspec import structs

from triage.compare.pairing.pairs import Pair
from triage.compare.snapshots import Options, compare
from triage.compare.timing import Profiles
from triage.jobs.benchmark import MeasureOptions, measure_sides
from triage.jobs.builds.changed_only import build_changed, doubt_about
from triage.jobs.builds.edits import add_uncovered_edits, coverage_of_edits
from triage.jobs.builds.file_edits import SourceDifference
from triage.jobs.builds.kept_logs import keep_logs
from triage.jobs.builds.reproducers import add_compilers, build_noting_failure
from triage.jobs.builds.revision import BuiltRevision, new_builder
from triage.jobs.builds.source_changes import add_source_changes
from triage.jobs.progress import TerminalProgress
from triage.jobs.project.project import BuildOptions, Project, driver_errors
from triage.jobs.project.sides import BothSides
from triage.model.comparison import Comparison
from triage.model.document import Gap
from triage.model.errors import TriageError
from triage.report.kernel_files import KernelFiles
from triage_bisect.api.builds import BuildSpec

Revisions = tuple[str, str | None]  # as the user named them; one may be a range, or stand for both sides


def compare_revisions(
    revisions: Revisions,
    sides: BothSides,
    build_options: BuildOptions,
    options: Options,
    with_ir: bool = True,
    folder: Path | None = None,
    measuring: MeasureOptions | None = None,
    changed_only: bool = False,
) -> tuple[Comparison, Path]:
    """Build and compare two revisions.

    Return the comparison, and the folder that holds its diffs: by default a new one in the cache.
    """
    with driver_errors():
        project = Project.open(build_options)
        specs = side_specs(project, revisions, sides)
        folder = folder or project.cache.new_report_folder()
        folder.mkdir(parents=True, exist_ok=True)
        with TerminalProgress() as progress, new_builder(project, progress) as builder:
            measurement, doubts = measure_sides(
                measuring or MeasureOptions(), options.selection, builder, specs
            )
            build = partial(build_noting_failure, project, builder)
            compare_sides = partial(compare_built, options=options, with_ir=with_ir, folder=folder)
            if changed_only:
                comparison = _compare_changed(build, specs, options, compare_sides)
            else:
                # One after the other, so that the second finds most of its objects in ccache.
                comparison = compare_sides(*map(build, specs))
    comparison.measurement = measurement
    comparison.add_gaps(doubts)
    return comparison, folder


def _compare_changed(
    build: Callable[[BuildSpec], BuiltRevision],
    specs: list[BuildSpec],
    options: Options,
    compare_sides: Callable[..., Comparison],
) -> Comparison:
    """Compare only the sources that differ, unless the others could change the answer."""
    doubt = "a profile is matched against all the kernels" if options.profiles != Profiles() else None
    if doubt is None:
        builds = build_changed(build, *specs)
        comparison = compare_sides(builds.old, builds.new)
        comparison.left_out_sources, comparison.why_all_were_built = len(builds.left_out), builds.why_whole
        if not (doubt := doubt_about(comparison, builds, options.selection)):
            return comparison
    comparison = compare_sides(*map(build, specs))
    comparison.why_all_were_built = doubt
    return comparison


def compare_built(
    old: BuiltRevision, new: BuiltRevision, options: Options, with_ir: bool, folder: Path
) -> Comparison:
    """Compare two finished builds, with the IR of the kernels that differ. `folder` gets diffs and logs."""
    options = structs.replace(options, renames=new.renames_since(old))
    new.audit_nodiscard(old)
    old.audit_nodiscard(new)
    before, after = old.snapshot(), new.snapshot()
    differing: list[Pair] = []

    def add_ir(pairs: list[Pair]) -> None:
        differing.extend(pairs)
        if not with_ir or not pairs:
            return
        # The new side goes first, since its checkout is still there.
        news = new.with_ir([pair.new for pair in pairs], after.gaps)
        olds = old.with_ir([pair.old for pair in pairs], before.gaps)
        for pair, old_kernel, new_kernel in zip(pairs, olds, news, strict=True):
            pair.old, pair.new = old_kernel, new_kernel

    comparison = compare(before, after, options, KernelFiles(folder), add_ir)
    comparison.add_gaps(list(unseen_submodule_changes(old, new)))
    if not before.failed and not after.failed:
        kernels = [*before.kernels, *after.kernels]
        add_uncovered_edits(comparison, *coverage_of_edits(old, new, options.selection, kernels))
    if differing:
        add_compilers(comparison, differing, old, new)
        difference = SourceDifference(old.spec.source, new.spec.source, options.renames)
        add_source_changes(comparison, differing, old, new, difference)
    if comparison.old and comparison.new:
        comparison.old.log, comparison.new.log = keep_logs(old, folder, "old"), keep_logs(new, folder, "new")
    return comparison


def side_specs(project: Project, revisions: Revisions, sides: BothSides) -> list[BuildSpec]:
    """Return how to build the old side and the new one."""
    named = _revisions(project, *revisions, sides[0] != sides[1])
    return [
        project.spec(label, project.source(revision), side)
        for (label, revision), side in zip(named, sides, strict=True)
    ]


def _revisions(project: Project, old: str, new: str | None, settings_differ: bool) -> list[tuple[str, str]]:
    """Return the label and the revision of each side."""
    if new is not None:
        return [(old, old), (new, new)]
    for dots in ("...", ".."):
        if dots in old:
            base, head = (name or "HEAD" for name in old.split(dots, 1))
            if dots == "..":
                return [(base, base), (head, head)]
            fork = project.repository.merge_base(base, "HEAD" if head == "WORKTREE" else head)
            return [(f"merge base with {base}", fork), (head, head)]
    if settings_differ:
        return [(old, old), (old, old)]
    raise TriageError(
        f"what is {old} to be compared with? Name a second revision or WORKTREE, or write main...{old}"
    )


def unseen_submodule_changes(old: BuiltRevision, new: BuiltRevision) -> Iterator[Gap]:
    """Yield a gap for each submodule that differs between two builds and that could not be fetched."""
    before, after = old.manifest.missing_submodules, new.manifest.missing_submodules
    for path in sorted({path for path, _ in before.items() ^ after.items()}):
        advice = f"run `git submodule update --init`, or pass --skip-submodule {path}"
        yield Gap(f"submodule {path} differs between the sides but could not be built; {advice}", "kernels")
