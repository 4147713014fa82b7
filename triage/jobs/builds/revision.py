"""One side of a job: a finished build, with what the project's settings add to it."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import structs

from triage.containers.blob import Bytes, File
from triage.containers.targets import processor_of
from triage.findings.nodiscard_audit import audit_arguments, hides_nodiscard
from triage.jobs.builds.artifacts import file_of, list_kernels
from triage.jobs.builds.contents import Contents, compile_command
from triage.jobs.builds.file_edits import SourceDifference
from triage.jobs.builds.ir import IrIndex, gaps_in_ir, lacks_ir
from triage.jobs.project.project import WORKTREE, Project
from triage.model.document import Gap
from triage.model.kernel import Kernel, Snapshot
from triage.model.reproducer import FailedCompile
from triage.text.counting import some
from triage.text.decoding import printable
from triage_bisect.api.builds import (
    ARTIFACTS,
    AUDIT_LOG,
    BUILD_LOG,
    RUN_LOG,
    Build,
    Builder,
    BuildSpec,
    DriverError,
    Progress,
    Unit,
    ir_name,
    replay_for_ir,
    replay_for_warnings,
)
from triage_bisect.api.revisions import renamed_files

NO_COMMAND = "the build ran no HIP compile command that triage can trace it to"


def new_builder(project: Project, progress: Progress) -> Builder:
    """Return a builder that uses the project's cache, and triage's readers to recognise GPU code."""
    return Builder(project.cache, list_kernels, progress, verbose=project.verbose)


class BuiltRevision:
    """A build, with the commit that it stands for, its nodiscard audit and its IR."""

    def __init__(self, project: Project, builder: Builder, spec: BuildSpec, build: Build) -> None:
        self.spec = spec
        self.build = build
        self._project = project
        self._builder = builder
        source = spec.source
        subject = source.repository.subject(source.commit)
        # Commits that agree on `paths` share a build, so its manifest names none of them.
        self.manifest = structs.replace(
            self.build.manifest,
            label=spec.label,
            commit=source.commit,
            subject=f"uncommitted changes to: {subject}" if spec.label == WORKTREE else subject,
        )
        self.failed_compile: FailedCompile | None = None  # only `compare` looks for it
        self.is_partial = False  # it leaves out device sources, since the other side has the same
        self._audit: bytes | None = None

    @classmethod
    def build_now(cls, project: Project, builder: Builder, spec: BuildSpec) -> "BuiltRevision":
        """Build a revision, unless this run has already made the same build."""
        return cls(project, builder, spec, builder.reuse(spec) or builder.build(spec))

    def audit_nodiscard(self, other: "BuiltRevision | None" = None) -> None:
        """Look for the dropped results that the build's flags hide.

        --audit-nodiscard checks every source. Otherwise only a source whose flags hide them is checked, and
        only if the other side has no equal compile, since the two would show the same.
        """
        asked, manifest = self._project.audit_nodiscard, self.manifest
        if manifest.failure or self._audit is not None:
            return
        hiding = [
            i for i, unit in enumerate(manifest.units) if hides_nodiscard(compile_command(unit, manifest))
        ]
        shared = set(other.build.details.unit_inputs if other else ()) - {None}
        differing = [index for index in hiding if self.build.details.unit_inputs[index] not in shared]
        if not asked and (not hiding or (asked is False and differing)):
            return

        def rewrite(unit: Unit, command: list[str]) -> list[str]:
            return audit_arguments(command, compile_command(unit, manifest).compiler)

        units = range(len(manifest.units)) if asked else differing
        self._audit, manifest.audit_failures = replay_for_warnings(
            self._builder, self.spec, self.build, units, rewrite
        )

    def renames_since(self, old: "BuiltRevision") -> dict[str, str]:
        """Return the path in this build of each file that has moved since an older one, by its old path."""
        return renamed_files(
            old.spec.source, self.spec.source, {*old.build.details.files, *self.build.details.files}
        )

    def edits_since(self, old: "BuiltRevision") -> SourceDifference:
        """Return the files in which this build's source differs from an older one's."""
        return SourceDifference(old.spec.source, self.spec.source, self.renames_since(old))

    def files(self, with_ir: bool = False) -> dict[str, Path | bytes]:
        """Return the build's files by their names in a saved build."""
        folder = self.build.folder
        logs = (name for name in (BUILD_LOG, RUN_LOG) if (folder / name).exists())
        names = [*logs, *(f"{ARTIFACTS}/{name}" for name in self.manifest.artifacts)]
        files: dict[str, Path | bytes] = {name: folder / name for name in names}
        if self._audit is not None:
            files[AUDIT_LOG] = self._audit
        modules = (
            ir_name(index, target)
            for index, unit in enumerate(self.manifest.units)
            for target in unit.targets
        )
        return files | {name: folder / name for name in modules if with_ir and (folder / name).exists()}

    def contents(self, with_ir: bool = False) -> Contents:
        """Return the build in the form that a saved one has too."""
        files = self.files(with_ir).items()
        return Contents(
            self.manifest, {name: File(f) if isinstance(f, Path) else Bytes(f) for name, f in files}
        )

    def snapshot(self, with_silenced_warnings: bool = False) -> Snapshot:
        """Read the build's kernels and findings."""
        contents = structs.replace(self.contents(), with_silenced_warnings=with_silenced_warnings)
        snapshot = contents.snapshot(self._project.ignores)
        snapshot.files, snapshot.is_partial = frozenset(self.build.details.files), self.is_partial
        if snapshot.side:
            snapshot.side.failed_compile = self.failed_compile
        if asked := self.spec.settings.overrides.target:
            built = {processor_of(kernel.target) for kernel in snapshot.kernels if kernel.target}
            if built and processor_of(asked) not in built:
                advice = "let the build take its target from $TRIAGE_ARCH"
                snapshot.gaps.append(Gap(f"this side was not built for {asked}; {advice}", "kernels"))
        return snapshot

    def with_ir(self, kernels: list[Kernel | None], gaps: list[Gap]) -> list[Kernel | None]:
        """Return these kernels with their IR as a further stage. Add a gap for any IR that cannot be had."""
        gaps += gaps_in_ir(self.make_ir(filter(None, kernels)))
        index = IrIndex(self.contents(with_ir=True))
        return [kernel and index.with_ir(kernel) for kernel in kernels]

    def make_ir(self, kernels: Iterable[Kernel]) -> list[str]:
        """Compile the sources of these kernels again for their IR. Return why any of it is missing."""
        wanting = list(filter(lacks_ir, kernels))
        index = IrIndex(self.contents())
        needed = {module for kernel in wanting for module in index.modules(kernel)}
        try:
            failures = replay_for_ir(self._builder, self.spec, self.build, needed)
        except DriverError as error:
            failures = [printable(str(error))]
        unseen = sorted({file_of(kernel) for kernel in wanting if not index.modules(kernel)})
        if unseen:
            failures.append(f"{some(unseen, 1)}: {NO_COMMAND}")
        return list(dict.fromkeys(failures))
